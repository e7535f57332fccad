"""The timeline: a bar of the skills, a slider and a play button."""

import time
from collections.abc import Callable, Sequence

from cpgen_isaac.robot.panda import CONTROL_DT
from cpgen_isaac.viewer.page import Page

SKILL_COLOURS = ((37, 99, 235), (219, 39, 119), (13, 148, 136), (217, 119, 6), (124, 58, 237), (101, 163, 13))
_BAR = '<div style="position:relative;height:1.5em;margin:0 .9em .6em;background:#e5e7eb;font-size:.8em">{}</div>'
_SPAN = (
    '<div style="position:absolute;left:{:.2%};width:{:.2%};min-width:1.1em;height:100%;background:rgb{};color:#fff;'
    'text-align:center;line-height:1.5em">{}</div>'
)
_HEAD = '<div style="position:absolute;left:{:.2%};top:-15%;height:130%;border-left:2px solid #111"></div>'


def skill_colour(index: int) -> tuple[int, int, int]:
    return SKILL_COLOURS[index % len(SKILL_COLOURS)]


class Timeline:
    """`on_move` is called when a person, or playing, changes the step."""

    def __init__(self, page: Page, on_move: Callable[[], None]) -> None:
        self._on_move, self._length, self._step_time = on_move, 1, CONTROL_DT
        self._spans: Sequence[tuple[int, int]] = ()
        self._started: float | None = None  # While playing, the time at which step 0 was due.
        self._bar = page.gui.add_html("")
        self._slider = page.gui.add_slider("Step", 0, 1, 1, 0, marks=())
        self._play = page.gui.add_button("Play (P)", color="gray")
        page.on(self._slider.on_update, lambda event: self._scrub())
        for subscribe in (self._play.on_click, page.gui.add_command("Play or pause", hotkey="P").on_trigger):
            page.on(subscribe, lambda _: self._set_playing(self._started is None))

    @property
    def step(self) -> int:
        return min(max(self._slider.value, 0), self._length - 1)

    def go_to(self, step: int) -> None:
        self._set_playing(False)
        self._slider.value = int(min(max(step, 0), self._length - 1))

    def span(self, label: str, length: int, spans: Sequence[tuple[int, int]], step_time: float) -> None:
        """`spans` has each skill's first step, and one past its last."""
        self._length, self._spans, self._step_time = length, spans, step_time
        self._slider.label, self._slider.max = label, max(length - 1, 1)
        self._slider.disabled = self._play.disabled = length == 1

    def advance(self) -> None:
        """While playing, keep up with the clock."""
        if self._started is not None:
            step = int((time.monotonic() - self._started) / self._step_time)
            if step >= self._length:
                self._set_playing(False)
            if (step := min(step, self._length - 1)) != self.step:
                self._slider.value = step
                self._on_move()

    def show(self) -> None:
        spans = (
            _SPAN.format(start / self._length, max(stop - start, 0) / self._length, skill_colour(index), index + 1)
            for index, (start, stop) in enumerate(self._spans)
            if stop > start
        )
        self._bar.content = _BAR.format("".join(spans) + _HEAD.format(self.step / max(self._length - 1, 1)))

    def _scrub(self) -> None:
        self._set_playing(False)
        self._on_move()

    def _set_playing(self, playing: bool) -> None:
        first = self.step if self.step < self._length - 1 else 0
        self._started = time.monotonic() - first * self._step_time if playing else None
        self._play.label = "Pause (P)" if playing else "Play (P)"
