"""What rides on the load in a transit, such as a ring on a rod. It may reach further than the load itself."""

from dataclasses import replace

import torch

from cpgen_isaac.generation.plan.problem import Problem
from cpgen_isaac.generation.plan.skill_trajectory import OUT_OF_THE_WAY, SkillTrajectory
from cpgen_isaac.geometry import pose
from cpgen_isaac.planning.world import CollisionQuery
from cpgen_isaac.robot.kinematics import tool_pose
from cpgen_isaac.robot.tensors import tensor

type Riders = dict[int, torch.Tensor]  # Each one's pose (R, 7) in the tool's frame, by its index among the bodies.


def riders_into(problem: Problem, index: int, before: SkillTrajectory) -> Riders:
    """Those on the load as it goes to a skill, from the end of the one `before`."""
    constraint = problem.skills[index].constraint
    load, T_base_tool = constraint.segments[0].grips, tool_pose(before.q[:, -1], problem.robot)
    boarding = [name for name, (on, _) in constraint.rider_ends.items() if on == load]
    names = [name for name, carrier in constraint.riders.items() if carrier == load and name not in boarding]
    return {body: pose.relative(T_base_tool, before.T_base_after[:, body]) for body in map(problem.names.index, names)}


def rider_queries(query: CollisionQuery, riders: Riders) -> list[CollisionQuery]:
    """A query has only one held body, so each rider takes the load's place in one of its own."""
    T_base_body = query.T_base_body.clone()
    if riders:
        T_base_body[torch.arange(len(query)), query.held.long()] = tensor(OUT_OF_THE_WAY, T_base_body.device)
    return [
        replace(query, T_base_body=T_base_body, held=torch.full_like(query.held, body), T_tool_held=T_tool_rider)
        for body, T_tool_rider in riders.items()
    ]
