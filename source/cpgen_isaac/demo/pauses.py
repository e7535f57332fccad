"""Where a demo stands still or turns back, and which of its pauses a skill keeps."""

from dataclasses import dataclass, replace

import numpy as np

from cpgen_isaac.demo.constraint import Constraint
from cpgen_isaac.demo.recording import Recording
from cpgen_isaac.demo.skills import Skill
from cpgen_isaac.demo.waypoints import Track, coordinates, corners

SHORTEST_PAUSE = 0.5  # s. A script that eases from one move into the next stands still for less.
_TREMOR = 0.004  # m, by which a hand that is held still may wander.
_METRES_PER_SECOND = 0.01  # In finding a pause's waypoint, by both its place and its time.
_AT_THE_SPOT = 0.01  # m from a waypoint, within which a pause is at it.
_TURNS_BACK = np.radians(100)  # More than the corner between going down and going across.


@dataclass(frozen=True)
class Pause:
    first: int
    last: int


class DemoTiming:
    """The pauses among a skill's steps. For the last skill, also those after them."""

    def __init__(self, recording: Recording, skill: Skill, is_last: bool) -> None:
        self._recording, self._skill, self._is_last = recording, skill, is_last
        demo, (self._start, stop) = recording.demo, skill.steps
        steps = slice(self._start, None if is_last else stop)
        self._spots = coordinates(demo.T_world_tool[steps])
        self._pauses = find_pauses(self._spots, demo.closed[steps], demo.rate)
        moving = np.ones(len(self._spots))
        for pause in self._pauses:
            moving[pause.first + 1 : pause.last + 1] = 0
        self._seconds = moving.cumsum() / demo.rate

    def at(self, steps: np.ndarray) -> np.ndarray:
        """For how many seconds the demo has been moving at each step."""
        return self._seconds[steps - self._start]

    def applied(self, constraint: Constraint, path: Track, events: np.ndarray) -> Constraint:
        """With the pauses that look meant, or with all and the demo's pace. The gripper acts at the steps `events`."""
        demo, timing = self._recording.demo, self._skill.timing
        waits, last_wait = dict[int, float](), 0.0
        for pause in self._pauses if timing != "brisk" else ():
            first, seconds = self._start + pause.first, (pause.last - pause.first) / demo.rate
            if self._is_last and self._start + pause.last >= self._skill.steps[1] - 1:
                last_wait = max(last_wait, seconds)
                continue
            if first and demo.closed[first - 1] != demo.closed[first]:
                seconds -= self._recording.gripper_seconds
            middle, segment = (pause.first + pause.last) // 2, constraint.segments[int(np.sum(events <= first))]
            distances = np.linalg.norm(path.spots - self._spots[middle], axis=1)
            misses = distances + _METRES_PER_SECOND * np.abs(path.seconds - self._seconds[middle])
            waypoint = segment.start + int(misses[segment.start : segment.stop].argmin())
            if seconds > 0 and (timing == "demo" or _looks_meant(constraint, waypoint, distances < _AT_THE_SPOT)):
                waits[waypoint] = waits.get(waypoint, 0.0) + seconds
        least_seconds = np.diff(path.seconds, prepend=path.seconds[0]) if timing == "demo" else None
        return replace(constraint, waits=waits, last_wait=last_wait, least_seconds=least_seconds)


def _looks_meant(constraint: Constraint, waypoint: int, is_near: np.ndarray) -> bool:
    """Whether a pause is where the path turns back, presses, has moved a link, or ends with the gripper unchanged."""
    return bool(is_near[waypoint]) and bool(
        is_near[list(constraint.turning_points)].any()
        or constraint.pressed[waypoint]
        or (constraint.moves_body[waypoint] and constraint.link_positions)
        or (waypoint == len(constraint) - 1 and len(constraint.segments) == 1)
    )


def find_pauses(points: np.ndarray, closed: np.ndarray, rate: float) -> list[Pause]:
    """In a path (N, D) at `rate` steps a second. A change of the gripper's command `closed` (N,) ends a pause."""
    pauses, first, shortest = [], 0, int(np.ceil(SHORTEST_PAUSE * rate))
    while first + shortest < len(points):
        if np.linalg.norm(points[first + shortest] - points[first]) < _TREMOR:
            stays = (np.linalg.norm(points[first:] - points[first], axis=1) < _TREMOR) & (
                closed[first:] == closed[first]
            )
            last = first + int(stays.cumprod().sum()) - 1
            if last - first >= shortest:
                # Begun on the way in, it may end early. So it goes on for as long as it stays near its middle.
                near = np.linalg.norm(points[last:] - np.median(points[first : last + 1], axis=0), axis=1) < _TREMOR
                last += max(int((near & (closed[last:] == closed[first])).cumprod().sum()) - 1, 0)
                pauses.append(Pause(first, last))
                first = last
        first += 1
    return pauses


def turning_points(points: np.ndarray, angle: float = _TURNS_BACK) -> list[int]:
    """The indices at which a path (W, D) turns by more than `angle`: by default, back on itself."""
    kept = corners(points, _TREMOR)
    legs = np.diff(points[kept], axis=0)
    legs /= np.linalg.norm(legs, axis=1, keepdims=True).clip(min=1e-9)
    return kept[1:-1][(legs[:-1] * legs[1:]).sum(1) < np.cos(angle)].tolist()
