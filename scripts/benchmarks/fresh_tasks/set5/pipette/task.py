import numpy as np

from cpgen_isaac.geometry import pose
from cpgen_isaac.geometry.model import ObjectModel
from cpgen_isaac.geometry.part import box
from cpgen_isaac.geometry.solids import lathe, tube
from cpgen_isaac.task.predicates import held_for, inside, near, upright
from cpgen_isaac.task.script import pointing_down
from cpgen_isaac.task.task import Placement, Task
from cpgen_tasks.cells import simulation_cell
from cpgen_tasks.objects.colours import BLUE, CHARCOAL, RED, STEEL, WHITE

WELLS = {
    "A1": (-0.013, -0.026),
    "A2": (-0.013, 0),
    "A3": (-0.013, 0.026),
    "B1": (0.013, -0.026),
    "B2": (0.013, 0),
    "B3": (0.013, 0.026),
}
DOSED = ("A1", "A2", "A3")
# An electronic pipette, with its origin at the tip. It draws and dispenses when the tip is held in place.
PIPETTE = ObjectModel(
    (
        lathe([(0.0015, 0), (0.004, 0.055)], colour=WHITE, sides=8),
        lathe([(0.005, 0.055), (0.009, 0.065), (0.009, 0.095)], colour=STEEL, sides=12),
        box((0.028, 0.028, 0.04), (0, 0, 0.115), colour=BLUE),
    ),
    density=800,
    sites={"tip": (0, 0, 0)},
)
STAND = ObjectModel(
    (
        lathe([(0.03, 0), (0.03, 0.005)], colour=CHARCOAL),
        *tube([(0.0115, 0.018, 0.005), (0.0115, 0.018, 0.105)], colour=CHARCOAL, sides=8),
    ),
    fixed=True,
)
VIAL = ObjectModel(
    (
        lathe([(0.016, 0), (0.016, 0.005)], colour=RED, sides=12),
        *tube([(0.012, 0.016, 0.005), (0.012, 0.016, 0.045)], colour=RED, sides=12),
    ),
    density=2400,
    sites={"liquid": (0, 0, 0.016)},
)
PLATE = ObjectModel(
    (
        box((0.06, 0.088, 0.004), (0, 0, 0.002), colour=WHITE),
        *(
            part
            for at in WELLS.values()
            for part in tube([(0.009, 0.012, 0.004), (0.009, 0.012, 0.022)], (*at, 0), WHITE, 8)
        ),
    ),
    sites={name: (*at, 0.012) for name, at in WELLS.items()},
)


def success(state):
    tip = ("pipette", "tip")
    drawn = held_for(state, "reagent drawn", near(state, tip, ("vial", "liquid"), 0.009), 0.5)
    margins = dict(drawn)
    for well in DOSED:
        margins |= held_for(state, f"{well} dosed", drawn | near(state, tip, ("plate", well), 0.006), 0.3)
    clean = {"tip never touched the plate": ~state.ever("touched", state.touching("pipette", "plate"))}
    return margins | clean | upright(state, "vial") | inside(state, "pipette", "stand") | upright(state, "pipette")


def script(arm):
    arm.pick("pipette", arm.at("pipette", pointing_down((0, 0, 0.122))), lift=0.11)
    for name, site, clear, seconds in ("vial", "liquid", 0.1, 0.8), *(("plate", well, 0.03, 0.5) for well in DOSED):
        at = np.array(arm.models[name].sites[site])
        if site == DOSED[0]:
            arm.carry(arm.at(name, pose.make(at + (0, 0, 0.1))))
        arm.carry(arm.at(name, pose.make(at + (0, 0, clear))))
        arm.carry(arm.at(name, pose.make(at)), speed=0.08)
        arm.wait(seconds)
        arm.shift((0, 0, clear))
    arm.shift((0, 0, 0.08))
    arm.place(arm.at("stand", pose.make((0, 0, 0.011))), height=0.11)


TASK = Task(
    name="Pipette",
    summary="Draw reagent from a vial, dose a row of three wells without touching the plate, and rack the pipette",
    cell=simulation_cell("B"),
    objects={"stand": STAND, "pipette": PIPETTE, "vial": VIAL, "plate": PLATE},
    placements={
        "stand": Placement((-0.08, 0.1), (-0.28, -0.2), (-30, 30)),
        "pipette": Placement((-0.0005, 0.0005), (-0.0005, 0.0005), z=0.0102, relative_to="stand"),
        "vial": Placement((-0.1, 0.12), (-0.08, 0.0)),
        "plate": Placement((-0.1, 0.1), (0.1, 0.24), (-35, 35)),
    },
    scale_ranges={"vial": (0.85, 1.2), "plate": (0.9, 1.3)},
    shapes=lambda draw: {"vial": draw.upright("vial"), "plate": draw.upright("plate")},
    success=success,
    script=script,
    horizon=900,
)
