"""Choosing among a dataset's demos and failed attempts."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from cpgen_isaac.dataset.layout import POLICY_METHOD
from cpgen_isaac.dataset.reader import Dataset
from cpgen_isaac.dataset.records import Attempt, Failure
from cpgen_isaac.demo.constraint import Constraint
from cpgen_isaac.errors import UserError
from cpgen_isaac.generation.run.config import GenerationSettings
from cpgen_isaac.generation.run.resume import with_stored_defaults
from cpgen_isaac.robot.rates import CONTROL_DT
from cpgen_isaac.task.task import Task
from cpgen_isaac.viewer.episode import RERUN_NOTE, from_attempt, needs_rerun
from cpgen_isaac.viewer.fields import TypedInput
from cpgen_isaac.viewer.page import GREEN, GREY, RED, Page, line
from cpgen_isaac.viewer.player import Player

_LISTED = 200  # Failed attempts in the list. Any other can be reached with `--attempt`.
_NO_DEMO = -1  # On the slider while a failure is shown. An input reports only changes, and every demo must be one.


def find_sources(
    dataset: Dataset, task: Task, input_files: Sequence[Path], skills_files: Sequence[Path]
) -> list[list[Constraint]]:
    """The constraints that a dataset followed. It stores only their digests, so they are checked."""
    stored = dataset.run.settings
    if stored["method"] not in ("cpgen", POLICY_METHOD):
        raise UserError(f"--method {stored['method']} adapts a demo in its own way")
    settings = GenerationSettings(
        task, input_files=input_files, skills_files=skills_files, answers=stored.get("answers", ())
    )
    settings = with_stored_defaults(settings, Path(dataset.file.filename))
    if settings.run("cpu").settings["sources"] != stored["sources"]:
        raise UserError("it was generated from another source demo or other skills. Give its --input_file and --skills")
    return settings.sources


class Picker:
    """`sources` may be empty, and `note` then says why."""

    def __init__(
        self, page: Page, dataset: Dataset, task: Task | None, sources: Sequence[Sequence[Constraint]], note: str
    ) -> None:
        self._dataset, self._sources, gui = dataset, sources, page.gui
        self._numbers, causes = dataset.column("number"), dataset.column("cause")
        failed = np.flatnonzero(causes != "")
        self._failures = {f"{self._numbers[row]}: {causes[row]}": int(self._numbers[row]) for row in failed[:_LISTED]}
        self._heading = f"{len(failed)} of {len(causes)} attempts"
        with gui.add_folder("Dataset"):
            slider = gui.add_slider("Demo", 0, max(len(dataset) - 1, 0), 1, 0, marks=(), visible=len(dataset) > 0)
            self._demo = TypedInput(page, slider, self._open_demo)
            self._failed = gui.add_dropdown("Failed", [self._heading, *self._failures], visible=len(failed) > 0)
            self._verdict = gui.add_html("")
            gui.add_html(line(f"No target paths: {note}", GREY), visible=bool(note))
        self.player = Player(page, dataset.run.cell, task)
        self._open: int | None = None
        self._last_demo = 0
        page.on_value(self._failed.on_update, self._open_failure)

    def open(self, number: int) -> None:
        if number == self._open:
            return
        attempt, self._open = self._dataset.attempt(number), number
        if needs_rerun(attempt):
            self._verdict.content = line(f"Running attempt {number} again in physics…", GREY)
        constraints = self._sources[number % len(self._sources)] if self._sources else ()
        self.player.open(from_attempt(attempt, self._dataset.run, constraints))
        if attempt.failure:
            self._show_failure(attempt, attempt.failure)
        else:
            self._show_demo(attempt)

    def _show_demo(self, attempt: Attempt) -> None:
        demo = self._last_demo = int(np.searchsorted(self._numbers[self._dataset.kept_rows], attempt.number))
        self._demo.show(demo)
        self._demo.handle.min, self._failed.value = 0, self._heading
        generated = "sources" in self._dataset.run.settings
        outcome = "in which the policy succeeded" if self._dataset.run.is_of_a_policy else "which was kept"
        text = f"Demo {demo} is attempt {attempt.number}, {outcome}." if generated else "A recording."
        self._verdict.content = line(text, GREEN if generated else GREY)

    def _show_failure(self, attempt: Attempt, failure: Failure) -> None:
        entry = f"{attempt.number}: {failure.cause}"
        if entry not in self._failures:
            self._failures[entry] = attempt.number
            self._failed.options = [self._heading, *self._failures]
        self._failed.value, self._demo.handle.min = entry, _NO_DEMO
        self._demo.show(_NO_DEMO)
        where = f" in “{self.player.episode.titles[failure.skill]}”" if failure.skill >= 0 else ""
        if not attempt.steps:
            shown = line("It had no plan, so it never ran.", GREY)
        elif needs_rerun(attempt):
            shown = line(RERUN_NOTE, RED)
        else:
            moment = f" It went wrong at step {failure.step} ({failure.step * CONTROL_DT:.1f} s)."
            shown = line("This is the motion that failed." + (moment if failure.step >= 0 else ""), GREY)
        title = line(f"Attempt {attempt.number}: {failure.cause}{where}", RED, bold=True)
        self._verdict.content = title + line(failure.detail) + shown

    def _open_demo(self, demo: int) -> None:
        if len(self._dataset) and demo != _NO_DEMO:
            self.open(int(self._numbers[self._dataset.kept_rows[demo]]))

    def _open_failure(self, entry: str) -> None:
        """The list's heading leads back to the demos."""
        if entry in self._failures:
            self.open(self._failures[entry])
        else:
            self._open_demo(self._last_demo)
