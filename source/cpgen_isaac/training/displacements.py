"""Moving the arm off a demo without physics, so that a policy learns to correct itself right up to contact.

A generated demo cannot be pushed near contact, as it would fail. A picture of it can:

- On an approach, the tool and what it carries are pushed aside. The actions first steer back, and then carry on.
- While something is carried, the hand is slid along it, as if it had been grasped a little differently. The object
  keeps its path, so the actions are shifted as the hand is.
- While the hand is empty, its fingers are given another width and speed, and the actions stay as they are. A policy
  would otherwise learn to command whatever the fingers are doing, and a gripper with a delay would flap for ever.
"""

from dataclasses import replace

import numpy as np

from cpgen_isaac.demo.constraint import GRIPPER_KEYPOINTS
from cpgen_isaac.geometry import pose
from cpgen_isaac.robot.kinematics import tool_pose
from cpgen_isaac.robot.robot_model import RobotModel
from cpgen_isaac.robot.tensors import tensor
from cpgen_isaac.solver.keypoints import solve
from cpgen_isaac.task.carrying import ROBOT_JOINTS
from cpgen_isaac.training.clips import Clip
from cpgen_isaac.training.moments import Moments

_PUSHED, _REGRASPED, _FLAPPING = 0.7, 0.6, 0.3  # Of the samples that can be.
_PUSH_SIZES = (0.0015, 0.012)  # m: the least and the greatest standard deviation, between which its logarithm is even.
_TURN_PER_METRE = np.array([4.0, 4.0, 8.0])  # rad about the tool's axes, for a push's size.
# The greatest standard deviations of a grasp's shift (m) and turn (rad). Flat fingers leave it free in their own plane.
_REGRASP_SHIFT, _REGRASP_TURN = np.array([0.008, 0.0, 0.004]), np.array([0.0, 0.1, 0.16])
_TWISTED = 0.2  # Of those that also turn about the fingers' length. Only something round, such as a rim, allows that.
_NARROWER = 0.005  # m for each finger, at most, on an approach. With less room than that, the hand should not go on.
_CORRECTION_STEP = 0.005  # m. The demo is paused for a step for each of these that the tool is off,
_LONGEST_PAUSE = 4  # but no longer than this,
_EASING_STEPS = 3  # and the last of the error is removed over this many more.
_HEADING_STEPS, _UNDER_WAY = 3, 0.006  # The tool has a heading if it is going to move this far (m) in so many steps.


def displaced(clip: Clip, steps: np.ndarray, horizon: int, robot: RobotModel, rng: np.random.Generator) -> Moments:
    """Moments of a clip, most of them with the arm pushed aside, another grasp or other fingers."""
    plain, count = Moments.of(clip, steps, horizon), len(steps)
    T_base_tools = tool_pose(tensor(clip.states[ROBOT_JOINTS][:, :-2], "cpu"), robot).numpy()
    T_base_tool = T_base_tools[steps]
    carried = {path: flags[steps] for path, flags in clip.carried(T_base_tools).items()}

    is_pushed = clip.approaching[steps] & (rng.random(count) < _PUSHED)
    shift, turn = _pushes(T_base_tool, plain.actions, is_pushed, rng)
    is_regrasped = np.any([*carried.values()], 0) & (rng.random(count) < _REGRASPED)
    regrasp = rng.standard_normal((2, count, 3)) * (rng.random(count) * is_regrasped)[:, None]
    regrasp[1, :, 2] *= rng.random(count) < _TWISTED
    T_tool_regrasped = pose.make(regrasp[0] * _REGRASP_SHIFT, regrasp[1] * _REGRASP_TURN)

    T_base_pushed = pose.compose(T_base_tool, pose.make(shift, turn))
    push = pose.compose(T_base_pushed, pose.inverse(T_base_tool))
    states = dict(plain.states)
    for path, flags in carried.items():
        states[path] = np.where(flags[:, None], pose.compose(push, states[path]), states[path])
    states[ROBOT_JOINTS] = _with_tool_at(states[ROBOT_JOINTS], pose.compose(T_base_pushed, T_tool_regrasped), robot)

    actions = _steering_back(plain.actions, clip.actions[np.maximum(steps - 1, 0), 7], shift, turn)
    actions[..., :7] = pose.compose(actions[..., :7], T_tool_regrasped[:, None])
    return _with_other_fingers(replace(plain, states=states, actions=actions), clip, steps, robot, rng)


