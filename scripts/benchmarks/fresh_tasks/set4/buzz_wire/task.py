from math import radians

from cpgen_isaac.geometry import pose
from cpgen_isaac.geometry.model import ObjectModel
from cpgen_isaac.geometry.part import box
from cpgen_isaac.geometry.solids import rod
from cpgen_isaac.task.predicates import near
from cpgen_isaac.task.script import pointing_down
from cpgen_isaac.task.task import Placement, Task
from cpgen_tasks.cells import simulation_cell
from cpgen_tasks.objects.colours import BRASS, RED, STEEL, WALNUT

BENDS = [(-0.09, 0, 0.08), (-0.03, 0, 0.08), (0.02, 0.04, 0.08), (0.07, 0.04, 0.11), (0.13, 0.04, 0.11)]
WIRE = ObjectModel(
    (
        *(rod(a, b, 0.002, BRASS, sides=6) for a, b in zip(BENDS, BENDS[1:], strict=False)),
        rod((0.13, 0.04, 0), (0.13, 0.04, 0.113), 0.005, WALNUT),
    ),
    fixed=True,
    sites={"finish": (0.1, 0.04, 0.11)},
)
WAND = ObjectModel(
    (
        *(box((0.006, 0.004, 0.04), (0, y, 0.024), colour=STEEL) for y in (-0.02, 0.02)),
        box((0.016, 0.044, 0.004), (0, 0, 0.002), colour=STEEL),
        box((0.006, 0.044, 0.004), (0, 0, 0.046), colour=STEEL),
        box((0.012, 0.014, 0.05), (0, 0, 0.073), colour=RED),
    ),
    sites={"loop": (0, 0, 0.024)},
)


def success(state):
    buzzed = state.ever("buzzed", state.touching("wand", "wire"))
    at_finish = near(state, ("wand", "loop"), ("wire", "finish"), 0.012)
    return {"wire never touched": ~buzzed, "wand held": state.grasped("wand")} | at_finish


def script(arm):
    arm.pick("wand", arm.at("wand", pointing_down((0, 0, 0.085))), lift=0.06)
    way = [(-0.13, 0, 0.08), *BENDS[1:-1], (0.1, 0.04, 0.11)]
    for (x, y, z), yaw in zip(way, (0, 20, 20, 0, 0), strict=True):
        arm.carry(arm.at("wire", pose.make((x, y, z - 0.024), (0, 0, radians(yaw)))), speed=0.08)


TASK = Task(
    name="BuzzWire",
    summary="Guide a loop along a bent wire to its far end, without touching the wire",
    cell=simulation_cell("B"),
    objects={"wand": WAND, "wire": WIRE},
    placements={
        "wand": Placement((-0.18, -0.05), (-0.28, -0.16), (-60, 60)),
        "wire": Placement((-0.04, 0.04), (0.0, 0.16), (-30, 60), source=(0, 0.05, 0)),
    },
    scale_ranges={"wire": (0.8, 1.25), "wand": (0.9, 1.15)},
    success=success,
    script=script,
)
