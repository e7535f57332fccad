"""Recording a task's scripted source demo in its source scene."""

from pathlib import Path

import numpy as np

from cpgen_isaac.dataset.output import new_file
from cpgen_isaac.dataset.records import Attempt, Simulator
from cpgen_isaac.dataset.writer import write_shard
from cpgen_isaac.errors import UserError
from cpgen_isaac.generate.keep import Referee
from cpgen_isaac.generate.plan import HOLD_STEPS
from cpgen_isaac.generate.recorder import Recorder
from cpgen_isaac.generate.settings import describe_run
from cpgen_isaac.geometry import pose
from cpgen_isaac.robot.device import tensor
from cpgen_isaac.robot.panda import CONTROL_DT, FINGER_TRAVEL
from cpgen_isaac.sim.build import build
from cpgen_isaac.task.draw import source_scene
from cpgen_isaac.task.registry import locator
from cpgen_isaac.task.script import Script
from cpgen_isaac.task.task import Task

_LEVER = 0.2  # m: turning 1 rad takes as long as moving this far.


def record_source(task: Task, path: Path) -> dict[int, str]:
    """Write the demo as a dataset of one. Returns the script's marks by step, from which to write its skills."""
    if task.script is None:
        raise UserError(f"{task.name} has no `script` to record")
    scene = source_scene(task)
    with build([scene], task.cell, Simulator()) as env:
        start = env.measure().T_base_tool[0].numpy().astype(float)
        script = Script(dict(scene.poses), {name: item.model for name, item in scene.objects.items()}, start)
        task.script(script)
        actions, marks = _timed(script, start, task.cell.gripper.speed)
        referee, recorder = Referee(env, task.success), Recorder(env)
        for action in tensor(actions, "cpu")[:, None]:
            recorder.step(action, action)
            referee.watch(env.measure())
        ((failure, _),), (arrays,) = referee.judge([len(actions)]), recorder.episodes([len(actions)], {})
    if failure:
        raise UserError(f"the script of {task.name} does not succeed: {failure.detail}")
    run = describe_run(task, {"task": locator(task), "method": "scripted", "obs": "state"}, Simulator())
    with new_file(path) as stream:
        write_shard(stream, run, [Attempt(0, scene, None, True, arrays)])
    return marks


def _timed(script: Script, start: np.ndarray, finger_speed: float) -> tuple[np.ndarray, dict[int, str]]:
    """Actions (N, 8) that ease in and out of every move."""
    actions, marks = [np.array([*start, 1.0])], {}
    for move in script.moves:
        distance, angle = pose.distance(actions[-1][:7], move.T_base_tool)
        seconds = max(distance, _LEVER * angle) / move.speed + 0.1
        if move.gripper != actions[-1][7]:
            seconds += FINGER_TRAVEL / finger_speed
        fractions = np.linspace(0, 1, int(np.ceil(seconds / CONTROL_DT)) + 1)[1:, None]
        poses = pose.interpolate(actions[-1][:7], move.T_base_tool, (1 - np.cos(np.pi * fractions)) / 2)
        actions += [np.array([*T, move.gripper]) for T in (*poses, poses[-1])]
        if move.mark:
            marks[len(actions)] = move.mark
    return np.array(actions + actions[-1:] * 3 * HOLD_STEPS), marks
