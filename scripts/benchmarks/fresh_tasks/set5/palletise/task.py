from math import radians

import numpy as np
import torch

from cpgen_isaac.geometry import pose
from cpgen_isaac.geometry.model import ObjectModel
from cpgen_isaac.geometry.part import box
from cpgen_isaac.task.margins import Angle, Length
from cpgen_isaac.task.predicates import released
from cpgen_isaac.task.script import pointing_down
from cpgen_isaac.task.task import Placement, Task
from cpgen_tasks.cells import simulation_cell
from cpgen_tasks.objects.colours import BLUE, OAK

CARTONS = ("first", "second", "third", "fourth")
DECK, HEIGHT = 0.014, 0.03
# The middle of each carton in the pattern, and the pallet's axis along which it lies.
PATTERN = {
    "lower far": ((0.016, 0, DECK + HEIGHT / 2), 1),
    "lower near": ((-0.016, 0, DECK + HEIGHT / 2), 1),
    "upper left": ((0, 0.016, DECK + 1.5 * HEIGHT), 0),
    "upper right": ((0, -0.016, DECK + 1.5 * HEIGHT), 0),
}
CARTON = ObjectModel((box((0.028, 0.06, HEIGHT), colour=OAK),), density=500)
PALLET = ObjectModel(
    (
        box((0.08, 0.08, 0.004), (0, 0, DECK - 0.002), colour=BLUE),
        *(box((0.08, 0.01, 0.01), (0, y, 0.005), colour=BLUE) for y in (-0.035, 0, 0.035)),
    ),
    fixed=True,
    sites={name: at for name, (at, _) in PATTERN.items()},
)


def success(state):
    """The cartons are alike, so any of them may fill any place."""
    T_pallet_carton = torch.stack([pose.relative(state.pose("pallet"), state.pose(name)) for name in CARTONS], 1)
    lengthwise = pose.rotate(T_pallet_carton, T_pallet_carton.new_tensor((0.0, 1.0, 0.0)))
    margins = {}
    for place, (_, axis) in PATTERN.items():
        gap, nearest = (T_pallet_carton[..., :3] - state.local_site("pallet", place)[:, None]).norm(dim=2).min(1)
        skew = lengthwise[..., axis].gather(1, nearest[:, None])[:, 0].abs().clamp(max=1).acos()
        margins |= {Length(f"{place} filled"): 0.006 - gap, Angle(f"{place} square"): radians(8) - skew}
    for name in CARTONS:
        margins |= released(state, name)
    return margins


def shapes(draw):
    """One size of carton in a scene, and a pallet to match. The longest is 66 mm, and the fingers open to 80."""
    footprint = draw("footprint")
    return dict.fromkeys((*CARTONS, "pallet"), (footprint, footprint, draw("height")))


def script(arm):
    for name, (at, axis) in zip(CARTONS, PATTERN.values(), strict=True):
        arm.pick(name, arm.at(name, pointing_down((0, 0, 0.004))), distance=0.09, lift=0.09)
        arm.place(arm.at("pallet", pose.make(np.add(at, (0, 0, 0.001)), (0, 0, 0 if axis else np.pi / 2))), height=0.05)


TASK = Task(
    name="Palletise",
    summary="Build an interlocked pallet load: two cartons side by side, and two more across them",
    cell=simulation_cell("B"),
    objects=dict.fromkeys(CARTONS, CARTON) | {"pallet": PALLET},
    placements={
        "first": Placement((0.03, 0.11), (-0.1, -0.04), (-35, 35), keep_out=0.05),
        "second": Placement((-0.13, -0.05), (-0.1, -0.04), (-35, 35), keep_out=0.05),
        "third": Placement((0.03, 0.11), (-0.27, -0.2), (10, 80), keep_out=0.05),
        "fourth": Placement((-0.13, -0.05), (-0.27, -0.2), (10, 80), keep_out=0.05),
        "pallet": Placement((-0.08, 0.1), (0.1, 0.22), (-30, 30)),
    },
    scale_ranges={"footprint": (0.9, 1.1), "height": (0.85, 1.3)},
    shapes=shapes,
    success=success,
    script=script,
    horizon=1300,
)
