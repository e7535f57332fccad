"""A source demo's constraints, adapted to a batch of scenes and ready for the search."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
import torch
from torch import Tensor

from cpgen_isaac.demo.constraint import Constraint, GripperSegment
from cpgen_isaac.demo.ends import UP
from cpgen_isaac.generation.method import Method, SearchPass
from cpgen_isaac.generation.plan.aiming import Aim
from cpgen_isaac.generation.plan.hanging import path_to_rest
from cpgen_isaac.generation.plan.pad_depth import at_the_demos_depth
from cpgen_isaac.geometry import pose
from cpgen_isaac.geometry.shape import Scale, ShapeTransform
from cpgen_isaac.planning.world import SELF, World
from cpgen_isaac.robot.cell import Cell
from cpgen_isaac.robot.tensors import tensor
from cpgen_isaac.task.scene import Scene

EVERYTHING, NOTHING = 2**31 - 1, 0  # As bit masks of bodies.
_FAILED_PRICE = 5.0  # s, more than any travel, for a variant with which an earlier plan has failed.
_BACK_OFFS = (0.0, 0.003, 0.006, 0.01)  # m: how much shallower a grasp may be.

type _Shapes = tuple[ShapeTransform, ShapeTransform]  # A reference's and an actor's.


def body_names(scene: Scene, cell: Cell) -> list[str]:
    """The planner's bodies: the objects and their links, then the cell's fixtures."""
    return [*scene.bodies, *cell.fixtures]


def collision_world(scenes: Sequence[Scene], cell: Cell, device: str) -> World:
    fixtures = [fixture.parts for fixture in cell.fixtures.values()]
    return World(cell, [[*(body.parts for body in scene.bodies.values()), *fixtures] for scene in scenes], device)


@dataclass(frozen=True)
class SkillProblem:
    """One skill in B scenes: S variants by symmetry, of W waypoints each."""

    constraint: Constraint
    reference: int  # Its index among the bodies.
    grasps: bool  # Whether the actor is the empty gripper, which is free to tilt.
    keypoints: Tensor  # (B, K, 3) in the actor's frame.
    T_reference_actor: Tensor  # (B, S, W, 7)
    T_reference_rest: Tensor  # (B, S, 7) where a released actor comes to rest.
    offsets: Tensor  # (B, n, 4) shifts in the reference's frame and back along the tool, smallest first.
    T_object_link: dict[str, Tensor]  # (B, W, 7) for each link that the skill moves.
    presses: Tensor | None = None  # (B, S, W, 3) N, in the actor's frame.
    aim: Aim | None = None
    T_reference_pushed: Tensor | None = None  # (B, W, 7)
    T_base_spot: Tensor | None = None  # (B, 7) stands in for the reference, where that is a place and no body.
    # These are for a skill that is taken up part-way.
    variant_costs: Tensor | None = None  # (B, S) s
    own_variants: Tensor | None = None  # (B, S) whether the actor may have meant each,
    own_tilts: Tensor | None = None  # (B, S) and with which tilt.
    screened: bool = True  # False once the grasp is made, since there is nothing left to choose.
    riders_from: int = 0  # Before this waypoint, the riders are obstacles like any other body.

    @property
    def variants(self) -> int:
        return self.T_reference_actor.shape[1]

    @property
    def picks_up(self) -> bool:
        """Whether it makes a grasp that a later skill goes on with."""
        return self.grasps and self.constraint.segments[-1].holds

    def T_base_reference(self, env: Tensor, T_base_body: Tensor) -> Tensor:
        """(R, 7), given the bodies' poses (R, bodies, 7) in the scenes `env` (R,)."""
        return T_base_body[:, self.reference] if self.T_base_spot is None else self.T_base_spot[env]


