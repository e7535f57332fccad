"""From a source demo and its skills to constraints, with every mistake in the annotation named."""

from collections.abc import Sequence
from itertools import pairwise
from pathlib import Path

import numpy as np

from cpgen_isaac.demo import waypoints
from cpgen_isaac.demo.constraint import GRIPPER_KEYPOINTS, Constraint, Stroke
from cpgen_isaac.demo.skills import GRIPPER, Skill, Skills
from cpgen_isaac.demo.source import SourceDemo, read_source
from cpgen_isaac.errors import UserError, unknown
from cpgen_isaac.geometry import pose
from cpgen_isaac.geometry.model import Body, bodies_of
from cpgen_isaac.geometry.shape import Scale
from cpgen_isaac.schema import read_yaml
from cpgen_isaac.task.task import Task

_LEAD_IN = 0.03  # m: a skill starts at least this far outside its reference,
_LIFT = 0.03  # raises what it picks up by at least this much,
_RETREAT = 0.05  # and backs off at least this far from what it lets go of.
_MOVED = 0.01  # m: a body that travels less than this stood still.


def load_constraints(task: Task, input_file: Path, skills_file: Path, tool_only: bool = False) -> list[Constraint]:
    """`tool_only` makes the gripper the actor of every skill, as MimicGen does."""
    annotation = read_yaml(skills_file, Skills)
    demo = read_source(input_file, annotation.demo)
    try:
        return extract(task, demo, annotation.skills, tool_only)
    except UserError as error:
        raise UserError(f"{skills_file}: {error}") from error


def extract(task: Task, demo: SourceDemo, skills: Sequence[Skill], tool_only: bool = False) -> list[Constraint]:
    recording = _Recording(task, demo)
    constraints: list[Constraint] = []
    for index, skill in enumerate(skills):
        try:
            skill = recording.checked(skill, constraints[-1] if constraints else None)
        except UserError as error:
            raise UserError(f"skills[{index}] ({skill.title}): {error}") from error
        if tool_only:
            skill = skill.model_copy(update={"actor": GRIPPER, "keypoints": None})
        constraints.append(recording.constraint(skill, constraints[-1].strokes[-1].grips if constraints else None))
    stop = skills[-1].steps[1]
    if constraints[-1].strokes[-1].grips and not demo.closed[stop:].all():
        raise UserError(_lets_go(stop + int(demo.closed[stop:].argmin())))
    return constraints


def _lets_go(step: int) -> str:
    return f"the gripper lets go at step {step}, which is in no skill. Extend the skill before it past that step"


