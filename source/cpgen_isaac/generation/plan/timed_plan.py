"""A plan, as the executor reads it: what to command at each control step, and what should be measured then."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from cpgen_isaac.dataset.layout import Phase
from cpgen_isaac.demo.constraint import Constraint
from cpgen_isaac.generation.plan.episode_waypoints import Waypoints
from cpgen_isaac.generation.plan.problem import Problem
from cpgen_isaac.generation.plan.rows import Rows
from cpgen_isaac.generation.plan.skill_trajectory import SkillTrajectory
from cpgen_isaac.robot.kinematics import tool_pose
from cpgen_isaac.robot.tensors import tensor


@dataclass
class Plan(Rows):
    """One episode. Every field has a row per control step.

    It may end in steps of the phase `HOLD`, which are needed only if the task has not succeeded by then.
    """

    T_base_tool: Tensor
    command: Tensor  # The gripper's.
    skill: Tensor
    variant: Tensor  # Which of the skill's symmetric variants is done.
    phase: Tensor
    finger: Tensor  # The position that each finger is on its way to.
    pushes: Tensor  # Whether a body moves that is not carried.
    T_tool_disturbed: Tensor  # What is executed, in the frame of what is recorded as the action.
    held: Tensor  # The body that the hand should hold, or -1.
    load: Tensor  # A bit for it and for each of its riders.
    # What the plan assumed, for the steering to compare with what it measures.
    measure: Tensor  # Whether to compare at this step.
    reference: Tensor  # -1 for a place, which cannot have moved, and for what is pushed to a goal.
    T_base_reference: Tensor
    actor: Tensor  # The held body whose keypoints the skill constrains, or -1.
    T_tool_actor: Tensor
    T_base_anchor: Tensor  # The tool pose at which a correction is worked out: in transit, the skill's first.
    press: Tensor  # N: the force to put on a surface, from shortly before it is met,
    on_surface: Tensor  # and whether it should have been met by now.
    pushed: Tensor  # The body that is being pushed to a goal, or -1,
    half_width: Tensor  # and that of the face that pushes it.
    driven: Tensor  # The link that is being moved without a grip on it, or -1.
    T_base_pushed: Tensor  # Where either should be by now.
    subject: Tensor  # The body that the skill puts down or moves, or -1,
    T_base_subject: Tensor  # and where it should leave it.


def as_plans(
    problem: Problem,
    trajectories: Sequence[SkillTrajectory],
    steps: Waypoints,
    T_base_tool: Tensor,
    T_tool_disturbed: Tensor,
) -> Plan:
    """The plans of all rows, (R, N, ...)."""
    skill, rows = steps.skill.long(), torch.arange(len(steps), device=problem.device)[:, None]

    def by_step(for_each_skill: Sequence[int]) -> Tensor:
        return tensor(np.array(for_each_skill), problem.device, torch.int32)[skill]

    references = [each.reference for each in problem.skills]
    actors = [each.constraint.skill.actor for each in problem.skills]
    riders = by_step([problem.mask(each.constraint.riders) for each in problem.skills])
    # Both (R, skills, 7), as each skill starts.
    T_base_reference = torch.stack(
        [each.T_base_body[:, 0, reference] for each, reference in zip(trajectories, references, strict=True)], 1
    )
    T_base_first = tool_pose(torch.stack([each.q[:, 0] for each in trajectories], 1), problem.robot)
    subjects = [problem.names.index(name) if (name := _subject(each.constraint)) else -1 for each in problem.skills]
    T_base_subject = torch.stack(
        [each.T_base_after[:, body] for each, body in zip(trajectories, subjects, strict=True)], 1
    )
    steers = [each.constraint.steers_push and problem.method.push_steering for each in problem.skills]
    pushed = torch.where(by_step(steers).bool() & steps.pushes, by_step(references), -1)
    drives = [each.constraint.drives_link and problem.method.push_steering for each in problem.skills]
    driven = torch.where(by_step(drives).bool() & steps.pushes, by_step(references), -1)
    # A push is steered by where its object is. Following how that has turned would turn the stroke from its goal.
    followed = [
        -1 if steered or each.T_base_spot is not None else each.reference
        for each, steered in zip(problem.skills, steers, strict=True)
    ]
    strokes = [each.constraint.stroke for each in problem.skills]
    if problem.method.steering:
        measure = steps.before_contact
    else:  # Once for each skill, as the transit to it starts.
        measure = torch.cat([torch.ones_like(skill[:, :1], dtype=torch.bool), skill.diff(dim=1) > 0], 1)
    return Plan(
        T_base_tool=T_base_tool,
        command=steps.command,
        skill=steps.skill,
        variant=torch.stack([each.variant for each in trajectories], 1)[rows, skill],
        phase=steps.phase,
        finger=steps.finger,
        pushes=steps.pushes,
        T_tool_disturbed=T_tool_disturbed,
        held=steps.held,
        load=torch.where(steps.held >= 0, (1 << steps.held.clamp(min=0)) | riders, 0),
        measure=measure.int(),
        reference=by_step(followed),
        T_base_reference=T_base_reference[rows, skill],
        actor=by_step([problem.names.index(actor) if actor in problem.names else -1 for actor in actors]),
        T_tool_actor=steps.T_tool_held,
        T_base_anchor=torch.where((steps.phase == Phase.TRANSIT)[..., None], T_base_first[rows, skill], T_base_tool),
        press=steps.press,
        on_surface=steps.on_surface,
        pushed=pushed,
        driven=driven,
        T_base_pushed=steps.T_base_body.take_along_dim(by_step(references).long()[..., None, None], 2)[:, :, 0],
        half_width=tensor([stroke.half_width if stroke else 0.0 for stroke in strokes], problem.device)[skill],
        subject=by_step(subjects),
        T_base_subject=T_base_subject[rows, skill],
    )


def _subject(constraint: Constraint) -> str | None:
    if constraint.moved:
        return constraint.skill.reference if constraint.skill.reference in constraint.moved else constraint.moved[0]
    return next((segment.grips for segment in constraint.segments[:-1] if segment.holds), None)
