"""Solving candidate ways to do a skill (Eq. 2), and predicting where every body is along each."""

from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import torch
from torch import Tensor

from cpgen_isaac.demo.constraint import GRIPPER_KEYPOINTS, Constraint, GripperSegment
from cpgen_isaac.demo.skills import GRIPPER
from cpgen_isaac.generation.plan.problem import Problem, SkillProblem
from cpgen_isaac.generation.plan.rows import Rows
from cpgen_isaac.geometry import pose
from cpgen_isaac.robot.controller import OPEN, finger_opening
from cpgen_isaac.robot.kinematics import tool_pose
from cpgen_isaac.robot.robot_model import RobotModel
from cpgen_isaac.robot.singularity import LEAST_MOBILITY, lack_of_mobility
from cpgen_isaac.robot.tensors import tensor
from cpgen_isaac.solver.keypoints import reach, solve
from cpgen_isaac.solver.postures import seed_postures

TRACKING_TOLERANCE = 0.003  # m of `path_error`, within which the controller must follow a plan.
_SPREAD = 5  # Of the solver's keypoints. It makes an error in angle count for about as much as one in position.
_METRES_PER_RADIAN = 0.1  # About the hand's size, so that an error in angle counts as what it moves the hand by.
MAX_JOINT_STEP = 0.5  # rad between waypoints. More is a swing through a singularity.
OUT_OF_THE_WAY = (0.0, 0.0, -100.0, 0.0, 0.0, 0.0, 1.0)  # A pose at which a body can hit nothing.


@dataclass
class SearchState(Rows):
    """The arm and the bodies between two skills, in each of R partial plans."""

    env: Tensor  # (R,) the scene.
    q: Tensor  # (R, J)
    T_base_body: Tensor  # (R, bodies, 7)
    T_tool_held: Tensor  # (R, 7)
    grip: Tensor  # (R,) each finger's position on what it grips.
    cost: Tensor  # (R,) of the skills so far.
    choice: Tensor  # (R,) see `choices`.

    @classmethod
    def at_start(cls, problem: Problem, envs: Tensor) -> Self:
        """One empty plan for each of the scenes `envs`."""
        at_start = (problem.arm, problem.T_base_body, problem.T_tool_held, problem.grip)
        q, T_base_body, T_tool_held, grip = (values[envs] for values in at_start)
        return cls(envs, q, T_base_body, T_tool_held, grip, torch.zeros_like(grip), torch.zeros_like(envs))


@dataclass
class Candidates(Rows):
    """R ways to do a skill. Every field is (R,)."""

    parent: Tensor  # The row of the `SearchState` that it goes on from.
    variant: Tensor  # Which of the skill's symmetric variants.
    tilt: Tensor  # rad about the fingers' closing axis.
    posture: Tensor  # What the solver starts from: see `seed_postures`.
    offset: Tensor  # An index into the skill's `offsets`.
    shortened: Tensor  # Whether the free motion at the skill's two ends is left to the transits.


@dataclass
class SkillTrajectory(Rows):
    """R candidates, solved at W waypoints."""

    parent: Tensor  # (R,)
    variant: Tensor  # (R,)
    env: Tensor  # (R,)
    q: Tensor  # (R, W, J)
    errors: Tensor  # (R, W) m of `path_error`.
    T_base_body: Tensor  # (R, W, bodies, 7), with the constraint's riders out of the way.
    T_tool_held: Tensor  # (R, W, 7)
    finger: Tensor  # (R, W) each finger's position.
    press: Tensor  # (R, W, 3) N: the force to put on a surface.
    T_base_after: Tensor  # (R, bodies, 7) where the skill leaves every body.
    cost: Tensor  # (R,) of the whole partial plan.
    choice: Tensor  # (R,) see `choices`.

    @property
    def error(self) -> Tensor:
        return self.errors.amax(1)

    def end_state(self) -> SearchState:
        return SearchState(
            self.env,
            self.q[:, -1],
            self.T_base_after,
            self.T_tool_held[:, -1],
            self.finger[:, -1],
            self.cost,
            self.choice,
        )


