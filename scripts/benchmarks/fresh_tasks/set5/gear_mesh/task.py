from math import radians

import numpy as np

from cpgen_isaac.geometry import pose
from cpgen_isaac.geometry.model import Link, ObjectModel
from cpgen_isaac.geometry.part import Part, box
from cpgen_isaac.geometry.solids import lathe, tube
from cpgen_isaac.task.margins import Angle
from cpgen_isaac.task.predicates import near, released
from cpgen_isaac.task.script import pointing_down
from cpgen_isaac.task.task import ANY_YAW, Placement, Task
from cpgen_tasks.cells import simulation_cell
from cpgen_tasks.objects.colours import BLUE, BRASS, CHARCOAL, STEEL

SPACING = 0.058  # Between the two shafts, which leaves 2 mm between a tooth's tip and the other gear's root.
DECK = 0.01


def teeth(at, phase, colour):
    """Twelve teeth about a vertical axis through `at`, the first `phase` degrees from x."""
    outline = [(0.023, -0.0036), (0.023, 0.0036), (0.032, -0.0015), (0.032, 0.0015)]
    tooth = Part(np.array([(x, y, z) for x, y in outline for z in (0, 0.01)]), colour, friction=0.2)
    return [tooth.moved(pose.make(at, (0, 0, radians(phase + angle)))) for angle in range(0, 360, 30)]


GEAR = ObjectModel(
    (
        *tube([(0.006, 0.024, 0), (0.006, 0.024, 0.01)], colour=BRASS, sides=12),
        *tube([(0.006, 0.014, 0.01), (0.006, 0.014, 0.04)], colour=BRASS, sides=12),
        *teeth((0, 0, 0), 0, BRASS),
    ),
    density=1400,
    sites={"bore": (0, 0, 0)},
)
AXLE = (SPACING, 0, DECK + 0.001)
OUTPUT = Link(
    (lathe([(0.024, 0), (0.024, 0.01)], AXLE, BLUE), *teeth(AXLE, 15, BLUE)),
    "hinge",
    "z",
    (-3.0, 3.0),
    pivot=AXLE,
    damping=0.002,
    dry_friction=0.002,
)
GEARBOX = ObjectModel(
    (
        box((0.14, 0.08, DECK), (SPACING / 2, 0, DECK / 2), colour=CHARCOAL),
        lathe([(0.005, DECK), (0.005, 0.036), (0.003, 0.04)], colour=STEEL),
    ),
    fixed=True,
    friction=0.3,
    links={"output": OUTPUT},
    sites={"seat": (0, 0, DECK)},
)


def success(state):
    by_hand = state.ever("by hand", ~state.released("gearbox.output"))
    driven = {
        Angle("output driven"): state.joint("gearbox.output").abs() - radians(35),
        "output never touched by a finger": ~by_hand,
    }
    return driven | near(state, ("gear", "bore"), ("gearbox", "seat"), 0.003) | released(state, "gear")


def shapes(draw):
    """Both gears keep the same pitch."""
    pitch = draw("pitch")
    return {name: (pitch, pitch, draw("height")) for name in ("gear", "gearbox")}


def script(arm):
    arm.pick("gear", arm.at("gear", pointing_down((0, 0, 0.031))), lift=0.08)
    for height, speed in (0.08, 0.15), (0.05, 0.1), (DECK + 0.001, 0.05):
        arm.carry(arm.at("gearbox", pose.make((0, 0, height))), speed=speed)
    for angle in 20, 40, 60:
        arm.carry(arm.at("gearbox", pose.make((0, 0, DECK + 0.001), (0, 0, radians(angle)))), speed=0.05)
    arm.open()
    arm.back_off(0.06)


TASK = Task(
    name="GearMesh",
    summary="Slide a gear down its shaft into mesh with another, and turn it to show that it drives that one",
    cell=simulation_cell("B"),
    objects={"gear": GEAR, "gearbox": GEARBOX},
    placements={
        "gear": Placement((-0.12, 0.1), (-0.26, -0.1), ANY_YAW),
        "gearbox": Placement((-0.08, 0.1), (0.04, 0.2), (-50, 50)),
    },
    scale_ranges={"pitch": (0.9, 1.3), "height": (0.9, 1.2)},
    shapes=shapes,
    success=success,
    script=script,
)
