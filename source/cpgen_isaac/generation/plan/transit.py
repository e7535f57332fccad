"""Free motion between skills: straight where that is clear, else up and over, else as the motion planner finds."""

from collections.abc import Sequence
from dataclasses import replace

import torch
from torch import Tensor

from cpgen_isaac.demo.constraint import GRIPPER_KEYPOINTS
from cpgen_isaac.generation.plan.problem import Problem
from cpgen_isaac.generation.plan.rows import pad_steps, ranks, where
from cpgen_isaac.geometry import pose
from cpgen_isaac.planning.planner import Paths, Planner
from cpgen_isaac.planning.world import FREE, CollisionQuery
from cpgen_isaac.robot.kinematics import tool_pose
from cpgen_isaac.robot.tensors import tensor
from cpgen_isaac.solver.keypoints import solve

# m from every body. The planner is asked for each in turn, so that a path is only as tight as it has to be.
ROOMY, CRAMPED, LEAST_CLEARANCE = 0.01, 0.004, 0.001
# m that a path keeps if it is taken without the planner: room for the perturbation, and for smoothing to cut corners.
_LIFTED_CLEARANCE = 0.018
_END_ZONE = 0.04  # m. Near its ends, which are close to objects, such a path may keep less.
_RISES = (0.0, 0.04, 0.09, 0.16)  # m above the higher end, at which the tool crosses over.
_SAMPLES_PER_LEG = 16  # At which `_LIFTED_CLEARANCE` is checked. That a path is free is checked all along it.
# m: the steps that are tried away from a cramped start, the upward ones first.
_STEPS_CLEAR = [(x, y, z) for z in (0.03, 0.0) for x in (0.0, -0.03, 0.03) for y in (0.0, -0.03, 0.03)]
_LINE_WAYPOINTS = 12  # Of a straight line of the tool, its ends included.


def plan_transit(
    problem: Problem,
    planner: Planner,
    query: CollisionQuery,
    start: Tensor,
    goal: Tensor,
    seeds: Tensor,
    riders: Sequence[CollisionQuery] = (),
) -> Paths:
    """Joint paths from `start` to `goal`, each (R, J), among the bodies as `query` places them.

    The `riders` are kept clear too, unless it takes the motion planner to find a way.
    """
    method = problem.method
    via = _step_clear(problem, query, start) if method.step_clear else start
    if method.planner:
        paths = Paths(torch.stack([via, via, goal, goal], 1), torch.zeros_like(seeds, dtype=torch.bool))
        if method.lifted_transits:
            paths = _try_straight_then_lifted(problem, [query, *riders], paths)
            if riders and not paths.solved.all():
                paths = _try_straight_then_lifted(problem, [query], paths)
        paths = _plan_unsolved(planner, query, paths, seeds)
    else:
        paths = _unchecked_line(problem, via, goal)
    return Paths(torch.cat([start[:, None], paths.waypoints], 1), paths.solved)


def _step_clear(problem: Problem, query: CollisionQuery, start: Tensor) -> Tensor:
    """`start`, or a roomier posture close by. A whole transit would otherwise be planned as tightly as it starts.

    A load needs more room than the hand, since smoothing cuts the corner at which it has only just been drawn out.
    """
    needed = replace(query, margin=torch.where(query.held >= 0, _LIFTED_CLEARANCE, CRAMPED))
    cramped = where(problem.world.hits(needed, start[:, None])[:, 0] != FREE)
    tried = cramped.repeat_interleave(len(_STEPS_CLEAR))
    T_base_tool = tool_pose(start[tried], problem.robot)
    T_base_tool[:, :3] += tensor(_STEPS_CLEAR, start.device).repeat(len(cramped), 1)
    q = follow_tool(problem, start[tried], T_base_tool[:, None])
    gets_there = problem.world.paths_free(_with_margin(query[tried], 0.0), torch.cat([start[tried, None], q], 1))
    roomy = problem.world.hits(_with_margin(query[tried], ROOMY), q)[:, 0] == FREE
    good = where(gets_there & roomy)
    first = good[ranks(tried[good], good) == 0]
    return start.index_put((tried[first],), q[first, 0])


