"""One hold of a free body, from the grip to the last step that matters, with the load's distance from everything."""

from functools import cached_property

import numpy as np

from cpgen_isaac.annotation.approach import CLEAR
from cpgen_isaac.annotation.demo_geometry import TOUCH, Actor, DemoGeometry
from cpgen_isaac.demo import ends
from cpgen_isaac.demo.waypoints import coordinates
from cpgen_isaac.geometry import pose

AROUND = 0.12  # m. A load that is further from a body is not at work on it.
_ALOFT = 0.015  # m above both its start and its end: a body that rises so far was carried, and not pushed.
_LONGEST_LEAD = 0.15  # m of the recorded way that is followed to get clear.
_SHORTEST_LEAD = 0.02
_ROOM = 0.008  # m from everything, with which a planner can manage.
_SQUEEZE = 0.0005  # m by which a short cut may take a load into something.
# A load counts as the way up that it is carried within this angle, or within this share of its tilt at work.
_TILTED, _SHARE_OF_TILT = np.radians(15), 0.35


class Hold:
    """`body` is in the fingers from step `grip` to step `arrival`. Arrays have a row for every step of the demo."""

    def __init__(self, geometry: DemoGeometry, body: str, grip: int, arrival: int) -> None:
        self.geometry, self.body, self.grip, self.arrival = geometry, body, grip, arrival
        self.steps = np.arange(grip, arrival + 1)
        self.load = geometry.load(body, self.steps)
        self.riders = [name for name in geometry.bodies if name not in (body, *self.load.obstacles)]
        self.points = coordinates(self.load.T_world_actor)

    @cached_property
    def gaps(self) -> dict[str, np.ndarray]:
        """From the load to each of its obstacles, up to `AROUND`."""
        geometry, gaps = self.geometry, {}
        for name in self.load.obstacles:
            T = pose.relative(geometry.T_world_body[name][self.steps], self.load.T_world_actor[self.steps])
            along = geometry.gaps_along(self.load.field, T, name, AROUND, 3 * TOUCH)
            close = np.flatnonzero(along < CLEAR)
            if len(close):
                along[close] = geometry.gaps_along(self.load.field, T[close], name, CLEAR, TOUCH / 2)
            gaps[name] = np.full(len(geometry.demo), AROUND)
            gaps[name][self.steps] = along
        return gaps

    @cached_property
    def carried(self) -> dict[str, tuple[int, int]]:
        """The obstacles that ride on the load for a part of the hold, with the first and last step of that."""
        found = {}
        for name in self.load.obstacles:
            heights = self.geometry.T_world_body[name][self.steps, 2]
            touches = self.gaps[name][self.steps] < 2 * TOUCH
            # It may end higher than it starts, if it is still carried then or is tipped on to something.
            floor = heights[0] if touches[heights.argmax()] and np.ptp(heights) > 2 * _ALOFT else heights[[0, -1]].max()
            if self.geometry.bodies[name].free and (touches & (heights > floor + _ALOFT)).any():
                found[name] = int(self.steps[touches][0]), int(self.steps[touches][-1])
        return found

    @cached_property
    def height(self) -> np.ndarray:
        """Of its lowest point, above the table."""
        corners, T = np.concatenate([part.vertices for part in self.load.field.parts]), self.load.T_world_actor
        return (pose.rotate(pose.inverse(T), ends.UP) @ corners.T).min(1) + T[:, 2] - self.geometry.table

    @cached_property
    def clearance(self) -> np.ndarray:
        """From the table, and from every body that is not being carried."""
        return np.min([self.height, *map(self.gap_unless_carried, self.gaps)], axis=0)

    def gap_unless_carried(self, name: str) -> np.ndarray:
        gaps = self.gaps[name].copy() if name in self.gaps else np.full(len(self.points), AROUND)
        if name in self.carried:
            gaps[self.carried[name][0] : self.carried[name][1] + 1] = AROUND
        return gaps

    def load_at(self, step: int) -> Actor:
        """The load, with what it carries at this step."""
        riding = [name for name, (first, last) in self.carried.items() if first <= step <= last]
        return self.geometry.actor(self.body, [name for name in self.load.obstacles if name not in riding])

    def travel(self, first: int, last: int) -> float:
        """The furthest that the tool gets, in a range of steps, from where it is at the first."""
        tool = self.geometry.demo.T_world_tool[first : last + 1, :3]
        return float(np.linalg.norm(tool - tool[:1], axis=1).max(initial=0))

    def allows(self, way: list[int]) -> bool:
        """Whether going straight between these steps takes the load no deeper into anything than it was."""
        geometry, T_world_tool = self.geometry, self.geometry.demo.T_world_tool
        first, last = np.array(way[:-1], int), np.array(way[1:], int)
        still = [name for name in self.gaps if np.ptp(geometry.track(name)[way], axis=0).max() < TOUCH]
        T_tool_load = pose.relative(T_world_tool[first], self.load.T_world_actor[first])
        halfway = pose.compose(pose.interpolate(T_world_tool[first], T_world_tool[last], 0.5), T_tool_load)
        deepest = min([0.0, *(self.gaps[name][way[0] : way[-1] + 1].min() for name in still)])
        return bool((geometry.gaps(self.load.field, halfway, still, first, TOUCH) > deepest - _SQUEEZE).all())

    def clear_step(self, step: int, limit: int, reference: str, distance: float, level: bool) -> int:
        """Going from `step` towards `limit`, where the load is `distance` from the reference and clear of the rest.

        With `level`, a load that is tipped to do its work must also be the way up that it is carried, as a bottle must.
        """
        steps = np.arange(step, limit + (1 if limit >= step else -1), 1 if limit >= step else -1)
        steps = self._short_of_a_near_miss(steps)
        moved = np.linalg.norm(self.points[steps] - self.points[step], axis=1)
        shifted = np.linalg.norm(self.points[steps, :3] - self.points[step, :3], axis=1)
        gaps = self.gap_unless_carried(reference)[steps]
        room = np.min([self.clearance[steps] / CLEAR, gaps / distance, moved / _SHORTEST_LEAD], axis=0).clip(max=1)
        room[np.maximum.accumulate(shifted) > _LONGEST_LEAD + distance] = -np.inf
        row = int(room.argmax())
        if level:
            up = pose.rotate(pose.inverse(self.load.T_world_actor), ends.UP)
            tilts = np.arccos((up @ up[self.grip]).clip(-1, 1))
            upright = np.flatnonzero(tilts[steps[row:]] < max(_TILTED, _SHARE_OF_TILT * tilts[step]))
            if len(upright) and (gaps[row : row + upright[0]] < AROUND).all():
                row += int(upright[0])
            elif len(upright):
                row += int((gaps[row:] >= AROUND).argmax())
        return int(steps[row])

    def _short_of_a_near_miss(self, steps: np.ndarray) -> np.ndarray:
        """A load that could be lifted clear need not follow the demo through a narrower place than it is in."""
        clearance = self.clearance[steps]
        narrows = np.flatnonzero((np.maximum.accumulate(clearance) > _ROOM) & (clearance < _ROOM - TOUCH / 2))
        if not len(narrows):
            return steps
        row = int(
            np.flatnonzero(clearance[: narrows[0]] > min(clearance[: narrows[0]].max(), CLEAR / 2) - TOUCH / 10)[-1]
        )
        load, rises = self.load_at(steps[row]), np.linspace(0, _LONGEST_LEAD, 16)
        lift = pose.compose(pose.make(np.outer(rises, ends.UP)), load.T_world_actor[steps[row]])
        is_free = self.geometry.gaps(load.field, lift, load.obstacles, steps[row], CLEAR).min() > _ROOM
        return steps[: row + 1] if is_free else steps
