"""Pushing the arm off its path, so that the recorded actions, which stay on it, show how to steer back."""

from collections.abc import Sequence

import numpy as np
import torch
from torch.nn.functional import max_pool1d

from cpgen_isaac.dataset.layout import Phase
from cpgen_isaac.generation.plan.episode_waypoints import Waypoints
from cpgen_isaac.generation.plan.problem import Problem
from cpgen_isaac.geometry import pose
from cpgen_isaac.planning.timing import REACH, smooth
from cpgen_isaac.planning.world import FREE
from cpgen_isaac.robot.tensors import tensor

_STEPS_PER_PUSH = 10
_TURN_PER_METRE = 3.0  # rad: a push of 10 mm comes with a turn of about 2°.
_CLIP = 1.5  # Standard deviations.
_KEEP_AWAY = 2  # Sizes of a push: there is none this near to anything, which is further than a push goes on an axis.


def disturbances(problem: Problem, steps: Waypoints, seeds: Sequence[int]) -> torch.Tensor:
    """The pose (R, N, 7) of what is executed, in the frame of what is recorded: white noise plus smooth pushes."""
    count = steps.env.shape[1]
    noise = np.stack([np.random.default_rng(seed).standard_normal((count, 6)) for seed in seeds])
    offsets = noise * np.repeat(problem.method.action_noise, 3)
    if problem.method.perturbation:
        offsets = offsets + _pushes(problem, steps, noise)
    return tensor(pose.make(offsets[..., :3], offsets[..., 3:]), problem.device)


def _holds_a_pose(problem: Problem, steps: Waypoints) -> torch.Tensor:
    """Whether (R, N) the arm stands still in the last skill, or in one where the empty hand only goes somewhere."""
    poses = [each.grasps and len(each.constraint.segments) == 1 for each in problem.skills[:-1]] + [True]
    stands = (steps.q.diff(dim=1, append=steps.q[:, -1:]) == 0).all(2) & (steps.phase == Phase.SKILL)
    return stands & tensor(poses, problem.device, torch.bool)[steps.skill.long()]


def _pushes(problem: Problem, steps: Waypoints, noise: np.ndarray) -> np.ndarray:
    """Shifts and turns (R, N, 6), which fade to nothing wherever the robot or its load is near anything."""
    size = problem.method.perturbation
    held_noise = noise[:, np.arange(noise.shape[1]) // _STEPS_PER_PUSH].clip(-_CLIP, _CLIP)
    pushes = tensor(held_noise * np.repeat([size, size * _TURN_PER_METRE], 3), problem.device)

    forbidden = (steps.hits(problem, steps.query(_KEEP_AWAY * size)) != FREE) | ~steps.before_contact
    forbidden |= _holds_a_pose(problem, steps)
    swings = [each.constraint.swings for each in problem.skills]
    forbidden |= tensor(swings, problem.device, torch.bool)[steps.skill.long()]
    forbidden[:, 0] = True
    # Widened by as far as the filter reaches, so that the smoothed envelope is still zero at every forbidden step.
    widened = max_pool1d(forbidden.float(), kernel_size=2 * REACH + 1, stride=1, padding=REACH)
    envelope = smooth(1 - widened[..., None])
    return (envelope * smooth(smooth(pushes))).cpu().numpy()
