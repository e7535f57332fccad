"""A page served by viser, whose events are handled one at a time on the thread that waits for them."""

import contextlib
import html
import io
import queue
import socket
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import viser

from cpgen_isaac.errors import UserError

GREEN, RED, GREY = "#15803d", "#c2410c", "#6b7280"


class _Server(viser.ViserServer):
    def request_share_url(self, verbose: bool = True) -> None:
        """A client could otherwise have the page published through viser's relay."""


class Page:
    """Every open tab shows the same page. Its state lives here, so closing a tab loses nothing."""

    def __init__(self, server: viser.ViserServer) -> None:
        self.server, self.scene = server, server.scene
        self.gui: Any = server.gui  # mypy takes its handles' values for read-only.
        self._events: queue.SimpleQueue[Callable[[], object]] = queue.SimpleQueue()
        self.gui.configure_theme(control_width="large", show_logo=False, show_share_button=False)
        self.gui.main_panel.dock_right()

    @property
    def url(self) -> str:
        host = self.server.get_host()
        return f"http://{socket.gethostname() if host == '0.0.0.0' else host}:{self.server.get_port()}"

    def on(self, subscribe: Callable[[Any], object], handle: Callable[[Any], object]) -> None:
        """Have `wait` call `handle` for each event that a person causes, such as those of `button.on_click`."""

        async def post(event: Any) -> None:
            if event.client is not None:
                self.post(partial(handle, event))

        subscribe(post)

    def on_value(self, subscribe: Callable[[Any], object], handle: Callable[[Any], object]) -> None:
        """As `on`, but `handle` gets the value that the person set, even if the page has since written another."""

        async def post(event: Any) -> None:
            if event.client is not None:
                self.post(partial(handle, event.target.value))

        subscribe(post)

    def post(self, call: Callable[[], object]) -> None:
        """Have `wait` make a call. Any thread may ask."""
        self._events.put(call)

    def wait(self, seconds: float) -> None:
        """Handle the events that have come, waiting at most this long for the first."""
        with contextlib.suppress(queue.Empty):
            self._events.get(timeout=max(seconds, 0))()
        while not self._events.empty():
            self._events.get()()


@contextlib.contextmanager
def serve(title: str, host: str, port: int) -> Iterator[Page]:
    """If the port is taken, the next free one is used."""
    try:
        socket.create_server((host, 0)).close()  # viser would wait for ever.
    except OSError as error:
        raise UserError(f"cannot listen on --host {host!r}: {error.strerror}") from error
    with contextlib.redirect_stdout(io.StringIO()):  # viser prints a banner.
        server = _Server(host, port, label=title, verbose=False)
    try:
        yield Page(server)
    finally:
        server.flush()
        with contextlib.redirect_stdout(io.StringIO()):
            server.stop()


def line(text: str, colour: str = "inherit", bold: bool = False) -> str:
    """A paragraph for `gui.add_html`. No text goes through viser's Markdown, which would run what is in it."""
    style = (
        f"margin:0 .9em .5em;font-size:.85em;overflow-wrap:anywhere;color:{colour};font-weight:{600 if bold else 400}"
    )
    return f'<p style="{style}">{html.escape(text)}</p>'
