"""The skills of a proposal as they are added, each from the steps that it goes through."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import numpy as np

from cpgen_isaac.annotation.choices import Choices, Topic
from cpgen_isaac.annotation.success_replay import SuccessReplay
from cpgen_isaac.demo.pauses import find_pauses
from cpgen_isaac.demo.skills import TOP_SPEED, Skill, Slack, Symmetry
from cpgen_isaac.demo.waypoints import coordinates, corners
from cpgen_isaac.geometry import pose

LOOSE = 0.01  # m: how closely a motion is followed while nothing but the gripper touches what it moves,
SNUG = 0.004  # and while it works on something.
CAREFUL = 0.08  # m/s, for a load that is not simply set down.
BRISK, _FASTEST = Skill.model_fields["speed"].default, 0.3  # m/s
_LIGHT_PRESS, _HARD_PRESS = 1.5, 15.0  # N
_DIRECT_RATIO, _DIRECT_ALLOWANCE = 1.03, 0.001  # A recorded path is direct if it is no more than 3% and 1 mm longer.
_BRUSHES = 0.008  # m. What the demo passes this near, another shape may touch.
_WAITING = 0.1  # m: a tool that stays this near to the end of a skill may be waiting there.


class SkillList:
    def __init__(self, success: SuccessReplay, choices: Choices) -> None:
        self.success, self.geometry, self.choices = success, success.geometry, choices
        self._demo = success.geometry.demo
        self._changes = np.flatnonzero(np.diff(self._demo.closed)) + 1
        self.skills: list[Skill] = []

    def earliest(self, step: int) -> int:
        """How far back from a step a skill may reach: to the gripper's last change, or to the skill before."""
        return int(max([0, *self._changes[self._changes <= step], *(skill.steps[1] - 1 for skill in self.skills)]))

    def latest(self, step: int, last: int) -> int:
        """How far on from a step a skill may reach: to the gripper's next change, or to `last`."""
        return int(max(step, min([last, *self._changes[self._changes > step] - 1])))

    def corners(self, first: int, last: int, body: str, tolerance: float, pushed: bool = False) -> list[int]:
        """The steps in a range between which the tool goes straight: as seen from `body`, if that is a link."""
        geometry, steps = self.geometry, np.arange(first, last + 1)
        T = self._demo.T_world_tool[steps]
        points = coordinates(T)
        if body in geometry.bodies and geometry.bodies[body].link:
            track = geometry.track(body)[steps]
            points = coordinates(pose.relative(geometry.T_world_body[body][steps], T), track)
            tolerance = min(tolerance, geometry.least_travel(body))
        elif pushed:  # It must start and stop when it did.
            points = coordinates(T, geometry.T_world_body[body][steps, :3])
        return steps[corners(points, tolerance)].tolist()

    def waited(self, way: list[int], last: int) -> list[int]:
        """The way, and on from its end while success times something that has begun, and the tool is near or waits."""
        end, latest = max(way), self.latest(max(way), last)
        stops = [event.stop for event in self.success.events if event.timed and min(way) <= event.start <= latest]
        steps = slice(end, min(max([end, *stops]), latest) + 1)
        T = self._demo.T_world_tool[steps]
        near = np.logical_and.accumulate(np.linalg.norm(T[:, :3] - T[0, :3], axis=1) < _WAITING)
        pauses = find_pauses(coordinates(T), self._demo.closed[steps], self._demo.rate)
        return way + self.corners(end, end + max([int(near.sum()) - 1, *(each.last for each in pauses)]), "", LOOSE)

    def top_speed(self, way: list[int]) -> float:
        """Of the demo's tool, within what a skill may ask for."""
        moves = np.diff(self._demo.T_world_tool[min(way) : max(way) + 1, :3], axis=0)
        speed = np.linalg.norm(moves, axis=1).max(initial=0) * self._demo.rate
        return round(float(np.clip(speed, CAREFUL, TOP_SPEED)), 2)

    def pace(self, step: int, way: list[int], speed: float = BRISK, presses: bool = False) -> dict[str, Any]:
        """A skill's `speed`, `timing` and `press`."""
        timed = any(each.timed and min(way) <= each.start <= max(way) for each in self.success.events)
        usual: dict[str, Any] = {"speed": speed, "timing": "demo" if timed else None}
        if presses or self.success.force:
            usual["press"] = self.success.force
        options = {
            "usual": usual,
            "slower": usual | {"speed": speed / 2},
            "other timing": usual | {"timing": None if timed else "demo"},
            "faster": usual | {"speed": min(2 * speed, _FASTEST if speed < _FASTEST else TOP_SPEED)},
            "as in the demo": usual | {"speed": self.top_speed(way), "timing": "demo"},
        }
        if presses:
            forces = {"no press": 0.0, "light press": _LIGHT_PRESS, "hard press": _HARD_PRESS}
            options |= {name: usual | {"press": force} for name, force in forces.items()}
        return self.choices.among(Topic.SPEED, step, options)

    def freedom(
        self, step: int, symmetries: Sequence[Symmetry], slack: Slack | None, doubtful: Symmetry | None = None
    ) -> dict[str, Any]:
        """A skill's `symmetries` and `slack`: those that were found, or fewer, or a `doubtful` one besides."""
        options = {"found": (tuple(symmetries), slack)}
        if doubtful:
            options["more turns"] = ((*symmetries, doubtful), slack)
        if symmetries:
            options["no turns"] = ((), slack)
        if slack:
            options["no slack"] = (tuple(symmetries), None)
        if symmetries or slack:
            options["none"] = ((), None)
        if len(symmetries) > 1:
            options |= {"first turns": ((symmetries[0],), slack), "last turns": ((symmetries[-1],), slack)}
        return dict(zip(("symmetries", "slack"), self.choices.among(Topic.FREEDOM, step, options), strict=True))

    def add(self, name: str, step: int, way: list[int], reference: str, always_via: bool = False, **more: Any) -> None:
        """Its questions are about `step`. `via` is left out where the recording is as direct without it."""
        way = sorted(set(way))
        points, closed = coordinates(self._demo.T_world_tool[way[0] : way[-1] + 1]), self._demo.closed
        recorded, direct = (
            np.linalg.norm(np.diff(some, axis=0), axis=1).sum() for some in (points, points[np.subtract(way, way[0])])
        )
        on_time = closed[way[0]] == closed[way[0] + 1] and all(closed[a] == closed[b - 1] for a, b in pairwise(way))
        # Only a last skill with `via` may leave out that the demo lets go after the task is done.
        lets_go_later = closed[way[-1] : self.success.end + 1].all() and not closed[way[-1] :].all()
        plain = on_time and recorded < _DIRECT_RATIO * direct + _DIRECT_ALLOWANCE and not lets_go_later
        via = None if plain and not always_via else tuple(way[1:-1])
        if self.choices.pick(Topic.CONTACT, step, ["avoided", "allowed"]) == "allowed":
            more["may_touch"] = self._brushed(np.arange(way[0], way[-1] + 1), more.get("actor")) or None
        self.skills.append(Skill(name=name, steps=(way[0], way[-1] + 1), via=via, reference=reference, **more))

    def _brushed(self, steps: np.ndarray, load: str | None) -> tuple[str, ...]:
        """The bodies that the gripper or its load comes near."""
        geometry, found = self.geometry, []
        for name in geometry.bodies.keys() - {load}:
            gaps = geometry.gripper_gaps(name, steps, _BRUSHES)
            if load:
                T = pose.relative(geometry.T_world_body[name][steps], geometry.T_world_body[load][steps])
                gaps = np.minimum(gaps, geometry.gaps_along(geometry.fields[load], T, name, _BRUSHES, _BRUSHES / 2))
            found += [name] * bool(gaps.min() < _BRUSHES)
        return tuple(sorted(found))
