"""A whole episode as a list of waypoints, with the time to each and what the gripper and the world do there."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np
import torch
from torch import Tensor

from cpgen_isaac.dataset.layout import Phase
from cpgen_isaac.demo.constraint import Constraint
from cpgen_isaac.generation.plan.level import levelled
from cpgen_isaac.generation.plan.problem import EVERYTHING, NOTHING, Problem
from cpgen_isaac.generation.plan.riding import Riders, rider_queries, riders_into
from cpgen_isaac.generation.plan.rows import Rows
from cpgen_isaac.generation.plan.skill_trajectory import SkillTrajectory
from cpgen_isaac.generation.plan.transit import LEAST_CLEARANCE, plan_transit
from cpgen_isaac.geometry import pose
from cpgen_isaac.planning.planner import Planner
from cpgen_isaac.planning.timing import REACH, cornering_speed, least_seconds
from cpgen_isaac.planning.world import FREE, CollisionQuery
from cpgen_isaac.robot.controller import CLOSED, OPEN, gripper_command
from cpgen_isaac.robot.kinematics import tool_pose
from cpgen_isaac.robot.rates import CONTROL_DT
from cpgen_isaac.robot.tensors import tensor
from cpgen_isaac.task.sampling import FINGER_AT_START

_TRANSIT_SPEED = 0.45  # m/s
_SWINGING_SPEED = 0.08  # m/s, with something that hangs from the load. Smoothed starts then stay under 0.1 g.
_TRANSIT_TURN_RATE = 1.5  # rad/s
SKILL_LEVER = 0.15  # m: in a skill, turning 1 rad takes as long as moving this far.
_TIGHT_FIT = 0.005  # m: a load that passes this near anything is slowed
_TIGHT_SPEED, _SLOWEST = 0.07, 0.02  # to between these speeds (m/s),
_TIGHT_CORNER = 0.0002  # so that smoothing cuts its corners by no more than this (m).
_INSERTION = 0.01  # m. A fit that is tight for further than this is an insertion.
_LINING_UP, _LINING_UP_SPEED = 0.02, 0.03  # m before it, and m/s there: a policy looks three times before it enters.
_SETTLE = 0.1  # s, for the arm to come to rest before the gripper moves.
_SETTLE_AFTER_PUSH = 0.2  # s
_SETTLE_AT_TURN = 0.25  # s, where the path turns back. Smoothing would otherwise cut several millimetres off it.
_CATCHING_UP = 0.6  # s at the end of a push, for what is pushed to be brought the rest of its way.
_FINDING_SURFACE = 0.6  # s, for a press to meet its surface and build its force.
_SMOOTHED_AWAY = 2 * REACH * CONTROL_DT  # s of a stop, in which smoothing keeps the arm moving.
_BEFORE_PRESS = 2  # Waypoints, from which on a press is prepared for.
_CONTACT_SPEED = 0.08  # m/s, of a push that is steered or a slide that is pressed. Corrections need time to act.
_FASTEST_TURN = 1.7  # rad/s of the tool. With steering's corrections, it stays under a real arm's limit of 2.
_PIECES = 6  # Into which a move is cut, to find how fast the tool turns along it.
_LAGS_TO_CATCH_UP = 3  # An arm that lags its target has closed 95% of the gap after this many time constants.
_SQUEEZE = 0.15  # s, for the grip to build once the fingers touch.
LET_GO = 0.006  # m that each finger opens before the arm leaves.


@dataclass
class Waypoints(Rows):
    """R episodes of W waypoints. Every field is (R, W, ...), and describes the move to its waypoint."""

    q: Tensor
    seconds: Tensor
    command: Tensor  # The gripper's.
    skill: Tensor
    phase: Tensor
    before_contact: Tensor  # Whether the reference has yet to be touched.
    pushes: Tensor  # Whether a body moves that is not carried, such as a drawer.
    press: Tensor  # N: the force to put on a surface, from shortly before it is met,
    on_surface: Tensor  # and whether it should have been met by now.
    env: Tensor
    T_base_body: Tensor
    finger: Tensor
    held: Tensor  # The body that moves with the tool, or -1.
    T_tool_held: Tensor

    def query(self, margin: float) -> CollisionQuery:
        """One row per waypoint of every episode. Neither the fingers nor the load may touch anything."""
        fields = (self.env, self.T_base_body, self.finger, self.held, self.T_tool_held)
        env, T_base_body, finger, held, T_tool_held = (values.flatten(0, 1) for values in fields)
        margins, touches = torch.full_like(finger, margin), torch.full_like(env, NOTHING)
        return CollisionQuery(env, T_base_body, finger, held, T_tool_held, margins, touches, touches)

    def hits(self, problem: Problem, query: CollisionQuery) -> Tensor:
        """What (R, W) is hit at each waypoint, or FREE."""
        return problem.world.hits(query, self.q.flatten(0, -2)[:, None]).view(self.env.shape)


# Gives the waypoints from the start to the end of the first skill, and whether (R,) there is a way.
type FirstSkill = Callable[[Planner, SkillTrajectory, Tensor], tuple[Waypoints, Tensor]]


def join_skills(
    problem: Problem, planner: Planner, trajectories: Sequence[SkillTrajectory], seeds: Tensor, begin: FirstSkill
) -> tuple[Waypoints, Tensor]:
    """Join the skills of R plans by transits. Also returns (R,) the first skill to which there is no path, or -1."""
    first, solved = begin(planner, trajectories[0], seeds)
    parts, blocked = [first], torch.where(solved, -1, 0)
    for index, trajectory in enumerate(trajectories[1:], 1):
        q, finger = parts[-1].q[:, -1], parts[-1].finger[:, -1]
        skill = skill_waypoints(problem, index, trajectory)
        riders = riders_into(problem, index, trajectories[index - 1])
        transit, solved = transit_waypoints(problem, planner, skill[:, :1], q, finger, seeds, riders)
        blocked[~solved & (blocked < 0)] = index
        parts += [transit, skill]
    return Waypoints.join(parts, dim=1), blocked


def from_scene_start(
    problem: Problem, planner: Planner, trajectory: SkillTrajectory, seeds: Tensor
) -> tuple[Waypoints, Tensor]:
    """The first skill with the transit to it, and whether (R,) there is one."""
    q, skill = problem.arm[trajectory.env], skill_waypoints(problem, 0, trajectory)
    finger = torch.full_like(q[:, 0], FINGER_AT_START)
    transit, solved = transit_waypoints(problem, planner, skill[:, :1], q, finger, seeds)
    return Waypoints.join([transit, skill], dim=1), solved


def transit_waypoints(
    problem: Problem,
    planner: Planner,
    goal: Waypoints,
    q: Tensor,
    finger: Tensor,
    seeds: Tensor,
    riders: Riders | None = None,
) -> tuple[Waypoints, Tensor]:
    """From the arm at `q` (R, 7) and its fingers at `finger` (R,) to a skill's first waypoint, and whether (R,) it can.

    The fingers take the skill's opening on the way, or on arrival if there is no room for that at the start.
    """
    goal, gripper = replace(goal, phase=torch.full_like(goal.phase, Phase.TRANSIT)), problem.cell.gripper
    widens = (goal.finger > finger[:, None]) & (goal.held < 0)
    no_room = replace(goal, q=q[:, None]).hits(problem, goal.query(LEAST_CLEARANCE)) != FREE
    opens_late = widens & no_room
    on_the_way = replace(
        goal,
        finger=torch.where(opens_late, finger[:, None], goal.finger),
        command=torch.where(opens_late, gripper_command(finger, problem.robot)[:, None], goal.command),
    )
    query = on_the_way.query(0.0)
    paths = plan_transit(problem, planner, query, q, goal.q[:, 0], seeds, rider_queries(query, riders or {}))
    constraint = problem.skills[int(goal.skill[0, 0])].constraint
    if problem.method.level_carries and constraint.arrives_level:
        paths = levelled(problem, on_the_way.query(LEAST_CLEARANCE), paths)
    speed = _SWINGING_SPEED if constraint.swings else _TRANSIT_SPEED
    seconds = move_seconds(problem, paths.waypoints, speed, _TRANSIT_SPEED / _TRANSIT_TURN_RATE)
    moves = replace(on_the_way[:, [0] * seconds.shape[1]], q=paths.waypoints, seconds=seconds)

    fingers_need = (goal.finger - finger[:, None]).abs() / gripper.speed + gripper.delay
    fingers_had = torch.where(opens_late, 0.0, seconds.sum(1, keepdim=True))
    wait = replace(goal, seconds=(fingers_need - fingers_had).clamp(min=0))
    return Waypoints.join([moves, wait], dim=1), paths.solved


def skill_waypoints(problem: Problem, index: int, trajectory: SkillTrajectory) -> Waypoints:
    constraint, shape = problem.skills[index].constraint, trajectory.finger.shape
    command = gripper_command(trajectory.finger, problem.robot)
    held = torch.full(shape, -1, dtype=torch.int32, device=problem.device)
    for segment in constraint.segments:
        held[:, segment.start : segment.stop] = problem.held_body(segment)
        if segment.closed:
            command[:, segment.start : segment.stop] = OPEN if constraint.spreads else CLOSED
    pressed = _pressed(problem, constraint)
    first_contact = min([constraint.first_contact, *np.flatnonzero(pressed)[:1].clip(min=1)])
    press = trajectory.press.clone()
    for meets in _press_starts(pressed):
        press[:, max(meets - _BEFORE_PRESS + 1, 1) : meets] = press[:, meets, None]
    waypoints = Waypoints(
        q=trajectory.q,
        seconds=torch.zeros_like(command),
        command=command,
        skill=torch.full_like(held, index),
        phase=torch.full_like(held, Phase.SKILL),
        before_contact=(torch.arange(shape[1], device=problem.device) < first_contact).expand(shape),
        pushes=tensor(constraint.moves_body, problem.device, torch.bool).expand(shape),
        press=press,
        on_surface=tensor(pressed & np.roll(pressed, 1), problem.device, torch.bool).expand(shape),
        env=trajectory.env[:, None].expand(shape).int(),
        T_base_body=trajectory.T_base_body,
        finger=trajectory.finger,
        held=held,
        T_tool_held=trajectory.T_tool_held,
    )
    speed = torch.full_like(command, constraint.skill.speed)
    if problem.method.slow_fits and (constraint.segments[0].holds or constraint.pivot is not None):
        speed = _slowed_in_tight_fits(problem, waypoints, speed)
    in_contact = tensor(pressed | (constraint.moves_body & constraint.steers_push), problem.device, torch.bool)
    speed = torch.where(in_contact, speed.clamp(max=_CONTACT_SPEED), speed)
    waypoints.seconds = move_seconds(problem, waypoints.q, speed, SKILL_LEVER)
    if constraint.least_seconds is not None:
        waypoints.seconds = waypoints.seconds.maximum(tensor(constraint.least_seconds, problem.device))
    for segment in constraint.segments[1:]:
        waypoints.seconds[:, segment.start] = _gripper_seconds(problem, waypoints.finger, segment.start, segment.closed)
    return _with_stops(problem, constraint, waypoints)


def move_seconds(problem: Problem, q: Tensor, speed: Tensor | float, lever: float) -> Tensor:
    """The time (R, W) of the move to each waypoint: what the tool's travel, its turn or the joints need, at most."""
    previous = torch.cat([q[:, :1], q[:, :-1]], 1)
    distance, angle = pose.distance(tool_pose(previous, problem.robot), tool_pose(q, problem.robot))
    shares = torch.linspace(0, 1, _PIECES + 1, device=q.device)[:, None]
    along = tool_pose(torch.lerp(previous[:, :, None], q[:, :, None], shares), problem.robot)
    fastest_turn = _PIECES * pose.distance(along[:, :, :-1], along[:, :, 1:])[1].amax(2)
    for_tool = torch.maximum(torch.maximum(distance, lever * angle) / speed, fastest_turn / _FASTEST_TURN)
    return torch.maximum(for_tool, least_seconds(q - previous, problem.robot))


