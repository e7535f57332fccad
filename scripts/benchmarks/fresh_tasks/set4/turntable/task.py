from math import radians

import numpy as np

from cpgen_isaac.geometry import pose
from cpgen_isaac.geometry.model import Link, ObjectModel
from cpgen_isaac.geometry.part import box
from cpgen_isaac.geometry.solids import lathe, rod
from cpgen_isaac.task.predicates import rests_on, upright
from cpgen_isaac.task.script import pointing_down
from cpgen_isaac.task.task import ANY_YAW, Placement, Task
from cpgen_tasks.cells import simulation_cell
from cpgen_tasks.objects.colours import GREEN, OAK, WALNUT, WHITE

PEG = (-0.06, 0.07)
DISC = Link(
    (lathe([(0.11, 0.012), (0.11, 0.02)], colour=OAK), rod((*PEG, 0.02), (*PEG, 0.085), 0.009, WALNUT)),
    "hinge",
    "z",
    (0, radians(170)),
    damping=0.02,
    dry_friction=0.03,
)
STAND = ObjectModel(
    (
        lathe([(0.05, 0), (0.05, 0.01)], colour=WHITE),
        box((0.01, 0.1, 0.085), (0.125, 0, 0.0425), colour=WHITE),
        box((0.1, 0.1, 0.005), (0.08, 0, 0.0875), colour=WHITE),
    ),
    fixed=True,
    links={"disc": DISC},
)
SPICE = ObjectModel((lathe([(0.017, 0), (0.017, 0.05)], colour=GREEN),), density=600)
BOARD = ObjectModel((box((0.1, 0.1, 0.01), (0, 0, 0.005), colour=WALNUT),), fixed=True)


def success(state):
    return rests_on(state, "spice", "board") | upright(state, "spice")


def script(arm):
    turns = DISC.pose_at(np.radians(np.arange(0, 111, 10)))
    grips = arm.at("stand", pose.compose(turns, pointing_down((*PEG, 0.075), yaw=-55)))
    arm.approach(grips[0])
    arm.close()
    for grip in grips[1:]:
        arm.move(grip, speed=0.2)
    arm.open()
    arm.back_off(0.07)
    arm.pick("spice", arm.at("spice", pointing_down((0, 0, 0.04), yaw=-20)), distance=0.09, lift=0.1)
    arm.carry(arm.at("board", pose.make((0, 0, 0.12))))
    arm.place(arm.at("board", pose.make((0, 0, 0.011))))


TASK = Task(
    name="Turntable",
    summary="Spin a turntable to bring a spice jar out from under a shelf, and stand the jar on a board",
    cell=simulation_cell("B"),
    objects={"stand": STAND, "spice": SPICE, "board": BOARD},
    placements={
        "stand": Placement((-0.04, 0.1), (-0.18, -0.05), (-35, 35)),
        "spice": Placement((0.065, 0.08), (-0.015, 0.015), z=0.0205, relative_to="stand"),
        "board": Placement((-0.12, 0.1), (0.18, 0.28), ANY_YAW, source=(0, 0.23, 60)),
    },
    scale_ranges={"stand": (0.95, 1.2), "spice": (0.85, 1.1)},
    shapes=lambda draw: {"stand": draw.upright("stand"), "spice": draw.upright("spice")},
    success=success,
    script=script,
)