def segment_spans(constraint: Constraint, waypoints: Sequence[int]) -> list[tuple[GripperSegment, slice]]:
    """Where each gripper segment lies among some of a skill's waypoints, which include its key waypoints."""
    return [
        (segment, slice(waypoints.index(segment.start), waypoints.index(segment.stop - 1) + 1))
        for segment in constraint.segments
    ]


def choices(skill: SkillProblem, state: SearchState, candidates: Candidates) -> Tensor:
    """A number (R,) that candidates share if they differ in nothing that matters later, as when they grasp alike."""
    segments = skill.constraint.segments
    if segments[0].grips and segments[-1].grips:
        return state.choice[candidates.parent]
    degrees = candidates.tilt.rad2deg().round().long() % 360
    way = (candidates.variant * 360 + degrees) * 2 + candidates.shortened
    return way * skill.offsets.shape[1] + candidates.offset * skill.picks_up


def path_error(q: Tensor, T_base_tool: Tensor, robot: RobotModel) -> Tensor:
    """How far (...) in metres the postures `q` (..., J) leave the tool from the poses wanted, its angle included."""
    return pose.error(tool_pose(q, robot), T_base_tool, _METRES_PER_RADIAN)


def solve_skill(
    problem: Problem, skill: SkillProblem, state: SearchState, candidates: Candidates, waypoints: Sequence[int]
) -> SkillTrajectory:
    """Each candidate's joint path through some of the skill's waypoints. Its cost is still that of its parent."""
    start, constraint = state[candidates.parent], skill.constraint
    T_base_body = _bodies_with_links_moved(problem, skill, start, waypoints)
    followed = tensor(waypoints, problem.device, torch.int64)
    followed = torch.where(candidates.shortened[:, None], followed.clamp(*constraint.core), followed)
    shift = skill.offsets[start.env, candidates.offset, :3]
    T_base_actor, T_base_pushed = actor_path(problem, skill, start, candidates.variant, shift, followed)
    T_base_tool = _tool_path(skill, start, candidates, waypoints, T_base_actor)
    if T_base_pushed is not None:
        T_base_body[:, :, skill.reference] = T_base_pushed
    press = torch.zeros_like(T_base_actor[..., :3])
    if skill.presses is not None:
        press = pose.rotate(T_base_actor, skill.presses[start.env[:, None], candidates.variant[:, None], followed])

    guess = seed_postures(problem.robot, problem.cell.home, start.q, candidates.posture)
    guess = reach(guess, T_base_tool[:, 0], problem.robot)
    # The actor's keypoints have fixed the tool's poses. They may be too close together to solve for those well.
    keypoints = tensor(_SPREAD * GRIPPER_KEYPOINTS, problem.device).expand(len(start), -1, -1)
    repeats = 1 if len(waypoints) == len(constraint) else 2  # Eq. 2's smoothness holds back a long move the first time.
    targets = pose.apply(T_base_tool[:, :, None], keypoints[:, None]).repeat_interleave(repeats, 1)
    q = solve(guess, keypoints, targets, problem.robot)[:, repeats - 1 :: repeats].contiguous()
    errors = path_error(q, T_base_tool, problem.robot)
    errors += lack_of_mobility(q, problem.robot, LEAST_MOBILITY)[:, None] * _METRES_PER_RADIAN
    if len(waypoints) == len(constraint):  # Only then are they near enough to each other to tell a jump.
        errors[:, 1:] += (q.diff(dim=1).abs().amax(2) - MAX_JOINT_STEP).clamp(min=0) * _METRES_PER_RADIAN

    finger = _finger_positions(problem, constraint, start, waypoints)
    T_tool_held = _carry_held_body(problem, skill, start, candidates, waypoints, T_base_tool, T_base_body)
    T_base_after = _carry_riders(problem, skill, start, waypoints, T_base_body)
    return SkillTrajectory(
        candidates.parent,
        candidates.variant,
        start.env,
        q,
        errors,
        T_base_body,
        T_tool_held,
        finger,
        press,
        T_base_after,
        start.cost,
        choices(skill, state, candidates),
    )