def _slowed_in_tight_fits(problem: Problem, waypoints: Waypoints, speed: Tensor) -> Tensor:
    """`speed` (R, W), lowered where the load is near anything, more so in bends, and on the way into an insertion."""
    query = waypoints.query(_TIGHT_FIT)
    query = replace(query, finger_touches=torch.full_like(query.finger_touches, EVERYTHING))
    tight = (waypoints.hits(problem, query) != FREE) & (waypoints.held >= 0)
    positions = tool_pose(waypoints.q, problem.robot)[..., :3]
    careful = cornering_speed(positions, _TIGHT_CORNER).clamp(_SLOWEST, _TIGHT_SPEED)
    speed = torch.where(tight, speed.minimum(careful), speed)
    if not problem.method.lining_up:
        return speed
    moves = positions.diff(dim=1, prepend=positions[:, :1]).norm(dim=-1)
    inserts = (moves[:, 1:] * (tight[:, :-1] & tight[:, 1:])).sum(1, keepdim=True) > _INSERTION
    travelled = moves.cumsum(1)
    to_entry = travelled.gather(1, tight.int().argmax(1, keepdim=True)) - travelled
    lines_up = inserts & (to_entry >= 0) & (to_entry < _LINING_UP)
    return torch.where(lines_up, speed.clamp(max=_LINING_UP_SPEED), speed)