def _try_straight_then_lifted(problem: Problem, queries: Sequence[CollisionQuery], straight: Paths) -> Paths:
    """The straight moves (R, 4, J) where they are roomy, or else with their middle waypoints raised until they are."""
    waypoints = straight.waypoints.clone()
    T_base_ends = tool_pose(waypoints[:, [0, -1]], problem.robot)
    queries = [_with_end_margins(problem, query, waypoints[:, [0, -1]]) for query in queries]
    solved = straight.solved | torch.stack([_is_roomy(problem, query, waypoints) for query in queries]).all(0)
    for rise in _RISES:
        rows = where(~solved)
        if not len(rows):
            break
        path, T_base_above = waypoints[rows], T_base_ends[rows]
        T_base_above[..., 2] = T_base_above[..., 2].amax(1, keepdim=True) + rise
        middle = path[:, 1:3]
        middle[:] = follow_tool(problem, middle.flatten(0, 1), T_base_above.view(-1, 1, 7)).view_as(middle)
        roomy = torch.stack([_is_roomy(problem, query[rows], path) for query in queries]).all(0)
        waypoints[rows[roomy]], solved[rows[roomy]] = path[roomy], True
    return Paths(waypoints, solved)


def _with_end_margins(problem: Problem, query: CollisionQuery, ends: Tensor) -> CollisionQuery:
    """With the clearance that each path must keep near its `ends` (R, 2, J): `CRAMPED`, if they have more than that."""
    has_room = (problem.world.hits(_with_margin(query, CRAMPED + LEAST_CLEARANCE), ends) == FREE).all(1)
    return replace(query, margin=torch.where(has_room, CRAMPED, LEAST_CLEARANCE))


def _is_roomy(problem: Problem, query: CollisionQuery, path: Tensor) -> Tensor:
    """Whether (R,) each path (R, W, J) keeps the query's margin, and `_LIFTED_CLEARANCE` away from its ends."""
    fractions = torch.linspace(0, 1, _SAMPLES_PER_LEG, device=path.device)[:, None]
    q = torch.lerp(path[:, :-1, None], path[:, 1:, None], fractions).flatten(1, 2)
    position = tool_pose(q, problem.robot)[..., :3]
    to_ends = (position[:, :, None] - position[:, None, [0, -1]]).norm(dim=-1)
    near_an_end = (to_ends < _END_ZONE).any(-1)
    clear = problem.world.hits(_with_margin(query, _LIFTED_CLEARANCE), q) == FREE
    return (clear | near_an_end).all(1) & problem.world.paths_free(query, path)


def _plan_unsolved(planner: Planner, query: CollisionQuery, paths: Paths, seeds: Tensor) -> Paths:
    """`paths`, with the motion planner's in the rows that are not solved yet."""
    waypoints, solved = paths.waypoints, paths.solved.clone()
    start, goal = waypoints[:, 0], waypoints[:, -1]
    for margin in (ROOMY, CRAMPED, LEAST_CLEARANCE):
        rows = where(~solved)
        if not len(rows):
            break
        found = planner.plan(_with_margin(query[rows], margin), start[rows], goal[rows], seeds[rows])
        count = max(waypoints.shape[1], found.waypoints.shape[1])
        waypoints = pad_steps(waypoints, count)
        waypoints[rows], solved[rows] = pad_steps(found.waypoints, count), found.solved
    return Paths(waypoints, solved)


def _unchecked_line(problem: Problem, start: Tensor, goal: Tensor) -> Paths:
    """MimicGen's transit: the tool goes in a straight line, whatever is in the way."""
    T_base_ends = tool_pose(torch.stack([start, goal], 1), problem.robot)
    fractions = torch.linspace(0, 1, _LINE_WAYPOINTS, device=start.device)[1:-1, None]
    line = follow_tool(problem, start, pose.interpolate(T_base_ends[:, :1], T_base_ends[:, 1:], fractions))
    solved = torch.ones(len(start), dtype=torch.bool, device=start.device)
    return Paths(torch.cat([start[:, None], line, goal[:, None]], 1), solved)


def follow_tool(problem: Problem, start: Tensor, T_base_tool: Tensor) -> Tensor:
    """The postures (R, W, J) that take the tool through the poses (R, W, 7), from `start` (R, J)."""
    keypoints = tensor(GRIPPER_KEYPOINTS, start.device).expand(len(start), -1, -1)
    return solve(start, keypoints, pose.apply(T_base_tool[:, :, None], keypoints[:, None]), problem.robot)


def _with_margin(query: CollisionQuery, margin: float) -> CollisionQuery:
    return replace(query, margin=torch.full_like(query.margin, margin))
