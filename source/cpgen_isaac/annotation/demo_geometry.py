"""A recording with its geometry: what is how near to what, at any step."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from cpgen_isaac.demo import ends
from cpgen_isaac.demo.recording import MOVED, Recording
from cpgen_isaac.demo.skills import GRIPPER
from cpgen_isaac.demo.source import SourceDemo
from cpgen_isaac.demo.waypoints import coordinates
from cpgen_isaac.geometry import pose
from cpgen_isaac.geometry.distance_field import FAR, DistanceField
from cpgen_isaac.task.task import Task

TOUCH = 0.003  # m: nearer than this counts as contact, since no recording and no model is exact.
_RATTLE = 0.04  # m by which something may shift in or on a load, and still be carried by it.
_CHUNK = 200_000  # Points moved at once.


@dataclass(frozen=True)
class Actor:
    """The gripper at some opening, or a held body."""

    field: DistanceField
    T_world_actor: np.ndarray  # (N, 7)
    obstacles: list[str]  # The bodies that do not move with it.
    held: bool

    def away(self, step: int) -> np.ndarray:
        """The direction in which skills lead in and out: up with a load, and else back along the tool."""
        return ends.UP if self.held else pose.rotate(self.T_world_actor[step], -ends.UP)


class DemoGeometry:
    """Its bodies are those of the task that the demo records."""

    def __init__(self, task: Task, demo: SourceDemo) -> None:
        self.recording = Recording(task, demo)
        self.demo, self.task = self.recording.demo, self.recording.task
        self.bodies = {
            name: body
            for name, body in self.recording.bodies.items()
            if body.owner in demo.T_world_object and (not body.link or name in self.recording.joints)
        }
        self.T_world_body = {name: self.recording.poses(name, np.arange(len(demo))) for name in self.bodies}
        self.fields = {name: DistanceField(body.parts) for name, body in self.bodies.items()}
        self._grippers: dict[float, DistanceField] = {}

    @cached_property
    def table(self) -> float:
        """The height of its top, as the file states it, or else from where the objects lie before the first grasp."""
        if self.demo.T_world_table is not None:
            return float(self.demo.T_world_table[2])
        steps, heights = slice(int(self.demo.closed.argmax()) or len(self.demo) // 4 + 1), []
        for name in self.demo.T_world_object.keys() & self.bodies.keys():
            T, z = self.T_world_body[name][steps], self.task.placements[name].z
            lowest = -z if z is not None else pose.rotate(T[-1], self.bodies[name].model.vertices)[:, 2].min()
            if not self.task.placements[name].relative_to:  # Or else it may start on that one.
                heights.append(np.median(T[:, 2]) + lowest)
        return float(np.median(heights or [self.recording.T_world_table[2]]))

    def opening(self, step: int) -> float:
        """Of each finger, as commanded."""
        return float((self.demo.gripper[step].clip(-1, 1) + 1) / 2 * self.task.cell.robot_model.gripper.travel)

    def gripper(self, step: int) -> Actor:
        """The hand and fingers, as far open as they are commanded at this step."""
        opening, cell = round(self.opening(step), 3), self.task.cell
        if opening not in self._grippers:
            T_base_link = cell.robot_model.link_poses([*cell.home, opening, opening])
            T_base_tool = cell.robot_model.tool_pose(cell.home)
            links = [link.name for link in cell.robot_model.gripper.links]
            self._grippers[opening] = DistanceField(
                [
                    p.moved(pose.relative(T_base_tool, T_base_link[link]))
                    for link in links
                    for p in cell.link_parts(link)
                ],
                points=1000,
            )
        return Actor(self._grippers[opening], self.demo.T_world_tool, list(self.bodies), held=False)

    def load(self, body: str, steps: np.ndarray) -> Actor:
        """A body that is carried during these steps. What it only pushes for a while is among its obstacles."""
        with_it = {body}
        for rider in self.recording.riders(body, steps):
            in_body = pose.relative(self.T_world_body[body][steps], self.T_world_body[rider][steps])[:, :3]
            if np.linalg.norm(np.ptp(in_body, axis=0)) < _RATTLE:
                with_it.add(rider)
        return self.actor(body, [name for name in self.bodies if name not in with_it])

    def actor(self, body: str, obstacles: list[str]) -> Actor:
        return Actor(self.fields[body], self.T_world_body[body], obstacles, held=True)

    def gaps(
        self,
        field: DistanceField,
        T_world: np.ndarray,
        bodies: Iterable[str],
        steps: np.ndarray | int,
        reach: float = FAR,
    ) -> np.ndarray:
        """From `field` at poses (n, 7) to the nearest of `bodies`, which are as at one step or at `steps` (n,)."""
        gaps, (centre, radius) = np.full(len(T_world), reach), field.bounding_sphere
        for name in bodies:
            T, other = pose.relative(self.T_world_body[name][steps], T_world), self.fields[name]
            apart = np.linalg.norm(ends.stand_offs(pose.apply(T, centre), other.bounds), axis=1)
            near = np.flatnonzero(apart < radius + reach)
            for rows in np.array_split(near, 1 + len(near) * len(field.points) // _CHUNK) if len(near) else ():
                gaps[rows] = np.minimum(
                    gaps[rows], other.distance(transform_points(T[rows], field.points), reach).min(1)
                )
        return gaps

    def gripper_gaps(
        self, body: str, steps: np.ndarray, reach: float, T_body_tool: np.ndarray | None = None
    ) -> np.ndarray:
        """From the gripper to a body at `steps` (n,). Steps between which it has hardly moved share one measurement."""
        gaps, openings = np.zeros(len(steps)), self.demo.gripper[steps].round(1)
        if T_body_tool is None:
            T_body_tool = pose.relative(self.T_world_body[body][steps], self.demo.T_world_tool[steps])
        for opening in np.unique(openings):
            rows = np.flatnonzero(openings == opening)
            gaps[rows] = self.gaps_along(self.gripper(steps[rows[0]]).field, T_body_tool[rows], body, reach, TOUCH)
        return gaps

    def gaps_along(
        self, field: DistanceField, T_body_field: np.ndarray, body: str, reach: float, spacing: float
    ) -> np.ndarray:
        """From `field` to a body along a path (n, 7) in that body's frame, measured every `spacing` metres."""
        kept = spaced_indices(coordinates(T_body_field), spacing)
        measured = self.gaps(field, pose.compose(self.T_world_body[body][0], T_body_field[kept]), [body], 0, reach)
        return measured[np.searchsorted(kept, np.arange(len(T_body_field)), "right") - 1]

    def nearest_first(self, body: str, others: Iterable[str], step: int) -> list[str]:
        """By the distance between the middles of their bounding boxes."""

        def middle(name: str) -> np.ndarray:
            return pose.apply(
                self.path(name)[step], np.zeros(3) if name == GRIPPER else self.fields[name].bounds.mean(0)
            )

        return sorted(sorted(others), key=lambda other: float(np.linalg.norm(middle(other) - middle(body))))

    def path(self, name: str) -> np.ndarray:
        """The poses (N, 7) of a body, or of the gripper."""
        return self.demo.T_world_tool if name == GRIPPER else self.T_world_body[name]

    def frame(self, name: str, step: int) -> np.ndarray:
        """The pose of a body, or of the table."""
        return self.T_world_body[name][step] if name in self.bodies else self.recording.T_world_table

    def may_be_reference(self, name: str) -> bool:
        """A distractor may not, since some scenes lack it."""
        return not (self.task.distractors and self.bodies[name].owner in self.task.distractors.among)

    def least_travel(self, body: str) -> float:
        """How far a body has to go to count as moved. A button does not go far."""
        return self.recording.least_travel(body) if self.bodies[body].link else MOVED

    def track(self, body: str) -> np.ndarray:
        """Points (N, D) whose distances measure how far a body has moved: a link along its joint."""
        if self.bodies[body].link:
            return self.recording.travel(body, np.arange(len(self.demo)))[:, None]
        return coordinates(self.T_world_body[body])

    def rest(self, body: str, first: int, last: int) -> int:
        """The step from which a body stays where it is at step `last`."""
        track = self.track(body)[first : last + 1]
        moving = np.flatnonzero(np.linalg.norm(track - track[-1], axis=1) > TOUCH / 2)
        return first + (int(moving[-1]) + 1 if len(moving) else 0)


def transform_points(T: np.ndarray, points: np.ndarray) -> np.ndarray:
    """`points` (P, 3) at each of the poses (..., 7), as (..., P, 3)."""
    return points @ pose.rotate(T[..., None, :], np.eye(3)) + T[..., None, :3]


def spaced_indices(points: np.ndarray, spacing: float) -> np.ndarray:
    """The indices of the ends of `points` (N, D), and of each that lies `spacing` from the one kept before."""
    kept = [0]
    for index in range(1, len(points)):
        if index == len(points) - 1 or np.linalg.norm(points[index] - points[kept[-1]]) > spacing:
            kept.append(index)
    return np.array(kept)