class _Recording:
    """A source demo, seen as the motion of the task's bodies."""

    def __init__(self, task: Task, demo: SourceDemo) -> None:
        self.demo = demo
        self.shapes = {
            name: demo.shapes.get(name, Scale(task.base_scales.get(name, (1, 1, 1)))) for name in task.objects
        }
        self.nominal = bodies_of(task.objects)
        self.bodies = bodies_of({name: model.reshaped(self.shapes[name]) for name, model in task.objects.items()})
        self.joints = {
            f"{name}.{link}": positions
            for name in demo.joints.keys() & task.objects.keys()
            for link, positions in zip(task.objects[name].links, demo.joints[name].T, strict=False)
        }

    def checked(self, skill: Skill, previous: Constraint | None) -> Skill:
        """The skill with its names as the task spells them."""
        (start, stop), closed = skill.steps, self.demo.closed
        if not 0 <= start < stop - 1 < len(closed):
            raise UserError(
                f"steps {list(skill.steps)} are not a range of two or more within the demo's 0 to {len(closed)}"
            )
        reference = self._named(skill.reference, list(self.bodies))
        actor = self._named(skill.actor, [GRIPPER, *(name for name, body in self.bodies.items() if body.free)])
        end, grips = (previous.skill.steps[1], previous.strokes[-1].grips) if previous else (0, None)
        if start < end - 1:
            raise UserError(f"it starts at step {start}, before the skill above it ends at {end}")
        if grips and not closed[end - 1 : start + 1].all():
            raise UserError(_lets_go(end - 1 + int(closed[end - 1 :].argmin())))
        if actor != GRIPPER and (actor != grips or actor == reference):
            problem = (
                "is its own reference" if actor == reference else "is not in the hand: no skill before it picks it up"
            )
            raise UserError(f"the actor {actor} {problem}")
        if (
            not grips
            and self.bodies[reference].free
            and not np.any(closed[start + 1 : stop] > closed[start : stop - 1])
        ):
            closings = np.flatnonzero(closed[1:] > closed[:-1]) + 1
            raise UserError(
                f"the gripper does not close on {reference} within its steps. It closes at {closings.tolist()}"
            )
        return skill.model_copy(update={"reference": reference, "actor": actor})

    def _named(self, name: str, choices: list[str]) -> str:
        found = next((choice for choice in choices if choice.lower() == name.lower()), None)
        if found is None:
            raise UserError(unknown("object", name, choices))
        if found != GRIPPER and self.bodies[found].owner not in self.demo.T_world_object:
            raise UserError(
                f"the demo has no poses of {found}, only of: {', '.join(self.demo.T_world_object) or 'nothing'}"
            )
        if found != GRIPPER and self.bodies[found].link and found not in self.joints:
            raise UserError(f"the demo has no joint positions of {found}")
        return found

    def constraint(self, skill: Skill, grips: str | None) -> Constraint:
        steps, reference = np.arange(*skill.steps), self.bodies[skill.reference]
        closed = self.demo.closed[steps]
        events = np.flatnonzero(np.diff(closed)) + 1
        links = {
            name: body
            for name, body in self.bodies.items()
            if name in self.joints and np.ptp(self._travel(name)[steps]) > _MOVED
        }

        # The reference is taken where it stood at the first contact, so that a lift does not vanish in its frame.
        T_world_reference = self.demo.T_world_object[reference.owner][steps[events[0] if len(events) else -1]]
        if reference.link:
            T_world_reference = pose.compose(
                T_world_reference, reference.link.pose_at(self.joints[skill.reference][steps])
            )
        T_world_tool = self.demo.T_world_tool[steps]
        T_world_actor = T_world_at_rest = T_world_tool
        if skill.actor != GRIPPER:
            T_world_actor = T_world_at_rest = self.demo.T_world_object[skill.actor][steps]
            if len(events):  # Once released, the actor's keypoints go on with the hand.
                grasp = pose.relative(T_world_tool[events[0]], T_world_actor[events[0]])
                T_world_actor = np.vstack([T_world_actor[: events[0]], pose.compose(T_world_tool[events[0] :], grasp)])
        path = pose.relative(T_world_reference, T_world_actor)
        travels = np.array([self._travel(name)[steps] for name in links]).reshape(len(links), len(steps)).T
        owner = self.bodies.get(skill.actor)
        actor_shape = self.shapes[owner.owner] if owner else Scale()
        keypoints = np.array(
            skill.keypoints or (_bottom_corners(self.nominal[skill.actor]) if owner else GRIPPER_KEYPOINTS)
        )
        T_reference_world = np.broadcast_to(pose.inverse(T_world_reference), path.shape)
        up = pose.rotate(T_reference_world, np.array([0.0, 0.0, 1.0]))
        back = pose.rotate(pose.compose(T_reference_world, T_world_tool), np.array([0.0, 0.0, -1.0]))

        strokes: list[Stroke] = []
        pieces = []
        for first, last in pairwise([0, *events, len(steps) - 1]):
            if strokes:
                grips = skill.reference if closed[first] else None
            holds = bool(grips and self.bodies[grips].free)
            T, travel = path[first : last + 1], travels[first : last + 1]
            before = after = np.zeros((0, 7))
            if not strokes:
                centre = actor_shape(keypoints).mean(0)
                before = _lead_in(T, centre, reference.bounds, up[0] if holds else back[0], along_path=holds)
            if len(strokes) == len(events) > 0 and (holds or not closed[first]):
                after = _lead_out(T, *((up[-1], _LIFT) if holds else (back[-1], _RETREAT)))
            travel = np.pad(travel, ((len(before), len(after)), (0, 0)), mode="edge")
            pieces.append(_waypoints(np.vstack([before, T, after]), travel, approach=not strokes and len(events) > 0))
            start = strokes[-1].stop if strokes else 0
            strokes.append(Stroke(start, start + len(pieces[-1][0]), bool(closed[first]), grips, holds))

        T_reference_actor, travels = (np.vstack(arrays) for arrays in zip(*pieces, strict=True))
        at_rest = pose.compose(T_reference_world[-1], T_world_at_rest[-1])
        carriers = [*links, *(stroke.grips for stroke in strokes if stroke.grips and stroke.holds)]
        return Constraint(
            skill=skill,
            keypoints=keypoints,
            T_reference_actor=np.vstack([T_reference_actor, at_rest]),
            strokes=strokes,
            link_positions={
                name: self._nominal_positions(name, travel) for name, travel in zip(links, travels.T, strict=True)
            },
            riders={name: carrier for carrier in carriers for name in self._riders(carrier, steps)},
            bounds=reference.bounds,
            reference_shape=self.shapes[reference.owner],
            actor_shape=actor_shape,
        )

    def _lever(self, name: str) -> float:
        link = self.bodies[name].link
        return waypoints.LEVER if link and link.kind == "hinge" else 1.0

    def _travel(self, name: str) -> np.ndarray:
        """A link's joint positions, in metres of motion."""
        return self.joints[name] * self._lever(name)

    def _nominal_positions(self, name: str, travel: np.ndarray) -> np.ndarray:
        body = self.bodies[name]
        assert body.link
        return travel / self._lever(name) / body.link.stretch(self.shapes[body.owner])

    def _positions(self, name: str) -> np.ndarray:
        body = self.bodies[name]
        T = self.demo.T_world_object[body.owner]
        return (pose.compose(T, body.link.pose_at(self.joints[name])) if body.link else T)[:, :3]

    def _riders(self, carrier: str, steps: np.ndarray) -> list[str]:
        riders = []
        for name, body in self.bodies.items():
            if body.free and name != carrier and name in self.demo.T_world_object:
                own, carriers = (self._positions(key)[steps] for key in (name, carrier))
                if np.linalg.norm(np.ptp(own, axis=0)) > max(
                    _MOVED, 2 * np.linalg.norm(np.ptp(own - carriers, axis=0))
                ):
                    riders.append(name)
        return riders


