"""How a load meets the body that it works on: with which part of itself, and which turns would do as well."""

from functools import cached_property
from itertools import takewhile

import numpy as np

from cpgen_isaac.annotation.demo_geometry import TOUCH, transform_points
from cpgen_isaac.annotation.hold import AROUND, Hold
from cpgen_isaac.annotation.regions import Keypoints, box_corners, nominal, site_keypoints, whole_keypoints
from cpgen_isaac.annotation.success_replay import SuccessReplay
from cpgen_isaac.annotation.symmetries import best_symmetry, keeps_surface, upright_axis
from cpgen_isaac.annotation.visits import CONTACT, Sign, Work
from cpgen_isaac.demo import ends
from cpgen_isaac.demo.skills import GRIPPER, MAX_TURNS, Slack, Symmetry
from cpgen_isaac.demo.waypoints import LEVER
from cpgen_isaac.geometry import pose

_POSES = 7  # Of the load during its work, at which it is looked at.
_SHIFTS = (0.004, 0.01, 0.02, 0.035)  # m, tried for slack,
_SHARE_SIDEWAYS, _SHARE_UP = 0.5, 0.85  # and how much of the furthest that works becomes slack.
_REGION = 0.005  # m beyond its nearest point, the load still nearly touches.
_WORKING_PART = 0.02  # m beyond that point, its shape still bears on the work.


