import numpy as np

from cpgen_isaac.geometry import pose
from cpgen_isaac.geometry.model import ObjectModel
from cpgen_isaac.geometry.part import box
from cpgen_isaac.task.predicates import near, rests_on, upright
from cpgen_isaac.task.script import pointing_down
from cpgen_isaac.task.task import Placement, Task
from cpgen_tasks.cells import simulation_cell
from cpgen_tasks.objects.colours import BLUE, GREEN, RED, WALNUT

SHELF = 0.008
BOOKS = "first", "second", "returned"
# There is room for three books between the ends, but not while the second stands apart from the first.
RACK = ObjectModel(
    (
        box((0.106, 0.09, SHELF), (0, 0, SHELF / 2), colour=WALNUT),
        *(box((0.008, 0.09, 0.04), (x, 0, SHELF + 0.02), colour=WALNUT) for x in (-0.049, 0.049)),
    ),
    fixed=True,
    friction=0.4,
    sites={"first": (-0.031, 0, SHELF), "second": (-0.003, 0, SHELF), "returned": (0.0275, 0, SHELF)},
)


def book(colour):
    parts = (box((0.026, 0.06, 0.09), (0, 0, 0.045), colour=colour),)
    return ObjectModel(parts, density=700, friction=0.4, sites={"base": (0, 0, 0), "grip": (0, 0, 0.075)})


def success(state):
    margins = {}
    for name in BOOKS:
        margins |= near(state, (name, "base"), ("rack", name), 0.012)
        margins |= upright(state, name, 6) | rests_on(state, name, "rack")
    return margins


def shapes(draw):
    """The books are volumes of one series, and three of them fill the rack."""
    thickness = draw("thickness")
    return {"rack": (thickness, 1.0, 1.0)} | dict.fromkeys(BOOKS, (thickness, draw("width"), draw("height")))


def script(arm):
    """The lying book is grasped at a slant, so that the hand is clear of the others once it is upright."""
    slots, grip = arm.models["rack"].sites, arm.models["second"].sites["grip"]
    arm.approach(arm.at("second", pointing_down(grip)))
    arm.close("second")
    arm.carry(arm.at("rack", pose.make(slots["second"])), speed=0.04)
    arm.open()
    arm.back_off(0.08)
    arm.pick("returned", arm.at("returned", pointing_down(np.add(grip, (0.005, 0, 0)), tilt=45)), 0.08, lift=0.17)
    arm.place(arm.at("rack", pose.make(np.add(slots["returned"], (0, 0, 0.001)))), height=0.11)


TASK = Task(
    name="ShelveBook",
    summary="Slide a book along a rack to make room, and stand a book from the table in the gap",
    cell=simulation_cell("B"),
    objects={"rack": RACK, "first": book(BLUE), "second": book(GREEN), "returned": book(RED)},
    placements={
        "rack": Placement((-0.12, 0.06), (0.06, 0.15), (65, 115)),
        "first": Placement((-0.031, -0.031), (-0.003, 0.003), keep_out=0, z=SHELF, relative_to="rack"),
        "second": Placement((0.012, 0.02), (-0.003, 0.003), keep_out=0, z=SHELF, relative_to="rack"),
        "returned": Placement((-0.12, 0.06), (-0.14, -0.08), (60, 120), lying=[(0, -90, 0)]),
    },
    scale_ranges={"thickness": (0.95, 1.3), "width": (0.85, 1.1), "height": (0.85, 1.15)},
    horizon=800,
    shapes=shapes,
    success=success,
    script=script,
)
