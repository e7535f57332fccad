"""The work that a load does between its pick-up and its arrival.

There are three signs of work, and none of them knows what the work is for: the load moves another body, the success
test remembers the moment, or the load goes out of its way to be at a body. Work with no clear moment between its parts
is one visit.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from enum import IntEnum

import numpy as np

from cpgen_isaac.annotation.approach import CLEAR, clear_step
from cpgen_isaac.annotation.choices import Choices
from cpgen_isaac.annotation.demo_geometry import TOUCH
from cpgen_isaac.annotation.hold import Hold
from cpgen_isaac.annotation.interactions import is_moving, strokes, true_spans
from cpgen_isaac.annotation.placing import nearest_body
from cpgen_isaac.annotation.success_replay import SuccessReplay
from cpgen_isaac.demo.recording import MOVED
from cpgen_isaac.demo.skills import GRIPPER
from cpgen_isaac.demo.waypoints import corners
from cpgen_isaac.geometry import pose

CONTACT = 2 * TOUCH  # m. An operator's light touch, or a brush that just clears the table.
# A load is at work on a body if, while within the first distance of it, it makes a detour as long as the second (m).
_DETOURS = ((0.03, 0.035), (0.08, 0.16))
_RUB = 0.02  # m along a body that it touches, which is more than a graze.
_TREMOR = 0.006  # m, which a path is smoothed by before it is measured.
_SAME_PLACE = 0.1  # m. Work on one body is one visit, unless the tool goes further than this in between.
_NUDGE = 0.03  # m
_BRIEF = 0.03  # m that are followed of an event that is tied to no place, such as being lifted.


class Sign(IntEnum):
    """The surest first."""

    MOVES = 0
    REMEMBERED = 1
    DETOUR = 2


@dataclass(frozen=True)
class Work:
    """At `body` from step `start` to step `stop`. The load's own name stands for no body."""

    body: str
    start: int
    stop: int
    sign: Sign
    pushes: bool = False  # Whether the body is free, and is pushed along.


@dataclass(frozen=True)
class Visit:
    parts: tuple[Work, ...]  # In the order of their starts.

    @property
    def start(self) -> int:
        return self.parts[0].start

    @property
    def stop(self) -> int:
        return max(work.stop for work in self.parts)

    def main(self, load: str) -> list[Work]:
        """The parts with the surest sign. What is tied to no body, such as being raised, is done where the rest is."""
        placed = [work for work in self.parts if work.body != load] or self.parts
        return [work for work in placed if work.sign == min(each.sign for each in placed)]

    @property
    def bodies(self) -> list[str]:
        """Those with the surest sign first."""
        return list(dict.fromkeys(work.body for work in sorted(self.parts, key=lambda work: work.sign)))


def find_work(success: SuccessReplay, hold: Hold, choices: Choices) -> list[Work]:
    """A graze in passing is left out, unless physics asks for it back."""
    found = [*_moved_bodies(success, hold), *_remembered(success, hold)]
    for work, likely in _detours(hold):
        overlaps = any(work.start <= other.stop and other.start <= work.stop for other in found)
        if likely or (not overlaps and choices.keeps(work.start, likely=False)):
            found.append(work)
    return [work for work in found if work.body == hold.body or hold.geometry.may_be_reference(work.body)]


def as_visits(hold: Hold, found: Sequence[Work]) -> list[Visit]:
    """In order."""
    visits: list[Visit] = []
    for work in sorted(found, key=lambda work: work.start):
        if visits and _belongs(hold, visits[-1], work):
            visits[-1] = Visit((*visits[-1].parts, work))
        else:
            visits.append(Visit((work,)))
    return visits


def _detour(points: np.ndarray) -> float:
    """By how much a path (n, D) is longer than the straight line between its ends."""
    return _length(points) - float(np.linalg.norm(points[-1] - points[0]))


def _length(points: np.ndarray) -> float:
    if not len(points):
        return 0.0
    return float(np.linalg.norm(np.diff(points[corners(points, _TREMOR)], axis=0), axis=1).sum())


def _belongs(hold: Hold, visit: Visit, work: Work) -> bool:
    if work.start <= visit.stop:
        return True
    if work.pushes and any(part.pushes for part in visit.parts):
        return False  # Each stroke is aimed and steered by itself.
    if work.body in visit.bodies and hold.travel(visit.stop, work.start) < _SAME_PLACE:
        return True
    return bool(hold.clearance[visit.stop : work.start].max() < CLEAR / 2 and work.sign != Sign.MOVES)


def _moved_bodies(success: SuccessReplay, hold: Hold) -> Iterator[Work]:
    """Pushes, and where something is scooped up or tipped out."""
    geometry = hold.geometry
    for name in hold.load.obstacles:
        body, gaps = geometry.bodies[name], hold.gaps[name]
        if name in hold.carried:
            yield from _picked_up_and_dropped(success, hold, name)
        elif body.free or body.link:
            moving = np.intersect1d(np.flatnonzero(is_moving(geometry, name)), hold.steps[:-1])
            for push in strokes(geometry, name, moving, lambda steps, _, gaps=gaps: gaps[steps]):  # type: ignore[misc]
                if body.link or _matters(success, hold, name, push.start):
                    yield Work(name, push.start, push.stop, Sign.MOVES, pushes=body.free)