class VisitAnalysis:
    """The skill that does `work` runs from step `first` to `last`. If it `stays`, the load is left there."""

    def __init__(self, success: SuccessReplay, hold: Hold, work: Work, first: int, last: int, stays: bool) -> None:
        self._success, self._geometry, self._hold, self._work = success, hold.geometry, hold, work
        self._first, self._last, self._stays = first, last, stays
        self._steps = np.linspace(work.start, work.stop, _POSES).round().astype(int)
        self._field, self._T_world_load = hold.load.field, hold.load.T_world_actor
        self._solid = work.body in hold.load.obstacles
        self._distances = np.zeros((1, len(self._field.points)))  # (poses, P) from the load's points to the body.
        if self._solid:
            self._T_body_load = pose.relative(self._geometry.T_world_body[work.body], self._T_world_load)[self._steps]
            points = transform_points(self._T_body_load, self._field.points)
            self._distances = self._geometry.fields[work.body].distance(points, AROUND)

    @property
    def touches(self) -> bool:
        return self._solid and bool(self._distances.min() < CONTACT)

    def keypoint_options(self) -> dict[str, Keypoints]:
        """By name, the likeliest first. Where success remembers the work, it names the part that does it."""
        geometry, body, points = self._geometry, self._hold.body, self._field.points
        near = self._distances.min(0) < self._distances.min() + _REGION
        T_load_tool = pose.relative(self._T_world_load, geometry.demo.T_world_tool)[self._work.start]
        reaches = np.linalg.norm(points - T_load_tool[:3], axis=1)
        heights = pose.apply(self._T_world_load[self._steps[_POSES // 2]], points)[:, 2]
        regions = {
            "contact": points[near],
            "lowest": points[heights < heights.min() + TOUCH],
            "far end": points[reaches > reaches.max() - _WORKING_PART],
        }
        for rider, (_, last) in self._hold.carried.items():
            if last + 1 == self._work.stop:  # It is tipped out here.
                T_load_rider = pose.relative(self._T_world_load[last], geometry.T_world_body[rider][last])
                gaps = geometry.fields[rider].distance(pose.apply(pose.inverse(T_load_rider), points))
                regions = {"outlet": points[gaps < gaps.min() + _REGION]} | regions
        options = {name: nominal(geometry, body, box_corners(region)) for name, region in regions.items()}
        axis = upright_axis(self._T_world_load[self._work.start])
        if self._work.sign == Sign.MOVES and heights.min() < geometry.table + CONTACT and axis is not None:
            corners = box_corners(points[near])  # It skims the table, and must do so at any size.
            corners[:, axis] = np.median(regions["lowest"][:, axis])
            options = {"edge": nominal(geometry, body, corners)} | options
        sites = site_keypoints(self._success, body)
        options = sites | options if self._work.sign == Sign.REMEMBERED else options | sites
        return options | whole_keypoints(geometry, body)

    def symmetries(self, of_reference: bool) -> tuple[Symmetry, ...]:
        found = [each for each in (self._of_reference if of_reference else None, self._of_actor) if each]
        if len(found) == 2 and self._are_the_same(*found):
            return (found[1],)
        return tuple(found if np.prod([len(each.turns) for each in found]) <= MAX_TURNS else found[:1])

    def _are_the_same(self, of_reference: Symmetry, of_actor: Symmetry) -> bool:
        """Whether the load keeps to the reference's axis, so that the reference's turns only repeat its own."""
        steps = np.arange(self._first, min(self._last, self._hold.arrival) + 1)
        T = pose.relative(self._geometry.T_world_body[self._work.body][steps], self._T_world_load[steps])[:, None, None]
        errors = pose.error(pose.compose(of_reference.turns[:, None], T), pose.compose(T, of_actor.turns), LEVER)
        return bool(errors.min(2).max() < CONTACT)

    def slack(self) -> Slack | None:
        """For work at a distance: some of the way that success lets it shift, so that a larger load can keep clear."""
        geometry, hold, name = self._geometry, self._hold, self._work.body
        axis = upright_axis(T_world_body := geometry.frame(name, self._work.start))
        if self.touches or self._stays or not self._solid or axis is None or self._work.pushes or self._sets_down:
            return None

        def room(direction: np.ndarray) -> float:
            moved = [hold.body, *hold.riders, GRIPPER]
            paths = (
                {each: pose.compose(pose.make(shift * direction), geometry.path(each)) for each in moved}
                for shift in _SHIFTS
            )
            return max([0.0, *_SHIFTS[: len(list(takewhile(self._succeeds, paths)))]])

        # A symmetry turns the path and not the slack, so that is the same in every level direction.
        level = _SHARE_SIDEWAYS * min(room(side * each) for each in np.eye(3)[:2] for side in (1, -1))
        spans = np.tile([-level, level], (3, 1))
        spans[axis] = np.sort([0, _SHARE_UP * room(ends.UP) * np.sign(pose.rotate(T_world_body, np.eye(3)[axis])[2])])
        return (
            Slack.model_validate(dict(zip("xyz", (spans.round(3) + 0.0).tolist(), strict=True)))
            if spans.any()
            else None
        )

    @property
    def _sets_down(self) -> bool:
        """Whether something that the load carries touches the body as it gets off."""
        geometry, work = self._geometry, self._work
        return any(
            geometry.gaps(geometry.fields[rider], geometry.T_world_body[rider][[last]], [work.body], last)[0] < CONTACT
            for rider, (_, last) in self._hold.carried.items()
            if last + 1 == work.stop
        )

    @cached_property
    def _of_actor(self) -> Symmetry | None:
        """About the axis that is upright when it is picked up or, failing that, at work."""
        hold, field = self._hold, self._field
        working = field.points[self._distances.min(0) < self._distances.min() + _WORKING_PART]

        def works(turns: np.ndarray) -> np.ndarray:
            alike = keeps_surface(field, working, turns)
            for row in np.flatnonzero(alike):
                path = pose.compose(self._T_world_load, pose.inverse(turns[row]))
                alike[row] = self._is_free(path) and self._succeeds({hold.body: path})
            return alike

        axes = dict.fromkeys(upright_axis(self._T_world_load[step]) for step in (hold.grip, self._work.start))
        found = (best_symmetry(self._geometry, hold.body, axis, works, of="actor") for axis in axes)
        return next(filter(None, found), None)

    @cached_property
    def _of_reference(self) -> Symmetry | None:
        geometry, hold, name = self._geometry, self._hold, self._work.body
        if name not in geometry.bodies or geometry.bodies[name].link:
            return None
        T_world_body, field = geometry.frame(name, self._work.start if self._solid else 0), geometry.fields[name]
        moves = self._work.sign == Sign.MOVES and np.ptp(geometry.track(name)[self._steps], axis=0).max() > TOUCH
        moved = [hold.body, *hold.riders, GRIPPER, *[name] * bool(moves and self._solid)]

        def works(turns: np.ndarray) -> np.ndarray:
            alike = keeps_surface(field, field.points, turns) if self.touches else np.ones(len(turns), bool)
            for row in np.flatnonzero(alike):
                T_turned_world = pose.compose(T_world_body, turns[row], pose.inverse(T_world_body))
                paths = {each: pose.compose(T_turned_world, geometry.path(each)) for each in moved}
                alike[row] = (moves or self._is_free(paths[hold.body])) and self._succeeds(paths)
            return alike

        return best_symmetry(geometry, name, upright_axis(T_world_body), works)

    def _is_free(self, T_world_load: np.ndarray) -> bool:
        """Whether another path (N, 7) goes no deeper into the body than the recorded one does."""
        bodies = [self._work.body] * self._solid
        steps = np.union1d(
            self._steps, np.linspace(self._first, min(self._last, self._hold.arrival), _POSES).astype(int)
        )
        other, recorded = (
            self._geometry.gaps(self._field, T[steps], bodies, steps, TOUCH) for T in (T_world_load, self._T_world_load)
        )
        return bool((other > np.minimum(recorded, 0) - TOUCH / 2).all())

    def _succeeds(self, paths: dict[str, np.ndarray]) -> bool:
        """Whether the task is done if these paths are taken during the skill, and what it leaves there stays there."""
        steps, changed = np.arange(len(self._T_world_load)), {}
        for name, T in paths.items():
            is_left = name != GRIPPER and (self._stays or (name == self._work.body and self._work.pushes))
            taken = (hold.start for hold in self._success.holds if hold.body == name and hold.start > self._last)
            last = next(taken, len(steps)) if is_left else self._last
            changed[name] = np.where(((self._first <= steps) & (steps <= last))[:, None], T, self._geometry.path(name))
        return self._success.allows_path(changed)