def _gripper_seconds(problem: Problem, finger: Tensor, waypoint: int, closes: bool) -> Tensor:
    """How long (R,) the arm waits at a waypoint for the fingers to grip, or to let go."""
    gripper = problem.cell.gripper
    travel = (finger[:, waypoint] - finger[:, waypoint - 1]).abs()
    if closes:
        return travel / gripper.speed + _SQUEEZE + gripper.delay
    return travel.clamp(max=LET_GO) / gripper.speed + _SETTLE + gripper.delay


def _pressed(problem: Problem, constraint: Constraint) -> np.ndarray:
    return constraint.pressed & problem.method.pressing


def _press_starts(pressed: np.ndarray) -> list[int]:
    return np.flatnonzero(np.diff(pressed.astype(int), prepend=0) > 0).tolist()


def stops(problem: Problem, constraint: Constraint) -> dict[int, float]:
    """The seconds for which the arm stops, by waypoint.

    It does so before the gripper moves, where a push ends and where the path turns back, so that smoothing does not cut
    those corners. It also stops where a press begins, and where the demo waits.
    """
    seconds = {segment.start - 1: _SETTLE for segment in constraint.segments[1:]}
    moving = constraint.moves_body
    push_ends = np.flatnonzero(moving[:-1] & ~moving[1:]).tolist()
    seconds |= dict.fromkeys(push_ends, _SETTLE_AFTER_PUSH)
    seconds |= dict.fromkeys(constraint.turning_points, _SETTLE_AT_TURN)
    if constraint.drives_link and problem.method.push_steering:
        seconds |= dict.fromkeys(push_ends[-1:], _CATCHING_UP)
    if constraint.stroke and constraint.steers_push:
        seconds[constraint.stroke.last] = _CATCHING_UP
    seconds |= {waypoint: wait + _SMOOTHED_AWAY for waypoint, wait in constraint.waits.items()}
    for meets in _press_starts(_pressed(problem, constraint)):
        seconds[meets] = _FINDING_SURFACE + constraint.waits.get(meets, 0.0)
    return seconds


def _with_stops(problem: Problem, constraint: Constraint, waypoints: Waypoints) -> Waypoints:
    """A stop is a waypoint that is repeated."""
    planned, pressed = stops(problem, constraint), _pressed(problem, constraint)
    order = sorted([*range(len(constraint)), *planned])
    waypoints = waypoints[:, order]
    for waypoint, seconds in planned.items():
        waypoints.seconds[:, order.index(waypoint) + 1] = seconds + _LAGS_TO_CATCH_UP * problem.cell.tracking_lag
        waypoints.on_surface[:, order.index(waypoint) + 1] = bool(pressed[waypoint])
    return waypoints