def _bodies_with_links_moved(
    problem: Problem, skill: SkillProblem, start: SearchState, waypoints: Sequence[int]
) -> Tensor:
    """`T_base_body` (R, W, bodies, 7): as at the start, but for the drawers and lids that the skill moves."""
    T_base_body = start.T_base_body[:, None].repeat(1, len(waypoints), 1, 1)
    for link, T_object_link in skill.T_object_link.items():
        T_base_object = start.T_base_body[:, None, problem.names.index(link.partition(".")[0])]
        T_base_link = pose.compose(T_base_object, T_object_link[:, waypoints][start.env])
        T_base_body[:, :, problem.names.index(link)] = T_base_link
    return T_base_body


def actor_path(
    problem: Problem, skill: SkillProblem, start: SearchState, variant: Tensor, shift: Tensor, waypoints: Tensor
) -> tuple[Tensor, Tensor | None]:
    """The poses (R, n, 7) of the actor in the base frame at the `waypoints` (R, n), and of a reference that is pushed.

    The path of each `variant` (R,) is moved by `shift` (R, 3), in the reference's frame.
    """
    env, name, pushed = start.env, skill.constraint.skill.reference, skill.T_reference_pushed
    T_base_reference = skill.T_base_reference(env, start.T_base_body)[:, None]
    if skill.aim:
        whole = skill.T_reference_actor[env, variant]
        whole[..., :3] += shift[:, None]
        paths = skill.aim.paths(env, variant, start.T_base_body, whole, skill.keypoints[env].mean(1))
        T_base_actor, moved = (each.take_along_dim(waypoints[..., None], 1) for each in paths)
        T_base_pushed = T_base_reference.repeat(1, waypoints.shape[1], 1)
        T_base_pushed[..., :3] += moved
        return T_base_actor, None if pushed is None else T_base_pushed
    if name in skill.T_object_link:
        T_base_object = start.T_base_body[:, None, problem.names.index(name.partition(".")[0])]
        T_base_reference = pose.compose(T_base_object, skill.T_object_link[name][env[:, None], waypoints])
    T_reference_actor = skill.T_reference_actor[env[:, None], variant[:, None], waypoints]
    T_reference_actor[..., :3] += shift[:, None]
    T_base_actor = pose.compose(T_base_reference, T_reference_actor)
    if pushed is None:
        return T_base_actor, None
    return T_base_actor, pose.compose(T_base_reference, pushed[env[:, None], waypoints])


def _tool_path(
    skill: SkillProblem, start: SearchState, candidates: Candidates, waypoints: Sequence[int], T_base_actor: Tensor
) -> Tensor:
    """The tool poses (R, W, 7) that put the actor on its path."""
    constraint = skill.constraint
    if constraint.skill.actor == GRIPPER:
        T_actor_tool = _tilted(candidates.tilt, skill.offsets[start.env, candidates.offset, 3])
    else:
        T_actor_tool = pose.inverse(start.T_tool_held)
    T_base_tool = pose.compose(T_base_actor, T_actor_tool[:, None])
    if constraint.backs_out:  # Along the hand's own axis, since it may hold the load from another side than the demo's.
        retreat = T_base_tool[:, waypoints.index(constraint.segments[-1].start) :]
        distances = (retreat[..., :3] - retreat[:, :1, :3]).norm(dim=-1, keepdim=True)
        retreat[:] = pose.compose(
            retreat[:, :1], _tilted(0 * distances.flatten(), distances.flatten()).view_as(retreat)
        )
    return T_base_tool


def _tilted(tilt: Tensor, back_off: Tensor) -> Tensor:
    """The tool's pose (R, 7) when backed off along its z and then tilted about its y."""
    zero = torch.zeros_like(tilt)
    return torch.stack([zero, zero, -back_off, zero, (tilt / 2).sin(), zero, (tilt / 2).cos()], 1)


def fits_opening(problem: Problem, constraint: Constraint, segment: GripperSegment) -> bool:
    """Whether the fingers open as far as there is room. Those that push, press or spread stay as in the demo."""
    is_a_tool = (
        constraint.T_reference_pushed is not None or constraint.presses is not None or constraint.skill.may_touch
    )
    as_they_were = constraint.spreads or (is_a_tool and len(constraint.segments) == 1)
    return problem.method.openings and not segment.closed and not as_they_were