def _with_other_fingers(
    moments: Moments, clip: Clip, steps: np.ndarray, robot: RobotModel, rng: np.random.Generator
) -> Moments:
    rows = np.flatnonzero(clip.reaching[steps] & (rng.random(len(steps)) < _FLAPPING))
    joints, changes = moments.states[ROBOT_JOINTS].copy(), moments.changes[ROBOT_JOINTS].copy()
    least = (joints[rows, -1] - _NARROWER).clip(0, robot.gripper.travel) * clip.approaching[steps[rows]]
    joints[rows, -2:] = rng.uniform(least, robot.gripper.travel)[:, None]
    changes[rows, -2:] = rng.integers(-1, 2, (len(rows), 1)) * np.abs(np.diff(clip.widths)).max(initial=0) / 2
    states = moments.states | {ROBOT_JOINTS: joints}
    return replace(moments, states=states, changes=moments.changes | {ROBOT_JOINTS: changes})


def _pushes(
    T_base_tool: np.ndarray, actions: np.ndarray, is_pushed: np.ndarray, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Shifts and turns (M, 3) in the tool's frame. A shift along its way would only be another step of the demo."""
    least, greatest = _PUSH_SIZES
    sizes = (least * (greatest / least) ** rng.random(len(actions)) * is_pushed)[:, None]
    shift, turn = rng.standard_normal((2, len(actions), 3)) * sizes
    ahead = pose.apply(pose.inverse(T_base_tool), actions[:, min(_HEADING_STEPS, actions.shape[1] - 1), :3])
    heading = ahead / np.maximum(np.linalg.norm(ahead, axis=1, keepdims=True), _UNDER_WAY)
    return shift - heading * (shift * heading).sum(1, keepdims=True), turn * _TURN_PER_METRE


def _steering_back(actions: np.ndarray, last_command: np.ndarray, shift: np.ndarray, turn: np.ndarray) -> np.ndarray:
    """`actions` (M, horizon, 8) for a tool that is off by `shift` and `turn`. The gripper waits for the correction."""
    pause = np.minimum(np.linalg.norm(shift, axis=1) / _CORRECTION_STEP, _LONGEST_PAUSE).round().astype(int)[:, None]
    steps = np.arange(actions.shape[1])
    delayed = np.take_along_axis(actions, np.maximum(steps - pause, 0)[..., None], 1)
    left = np.maximum(1 - (steps + 1) / (pause + _EASING_STEPS), 0)[..., None]
    T_base_tool = pose.compose(delayed[..., :7], pose.make(shift[:, None] * left, turn[:, None] * left))
    return np.dstack([T_base_tool, np.where(steps < pause, last_command[:, None], delayed[..., 7])])


def _with_tool_at(joints: np.ndarray, T_base_tool: np.ndarray, robot: RobotModel) -> np.ndarray:
    """The robot's joints (M, J + 2), with the arm's changed to reach a pose nearby."""
    keypoints = tensor(GRIPPER_KEYPOINTS, "cpu").expand(len(joints), -1, -1)
    targets = tensor(pose.apply(T_base_tool[:, None], GRIPPER_KEYPOINTS), "cpu")[:, None]
    arm = solve(tensor(joints[:, :-2], "cpu"), keypoints, targets, robot)[:, 0]
    return np.hstack([arm.numpy(), joints[:, -2:]])
