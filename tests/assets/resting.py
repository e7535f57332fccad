"""Objects left alone on the table."""

import numpy as np
import torch

from cpgen_isaac.dataset.records import Simulator
from cpgen_isaac.geometry import pose
from cpgen_isaac.geometry.shape import Scale
from cpgen_isaac.sim.build import build
from cpgen_isaac.task.registry import find_task
from cpgen_isaac.task.scene import Instance, Scene

SIMULATOR = Simulator("cuda:0" if torch.cuda.is_available() else "cpu")
CELL = find_task("MugHanging").cell


def standing(model, shape=None):
    instance = Instance(model, shape or Scale())
    T_base_object = pose.make((0.65, 0, -instance.model.vertices[:, 2].min()), (0, 0, 0.4))
    return Scene({"thing": instance}, {"thing": T_base_object}, np.array(CELL.home), 40.0)


def wait(env, steps):
    """`T_base_object` (B, 7) after the arm has held still for that long."""
    tool = env.measure().T_base_tool
    for _ in range(steps):
        env.step(torch.cat([tool, torch.ones_like(tool[:, :1])], 1))
    return env.measure().pose("thing").cpu().numpy().astype(float)


def settle(models):
    """For each: how far (m) it moves and turns (degrees) in three seconds, and how far it moves in the last."""
    with build([standing(model) for model in models], CELL, SIMULATOR) as env:
        start, late, end = wait(env, 0), wait(env, 40), wait(env, 20)
    moved, turned = pose.distance(start, end)
    return np.column_stack([moved, np.degrees(turned), pose.distance(late, end)[0]])