def _finger_positions(problem: Problem, constraint: Constraint, start: SearchState, waypoints: Sequence[int]) -> Tensor:
    """A first guess (R, W). Screening then measures each new grip, and narrows the openings that lack room."""
    finger = start.grip[:, None].repeat(1, len(waypoints))
    for segment, span in segment_spans(constraint, waypoints):
        if not segment.grips:
            command = OPEN if fits_opening(problem, constraint, segment) else segment.command
            finger[:, span] = finger_opening(tensor(command, problem.device), problem.robot)
    return finger


def _carry_held_body(
    problem: Problem,
    skill: SkillProblem,
    start: SearchState,
    candidates: Candidates,
    waypoints: Sequence[int],
    T_base_tool: Tensor,
    T_base_body: Tensor,
) -> Tensor:
    """In `T_base_body`, move what is held with the tool, and then to its rest. Returns `T_tool_held` (R, W, 7)."""
    T_tool_held = start.T_tool_held[:, None].repeat(1, len(waypoints), 1)
    for segment, span in segment_spans(skill.constraint, waypoints):
        if not (segment.grips and segment.holds):
            continue
        held = problem.names.index(segment.grips)
        if segment.start > 0:  # It is picked up in this skill.
            grasp = pose.relative(T_base_tool[:, span.start], T_base_body[:, span.start, held])
            T_tool_held[:, span.start :] = grasp[:, None]
        T_base_body[:, span, held] = pose.compose(T_base_tool[:, span], T_tool_held[:, span])

        if segment.grips == skill.constraint.skill.actor and span.stop < len(waypoints):
            # It drops to where it did in the source demo. A level shift moves that place; a higher release does not.
            T_reference_rest = skill.T_reference_rest[start.env, candidates.variant]
            T_reference_rest[:, :2] += skill.offsets[start.env, candidates.offset, :2]
            T_base_rest = pose.compose(skill.T_base_reference(start.env, T_base_body[:, -1]), T_reference_rest)
        else:
            T_base_rest = T_base_body[:, span.stop - 1, held].clone()
        T_base_body[:, span.stop :, held] = T_base_rest[:, None]
    return T_tool_held


def _carry_riders(
    problem: Problem, skill: SkillProblem, start: SearchState, waypoints: Sequence[int], T_base_body: Tensor
) -> Tensor:
    """Where (R, bodies, 7) the skill leaves every body, given that a rider, such as bread in a pot, keeps its place.

    A rider touches its carrier all the way, so it is taken out of `T_base_body`, which the collision checks read.
    So is what moves by itself, whose way is not known.
    """
    T_base_after = T_base_body[:, -1].clone()
    for name, carrier_name in skill.constraint.riders.items():
        # An object's own lid or handle is in the fingers' way until they have closed.
        is_own = name.partition(".")[0] == carrier_name
        riding = bisect_left(waypoints, max(skill.riders_from, is_own * (skill.constraint.pick or 0)))
        rider, carrier = problem.names.index(name), problem.names.index(carrier_name)
        T_carrier_rider = pose.relative(start.T_base_body[:, carrier], start.T_base_body[:, rider])
        if name in skill.constraint.rider_ends:
            carrier_name, T_end = skill.constraint.rider_ends[name]
            carrier, T_carrier_rider = problem.names.index(carrier_name), tensor(T_end, problem.device)
        T_base_after[:, rider] = pose.compose(T_base_after[:, carrier], T_carrier_rider)
        T_base_body[:, riding:, rider] = tensor(OUT_OF_THE_WAY, problem.device)
    for name, (on, T_end) in skill.constraint.displaced.items():
        body = problem.names.index(name)
        T_base_on = (start.T_base_body if on == name else T_base_after)[:, problem.names.index(on)]
        T_base_after[:, body] = pose.compose(T_base_on, tensor(T_end, problem.device))
        if name not in (skill.constraint.skill.reference, skill.constraint.skill.actor):
            T_base_body[:, 1:, body] = tensor(OUT_OF_THE_WAY, problem.device)
    return T_base_after