def _bottom_corners(body: Body) -> np.ndarray:
    low, high = body.bounds
    return np.array([(x, y, low[2]) for x in (low[0], high[0]) for y in (low[1], high[1])])


def _lead_in(T: np.ndarray, centre: np.ndarray, bounds: np.ndarray, away: np.ndarray, along_path: bool) -> np.ndarray:
    """No pose, or one (1, 7) to put before a path that starts too near its reference for a planner to reach."""
    moved = np.flatnonzero(np.linalg.norm(T[:, :3] - T[0, :3], axis=1) > _MOVED)
    if along_path and len(moved):
        away = T[0, :3] - T[moved[0], :3]
    shifts = np.arange(0, 0.2, 0.005)[:, None] * away / np.linalg.norm(away)
    centres = pose.apply(T[0], centre) + shifts
    clear = np.linalg.norm(centres - centres.clip(*bounds), axis=1) >= _LEAD_IN - 0.002
    return pose.compose(pose.make(shifts[clear][:1]), T[0])[: int(not clear[0])]


def _lead_out(T: np.ndarray, away: np.ndarray, distance: float) -> np.ndarray:
    """No pose, or one (1, 7) to put after a path that ends less than `distance` along `away` from its start."""
    missing = distance - (T[-1, :3] - T[0, :3]) @ away
    return pose.compose(pose.make(missing * away), T[-1:])[: int(missing > 0.002)]


def _waypoints(T: np.ndarray, travel: np.ndarray, approach: bool) -> tuple[np.ndarray, np.ndarray]:
    points = waypoints.coordinates(T, travel)
    kept = waypoints.without_loops(points) if approach else np.arange(len(points))
    kept = kept[waypoints.corners(points[kept])]
    first, second, fraction = waypoints.subdivide(points[kept])
    first, second = kept[first], kept[second]
    return pose.interpolate(T[first], T[second], fraction), travel[first] + fraction * (travel[second] - travel[first])
