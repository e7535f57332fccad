"""The planning problem that is left part-way through a task. It depends on the present state alone."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import torch
from torch import Tensor

from cpgen_isaac.demo.constraint import Constraint
from cpgen_isaac.demo.skills import GRIPPER
from cpgen_isaac.generation.method import Method, SearchPass
from cpgen_isaac.generation.plan.problem import Problem, SkillProblem
from cpgen_isaac.generation.plan.rows import Rows
from cpgen_isaac.generation.plan.skill_trajectory import SearchState, actor_path
from cpgen_isaac.geometry import pose
from cpgen_isaac.robot.cell import Cell
from cpgen_isaac.robot.kinematics import tool_pose
from cpgen_isaac.robot.tensors import tensor
from cpgen_isaac.task.scene import Scene

LEVER = 0.05  # m: an actor that is turned by 1 rad is as far off its path as one that is shifted by this much.

# s/m by which a variant is further from the actor than the nearest. 10° cost 2 s, which outweighs any other preference.
_DEPARTURE_PRICE = 230.0
_COMMITTED, _UNCOMMITTED = 0.05, 0.15  # m from the path. Between these, that price fades to nothing.
_OWN_CHOICE = 8.0  # s of that price, or 40°, within which a variant may be the one that the actor meant.
_ON_APPROACH = 0.02  # m from the path. Further off, a tilted hand may still be turning.
_MEANT_TILT = np.radians(12)  # Less is taken for an error.
_ON_PATH = 0.05  # m, the angle included, within which an actor may be following a part of the path.
_PASSES_FOR_OWN = 3
_PASSES_FOR_OTHERS = 2  # The widest pass over every variant is slow, and a state that needs it is nearly always lost.


@dataclass
class Start(Rows):
    """R states to plan from."""

    q: Tensor  # (R, 7)
    finger: Tensor  # (R,) each finger's position.
    T_base_body: Tensor  # (R, bodies, 7) of the scene's objects and links.
    skill: Tensor  # (R,) the one to do next.
    held: Tensor  # (R,) the free body in the fingers, or -1.


class PartWayProblem(Problem):
    """B states from which the same skills are left to do. If `lifts`, each has made the first skill's grasp."""

    def __init__(
        self,
        scenes: Sequence[Scene],
        constraints: Sequence[Constraint],
        cell: Cell,
        method: Method,
        start: Start,
        lifts: bool,
    ) -> None:
        super().__init__(scenes, constraints, cell, method, str(start.q.device))
        self.arm, self.grip, self.lifts = start.q, start.finger, lifts
        self.T_base_body[:, : start.T_base_body.shape[1]] = start.T_base_body
        self._rows, self._T_base_tool = (
            torch.arange(len(scenes), device=self.device),
            tool_pose(start.q, self.robot),
        )
        self.T_tool_held = pose.relative(self._T_base_tool, self.T_base_body[self._rows, start.held.clamp(min=0)])
        # The last waypoint (B,) of the first skill's approach. A push has no end, so it is the next one ahead.
        first = constraints[0]
        # Nothing shows whether a path has turned back yet, or a wait is over, so those are still to come.
        ends = first.segments[0].stop - 1, first.first_contact + 1, *first.turning_points, *first.waits
        self.approach_end = torch.full_like(self._rows, min(ends))

        self.skills[0] = replace(self.skills[0], riders_from=0)  # The hand may be among them already.
        moved: set[str] = set()
        for index, constraint in enumerate(constraints):
            if constraint.link_positions.keys() - moved and constraint.moves_body.any():
                self.skills[index], reached = self._with_links_as_they_are(self.skills[index])
                if index == 0:
                    self.approach_end = (reached + 1).clamp(max=first.segments[0].stop - 1)
            moved |= constraint.link_positions.keys()
        self.skills[0] = self._with_grasp_made(self.skills[0]) if lifts else self._preferring_nearest(self.skills[0])

    @property
    def passes(self) -> list[SearchPass]:
        """Every pass tries the variants that the actor is close to, before any other is tried."""
        own_choice = [replace(each, own_choice=True) for each in self.method.passes[:_PASSES_FOR_OWN]]
        return [*own_choice, *(() if self.lifts else self.method.passes[:_PASSES_FOR_OTHERS])]

    def is_ambiguous(self) -> Tensor:
        """Whether (B,) the state hides how far the first skill has got, as on a path that is taken both ways."""
        skill, constraint = self.skills[0], self.skills[0].constraint
        places = constraint.ambiguous_waypoints
        if not len(places):
            return torch.zeros_like(self._rows, dtype=torch.bool)
        distance, angle = self._off_path(skill, tensor(places, self.device, torch.int64))
        return (distance + LEVER * angle).amin((1, 2)) < _ON_PATH

    def avoid_riders(self) -> None:
        """Let the first skill's grasp touch nothing that rides on its object, such as the bread in a pot."""
        skill = self.skills[0]
        if not self.lifts and skill.constraint.pick is not None:
            self.skills[0] = replace(skill, riders_from=skill.constraint.pick + 1)

    @property
    def T_tool_centre(self) -> Tensor:
        """The tool's frame (B, 7), moved to the middle of the first skill's keypoints."""
        skill, T = self.skills[0], tensor(pose.IDENTITY, self.device).repeat(len(self.scenes), 1)
        if skill.constraint.skill.actor != GRIPPER:
            T[:, :3] = pose.apply(self.T_tool_held, skill.keypoints.mean(1))
        return T

    def _with_links_as_they_are(self, skill: SkillProblem) -> tuple[SkillProblem, Tensor]:
        """The skill without the motion that its links have already made, and the waypoint (B,) that they are at."""
        constraint = skill.constraint
        first_move = int(constraint.moves_body.argmax())
        segment = next(each for each in constraint.segments if first_move < each.stop)
        travel = sum(np.abs(positions - positions[0]) for positions in constraint.link_positions.values())
        furthest = int(np.argmax(travel >= 0.99 * np.max(travel)))  # The move to it is always made.
        contact = first_move - 1
        on_the_way = slice(contact, max(min(furthest, segment.stop), first_move))

        T_object_now = {
            link: pose.relative(self._pose_of(link.partition(".")[0]), self._pose_of(link))[:, None]
            for link in skill.T_object_link
        }
        errors = [pose.error(T[:, on_the_way], T_object_now[link], LEVER) for link, T in skill.T_object_link.items()]
        reached = contact + torch.stack(errors).sum(0).argmin(1)
        passed = (torch.arange(len(constraint), device=self.device) <= reached[:, None])[..., None]
        links = {link: torch.where(passed, T_object_now[link], T) for link, T in skill.T_object_link.items()}

        # The approach is the demo's, as the actor sees it, but ends where the actor would be by now.
        T_reached = skill.T_reference_actor[self._rows, :, reached][:, :, None]
        approach = skill.T_reference_actor[:, :, :first_move]
        path = torch.where(passed[:, None], T_reached, skill.T_reference_actor)
        path[:, :, :first_move] = pose.compose(T_reached, pose.relative(approach[:, :, -1:], approach))
        return replace(skill, T_reference_actor=path, T_object_link=links), reached

    def _preferring_nearest(self, skill: SkillProblem) -> SkillProblem:
        """An actor that is close to one variant's path has chosen it."""
        distance, error = self._departures(skill)
        commitment = ((_UNCOMMITTED - distance.amin(1, keepdim=True)) / (_UNCOMMITTED - _COMMITTED)).clamp(0, 1)
        costs = _DEPARTURE_PRICE * commitment * (error - error.amin(1, keepdim=True))
        own_tilts = self._own_tilts(skill) * (distance < _ON_APPROACH)
        return replace(skill, variant_costs=costs, own_variants=costs <= _OWN_CHOICE, own_tilts=own_tilts)

    def _own_tilts(self, skill: SkillProblem) -> Tensor:
        """Of the tilts that the search tries, the nearest (B, S) to the gripper's under each variant."""
        degrees = [each for search_pass in self.method.passes for each in search_pass.tilts if skill.grasps]
        tilts = tensor(np.radians([0, *degrees]), self.device)
        T_demo_tool = pose.relative(
            self._paths_in_base(skill, self.approach_end[:, None])[:, :, 0], self._T_base_tool[:, None]
        )
        x, _, z = pose.rotate(T_demo_tool, tensor((0, 0, 1), self.device)).unbind(-1)
        tilt = torch.atan2(x, z)
        return tilts[(tilt[..., None] - tilts).abs().argmin(-1)] * (tilt.abs() > _MEANT_TILT)

    def _with_grasp_made(self, skill: SkillProblem) -> SkillProblem:
        """No approach is left, and the object moves from where it is as it did in the demo."""
        nearest, grasp = self._departures(skill)[1].argmin(1), skill.constraint.segments[1].start
        waypoints = torch.arange(len(skill.constraint), device=self.device).clamp(min=grasp)
        demo = skill.T_reference_actor[self._rows, nearest][:, waypoints]
        T_reference_tool = pose.relative(self.T_base_body[:, skill.reference], self._T_base_tool)
        return replace(
            skill,
            T_reference_actor=pose.compose(demo, pose.relative(demo[:, :1], T_reference_tool[:, None]))[:, None],
            T_reference_rest=skill.T_reference_rest[self._rows, nearest][:, None],
            offsets=skill.offsets[:, :1],
            grasps=False,
            screened=False,
        )

    def _departures(self, skill: SkillProblem) -> tuple[Tensor, Tensor]:
        """How far (B, S) the actor is from each variant's approach: in position alone, and with its angle."""
        waypoints = torch.arange(int(self.approach_end.max()) + 1, device=self.device)
        distance, angle = self._off_path(skill, waypoints.minimum(self.approach_end[:, None]))
        return distance.amin(2), (distance + LEVER * angle).amin(2)

    def _off_path(self, skill: SkillProblem, waypoints: Tensor) -> tuple[Tensor, Tensor]:
        """The distance and the angle (B, S, n) from the actor to each variant's `waypoints`, (n,) or (B, n)."""
        actor, path = skill.constraint.skill.actor, self._paths_in_base(skill, waypoints.expand(len(self._rows), -1))
        now = (self._T_base_tool if actor == GRIPPER else self._pose_of(actor))[:, None, None]
        centre = skill.keypoints.mean(1)[:, None, None]
        return (pose.apply(path, centre) - pose.apply(now, centre)).norm(dim=-1), pose.distance(path, now)[1]

    def _paths_in_base(self, skill: SkillProblem, waypoints: Tensor) -> Tensor:
        """The actor's poses (B, S, n, 7) at the `waypoints` (B, n)."""
        env, variant = torch.cartesian_prod(self._rows, torch.arange(skill.variants, device=self.device)).T
        start = SearchState.at_start(self, env)
        path, _ = actor_path(self, skill, start, variant, torch.zeros_like(start.q[:, :3]), waypoints[env])
        return path.unflatten(0, (-1, skill.variants))

    def _pose_of(self, body: str) -> Tensor:
        return self.T_base_body[:, self.names.index(body)]