class Problem:
    """B scenes, in which the same skills are to be done."""

    def __init__(
        self, scenes: Sequence[Scene], constraints: Sequence[Constraint], cell: Cell, method: Method, device: str
    ) -> None:
        self.scenes, self.cell, self.method, self.device = scenes, cell, method, device
        self.robot = cell.robot_model
        self.names, self.world = body_names(scenes[0], cell), collision_world(scenes, cell, device)
        self.arm = tensor(np.array([scene.arm for scene in scenes]), device)  # (B, J) at the start,
        self.T_base_body = tensor(np.array([_start_poses(scene, cell) for scene in scenes]), device)  # (B, bodies, 7)
        self.grip = torch.zeros_like(self.arm[:, 0])  # (B,) each finger's position on what it grips,
        self.T_tool_held = tensor(pose.IDENTITY, device).expand(len(scenes), 7)  # and that body's pose in the hand.
        self.slowed = torch.full_like(self.grip, -1, dtype=torch.int32)  # (B,) a skill to take more time over, or -1.
        self.skills = [self._adapted(constraint) for constraint in constraints]

    @property
    def passes(self) -> list[SearchPass]:
        return self.method.passes

    def distrust(self, env: int, blamed: int, variants: Mapping[int, int]) -> None:
        """A plan with these `variants`, by skill, has failed. Avoid those of the blamed skill and its grasp."""
        self.slowed[env], first = blamed, blamed
        while first > 0 and self.skills[first].constraint.segments[0].grips:
            first -= 1
        for index in range(first, blamed + 1):
            skill = self.skills[index]
            costs = skill.variant_costs
            if costs is None:
                costs = torch.zeros((len(self.scenes), skill.variants), device=self.device)
            costs[env, variants[index]] = _FAILED_PRICE
            self.skills[index] = replace(skill, variant_costs=costs)

    def mask(self, names: Iterable[str | None]) -> int:
        """A bit for each of these bodies."""
        return sum(1 << self.names.index(name) for name in set(names) if name)

    def held_body(self, segment: GripperSegment) -> int:
        """The index of the body that moves with the tool, or -1."""
        return self.names.index(segment.grips) if segment.grips and segment.holds else -1

    def hit_name(self, hit: int) -> str:
        return "the robot itself" if hit == SELF else self.names[hit]

    def _adapted(self, constraint: Constraint) -> SkillProblem:
        shapes = [self._shapes(constraint, scene) for scene in self.scenes]
        turns = constraint.turns(symmetries=self.method.symmetries, flips=not self.method.subtasks)
        adapted = self._paths(constraint, shapes, turns)
        paths = tensor(at_the_demos_depth(adapted, constraint, self.scenes, self.robot.gripper), self.device)
        presses = aim = spots = pushed = None
        if constraint.presses is not None and self.method.pressing:
            presses = tensor(pose.rotate(turns[0][:, None], constraint.presses), self.device)
            presses = pose.rotate(pose.inverse(paths[:, :, :-1]), presses)
        if constraint.stroke:
            aim = Aim.of(constraint, self.scenes, self.names, turns[0], self.device)
        if constraint.T_reference_pushed is not None:
            pushed = tensor(np.array([constraint.pushed_on(shape) for shape, _ in shapes]), self.device)
        if constraint.skill.puts_back:
            spots = tensor(np.array([constraint.spot_in(scene) for scene in self.scenes]), self.device)
        growth = np.array([(*reference.scales, 1) for reference, _ in shapes])  # Slack grows with the reference.
        return SkillProblem(
            constraint=constraint,
            reference=self.names.index(constraint.skill.reference),
            grasps=constraint.starts_empty,
            keypoints=tensor(np.array([actor(constraint.keypoints) for _, actor in shapes]), self.device),
            T_reference_actor=paths[:, :, :-1],
            T_reference_rest=paths[:, :, -1],
            offsets=tensor(growth[:, None] * self._offsets(constraint), self.device),
            T_object_link={
                name: self._link_poses(name, positions) for name, positions in constraint.link_positions.items()
            },
            presses=presses,
            aim=aim,
            T_reference_pushed=pushed,
            T_base_spot=spots,
            # What rides on an object may stick out of it, so the transit to its grasp has to go round.
            riders_from=int(constraint.starts_empty and constraint.segments[-1].holds),
        )

    def _shapes(self, constraint: Constraint, scene: Scene) -> _Shapes:
        if not self.method.reshape:
            return constraint.reference_shape, constraint.actor_shape
        return constraint.shapes_in(scene)

    def _offsets(self, constraint: Constraint) -> np.ndarray:
        """Each shift within the slack, with each back-off of a grasp: (n, 4) on the nominal shape, smallest first."""
        slack = constraint.skill.slack
        shifts = slack.shifts if slack and self.method.slack else np.zeros((1, 3))
        takes_hold = constraint.starts_empty and len(constraint.segments) > 1
        back_offs = _BACK_OFFS if takes_hold and self.method.shallow_grasps else (0.0,)
        offsets = np.array([(*shift, back_off) for shift in shifts for back_off in back_offs])
        return offsets[np.linalg.norm(offsets, axis=1).argsort(kind="stable")]

    def _paths(
        self, constraint: Constraint, shapes: Sequence[_Shapes], turns: tuple[np.ndarray, np.ndarray]
    ) -> np.ndarray:
        """`Constraint.adapt` for each scene. Scenes with the same shapes, as on a folder of meshes, share the work."""
        method, scenes = self.method, dict(zip(shapes, self.scenes, strict=True))
        paths = dict(zip(scenes, constraint.adapt(list(scenes), turns, method.stand_offs), strict=True))
        if method.hanging and constraint.may_hang:
            for pair, scene in scenes.items():
                if not all(isinstance(shape, Scale) for shape in pair):  # Scaled alone, it hangs much as it did.
                    paths[pair] = self._hung(constraint, scene, paths[pair])
        return np.stack([paths[pair] for pair in shapes])

    def _hung(self, constraint: Constraint, scene: Scene, paths: np.ndarray) -> np.ndarray:
        """Each variant's path (S, W + 1, 7), changed so that the actor is let go where it will hang."""
        actor, reference = scene.objects[constraint.skill.actor], scene.bodies[constraint.skill.reference]
        up = pose.rotate(pose.relative(scene.poses[reference.owner], self.cell.table.pose), UP)
        pivot, release = actor.shape(constraint.keypoints).mean(0), constraint.segments[0].stop - 1
        return np.stack([path_to_rest(path, release, pivot, actor.model.parts, reference.parts, up) for path in paths])

    def _link_poses(self, name: str, positions: np.ndarray) -> Tensor:
        """`T_object_link` (B, W, 7) at the nominal joint `positions` (W,). A slide's travel grows with its object."""
        poses = []
        for scene in self.scenes:
            body = scene.bodies[name]
            assert body.link
            poses.append(body.link.pose_at(positions * body.link.stretch(scene.objects[body.owner].shape)))
        return tensor(np.array(poses), self.device)


def _start_poses(scene: Scene, cell: Cell) -> list[np.ndarray]:
    """In the order of `body_names`. The fixtures' parts are already in the base frame."""
    poses = []
    for body in scene.bodies.values():
        T_base_object = scene.poses[body.owner]
        poses.append(pose.compose(T_base_object, body.link.pose_at(body.link.start)) if body.link else T_base_object)
    return poses + [pose.IDENTITY] * len(cell.fixtures)