def _matters(success: SuccessReplay, hold: Hold, name: str, start: int) -> bool:
    """Whether a free body's motion is more than a nudge, such as one gives to what one pours into or puts a lid on."""
    T = hold.geometry.T_world_body[name][[start, hold.arrival]]
    is_far = bool(np.linalg.norm(T[1, :3] - T[0, :3]) > _NUDGE)
    if success.is_taken_after(name, start):
        return is_far
    undo = pose.compose(T[0], pose.inverse(T[1]))
    if not (success.survives(undo, name) or success.survives(undo, name, hold.body)):
        return True
    if any(
        name in event.places and hold.body not in event.movers and start < event.start <= hold.arrival
        for event in success.events
    ):
        return True
    is_worked_at = any({name, hold.body} <= event.places for event in success.events)
    return is_far and not is_worked_at


def _picked_up_and_dropped(success: SuccessReplay, hold: Hold, name: str) -> Iterator[Work]:
    geometry, (first, last) = hold.geometry, hold.carried[name]
    T = geometry.T_world_body[name]
    if hold.travel(hold.grip, first) > MOVED:
        yield Work(name, first, first + int((T[first : last + 1, 2] > T[first, 2] + MOVED).argmax()), Sign.MOVES)
    if last < hold.arrival:
        in_load = pose.relative(hold.load.T_world_actor[first : last + 1], T[first : last + 1])[:, :3]
        slides = np.linalg.norm(in_load - in_load[-1], axis=1) > MOVED
        start = first + int(np.flatnonzero(slides)[-1]) if slides.any() else last
        rest = geometry.rest(name, last, hold.arrival)
        others = [other for other in hold.load.obstacles if other not in hold.carried]
        lands_on = nearest_body(geometry, geometry.actor(name, others), rest)
        ties = [other for other in success.ties(name, rest) if other in others]
        if lands_on:  # It may be set down, and so be there well before it parts from the load.
            start = clear_step(geometry, geometry.actor(name, []), lands_on, np.arange(start, first - 1, -1))
        yield Work(lands_on or next(iter(ties), hold.body), start, last + 1, Sign.MOVES)


def _remembered(success: SuccessReplay, hold: Hold) -> Iterator[Work]:
    """The events that the load brings about on its way. Those that still go on when it has arrived need no visit."""
    moving = {GRIPPER, hold.body, *hold.riders, *hold.carried}
    for event in success.events:
        if not (hold.grip < event.start < hold.arrival and event.movers & moving):
            continue
        places = hold.geometry.nearest_first(hold.body, event.places - moving, event.start)
        stop = event.stop
        if stop >= hold.arrival and not (event.timed and hold.travel(event.start, hold.arrival) > _BRIEF):
            continue
        if not (places or event.timed):
            moved = np.linalg.norm(hold.points[event.start : stop + 1] - hold.points[event.start], axis=1)
            stop = event.start + int((moved > _BRIEF).argmax()) if moved.max() > _BRIEF else stop
        yield Work(next(iter(places), hold.body), event.start, min(stop, hold.arrival), Sign.REMEMBERED)


def _detours(hold: Hold) -> Iterator[tuple[Work, bool]]:
    """Where the load comes to a body and leaves it again, and whether that looks meant. The closest are first."""
    found: list[tuple[float, Work, bool]] = []
    for name in hold.gaps:
        gaps, own = hold.gap_unless_carried(name), list[Work]()
        for within, least in _DETOURS:
            for first, stop in _passes(hold, gaps < within):
                if _detour(hold.points[first:stop]) > least and not _any_within(own, first, stop):
                    turns = first + corners(hold.points[first:stop], _TREMOR)  # Before and after them, it travels.
                    own.append(Work(name, int(turns[1]), int(turns[-2]), Sign.DETOUR))
                    found.append((gaps[first:stop].min(), own[-1], True))
        for first, stop in _passes(hold, gaps < CONTACT):
            if not _any_within(own, first, stop):
                rubs = _length(hold.points[first:stop][hold.gaps[name][first:stop] < TOUCH / 2]) > _RUB
                found.append((CONTACT, Work(name, first, stop - 1, Sign.DETOUR), rubs))
    return ((work, likely) for _, work, likely in sorted(found, key=lambda each: each[0]))


def _passes(hold: Hold, near: np.ndarray) -> list[tuple[int, int]]:
    """The spans that are `near`, but for where the load comes from and where it is going."""
    return [(first, stop) for first, stop in true_spans(near) if first > hold.grip and stop <= hold.arrival]


def _any_within(found: Sequence[Work], first: int, stop: int) -> bool:
    return any(work.start < stop and first <= work.stop for work in found)
