"""Results go to stdout. Progress, and whatever a library prints, goes to stderr."""

import os
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TextIO

_LOG_INTERVAL = 5.0  # s between lines of progress, where stderr is no terminal.


@contextmanager
def keep_stdout_for_results() -> Iterator[TextIO]:
    """The true stdout. Meanwhile its descriptor, which native code and workers write to, leads to stderr."""
    with os.fdopen(os.dup(1), "w") as results:
        os.dup2(2, 1)
        try:
            yield results
        finally:
            sys.stdout.flush()
            os.dup2(results.fileno(), 1)


@contextmanager
def progress(total: int | None = None) -> Iterator[Callable[..., None]]:
    """A function that shows a text, and how much of `total` is done."""
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TextColumn, TimeElapsedColumn, TimeRemainingColumn

    console = Console(stderr=True)
    columns = BarColumn(20), TimeElapsedColumn(), TimeRemainingColumn(), TextColumn("{task.description}", markup=False)
    logged_text, logged_at = "", -_LOG_INTERVAL
    with Progress(
        *columns, console=console, transient=True, disable=not console.is_terminal, speed_estimate_period=3600
    ) as bar:
        task = bar.add_task("", total=total)

        def show(text: str, done: int = 0) -> None:
            nonlocal logged_text, logged_at
            bar.update(task, description=text, completed=done)
            if not console.is_terminal and text != logged_text and time.monotonic() > logged_at + _LOG_INTERVAL:
                print(text, file=sys.stderr)
                logged_text, logged_at = text, time.monotonic()

        yield show


def print_table(out: TextIO, header: list[str], rows: list[list[str]]) -> None:
    widths = [max(map(len, column)) for column in zip(header, *rows, strict=True)]
    for row in (header, *rows):
        print("  ".join(cell.ljust(width) for cell, width in zip(row, widths, strict=True)).rstrip(), file=out)
