from math import radians

import numpy as np
import torch

from cpgen_isaac.geometry import pose
from cpgen_isaac.geometry.model import ObjectModel
from cpgen_isaac.geometry.part import box
from cpgen_isaac.geometry.solids import lathe, tube
from cpgen_isaac.task.margins import Length
from cpgen_isaac.task.predicates import released
from cpgen_isaac.task.script import pointing_down
from cpgen_isaac.task.task import Placement, Task
from cpgen_tasks.cells import simulation_cell
from cpgen_tasks.objects.colours import BLUE, CHARCOAL, GREEN, RED, STEEL, WHITE

TUBES = ("sample", "balance")
# The floor of each sleeve of a fixed-angle rotor. Its z leans 30 degrees towards the middle.
SEATS = [
    pose.compose(pose.make(rotation=(0, 0, radians(a))), pose.from_rpy((0.088, 0, 0.025), 0, radians(-30), 0))
    for a in (0, 90, 180, 270)
]
SLEEVE = (
    lathe([(0.015, -0.005), (0.015, 0)], colour=STEEL, sides=8),
    *tube([(0.0105, 0.015, 0), (0.0105, 0.015, 0.062)], colour=STEEL, sides=8),
)
ROTOR = ObjectModel(
    (
        lathe([(0.11, 0), (0.11, 0.015)], colour=WHITE),
        lathe([(0.065, 0.015), (0.035, 0.068)], colour=CHARCOAL),
        *(part.moved(seat) for seat in SEATS for part in SLEEVE),
    ),
    fixed=True,
    friction=0.4,
    sites={f"seat {index}": tuple(seat[:3]) for index, seat in enumerate(SEATS)},
)
RACK = ObjectModel(
    (
        box((0.1, 0.04, 0.006), (0, 0, 0.003), colour=GREEN),
        *(
            part
            for x in (-0.03, 0.03)
            for part in tube([(0.01, 0.014, 0.006), (0.01, 0.014, 0.05)], (x, 0, 0), GREEN, 8)
        ),
    ),
    fixed=True,
    friction=0.4,
)


def capped_tube(colour):
    body = lathe([(0.006, 0), (0.008, 0.008), (0.008, 0.08)], colour=WHITE, sides=12)
    return ObjectModel(
        (body, lathe([(0.0095, 0.08), (0.0095, 0.1)], colour=colour, sides=12)), sites={"tip": (0, 0, 0)}
    )


def success(state):
    tips = [state.site(name, "tip") for name in TUBES]
    seats = torch.stack([state.site("rotor", f"seat {index}") for index in range(len(SEATS))], 1)
    off_centre = state.seen_from("rotor", sum(tips) / 2)[:, :2].norm(dim=1)
    margins = {Length("tubes opposite each other"): 0.01 - off_centre}
    for name, tip in zip(TUBES, tips, strict=True):
        margins |= {Length(f"{name} seated"): 0.008 - (seats - tip[:, None]).norm(dim=2).amin(1)} | released(
            state, name
        )
    return margins


def shapes(draw):
    """The two tubes are alike, or they would not balance. The widest fits the narrowest sleeve."""
    width = draw("tube width")
    return dict.fromkeys(TUBES, (width, width, draw("tube length"))) | {"rotor": (draw("rotor"),) * 3}


def script(arm):
    for name, seat in ("sample", SEATS[0]), ("balance", pose.compose(SEATS[2], pose.make(rotation=(0, 0, np.pi)))):
        arm.pick(name, arm.at(name, pointing_down((0, 0, 0.09))), distance=0.08, lift=0.13)
        for height in 0.12, 0.075:
            arm.carry(arm.at("rotor", pose.compose(seat, pose.make((0, 0, height)))))
        arm.carry(arm.at("rotor", pose.compose(seat, pose.make((0, 0, 0.002)))), speed=0.08)
        arm.open(0)
        arm.back_off(0.08)


TASK = Task(
    name="Centrifuge",
    summary="Load two tubes from a rack into opposite, slanted sleeves of a centrifuge's rotor",
    cell=simulation_cell("B"),
    objects={"rotor": ROTOR, "rack": RACK, "sample": capped_tube(RED), "balance": capped_tube(BLUE)},
    placements={
        "rotor": Placement((-0.04, 0.06), (0.08, 0.2), (-45, 45), keep_out=0.13),
        "rack": Placement((-0.1, 0.1), (-0.26, -0.14), (-40, 40)),
        "sample": Placement((0.0295, 0.0305), (-0.0005, 0.0005), keep_out=0.01, relative_to="rack"),
        "balance": Placement((-0.0305, -0.0295), (-0.0005, 0.0005), keep_out=0.01, relative_to="rack"),
    },
    scale_ranges={"rotor": (0.95, 1.1), "tube width": (0.88, 1.05), "tube length": (0.97, 1.1)},
    shapes=shapes,
    success=success,
    script=script,
    horizon=800,
)
