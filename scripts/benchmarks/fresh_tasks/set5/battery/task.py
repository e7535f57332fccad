from math import radians

from cpgen_isaac.geometry import pose
from cpgen_isaac.geometry.model import ObjectModel
from cpgen_isaac.geometry.part import box
from cpgen_isaac.task.predicates import near, released, upright
from cpgen_isaac.task.script import pointing_down
from cpgen_isaac.task.task import Placement, Task
from cpgen_tasks.cells import simulation_cell
from cpgen_tasks.objects.colours import BRASS, CHARCOAL, GREEN, STEEL

FLOOR = 0.01
# The origin is on the lower edge of the end with the contacts.
BATTERY = ObjectModel(
    (
        box((0.056, 0.04, 0.012), (-0.032, 0, 0.006), colour=GREEN),
        box((0.004, 0.04, 0.012), (-0.002, 0, 0.006), colour=BRASS),
    ),
    density=1800,
    sites={"nose": (0, 0, 0), "tail": (-0.06, 0, 0)},
)
# The bay is 64 by 43 mm. A lip covers its front 10 mm, and its sides are cut away for fingers.
DEVICE = ObjectModel(
    (
        box((0.13, 0.07, FLOOR), (-0.015, 0, FLOOR / 2), colour=CHARCOAL),
        box((0.05, 0.07, 0.017), (0.025, 0, FLOOR + 0.0085), colour=CHARCOAL),
        box((0.06, 0.07, 0.003), (0.02, 0, FLOOR + 0.0185), colour=STEEL),
        box((0.016, 0.07, 0.007), (-0.072, 0, FLOOR + 0.0035), colour=CHARCOAL),
        *(
            box((0.012, 0.0135, 0.007), (x, y, FLOOR + 0.0035), colour=CHARCOAL)
            for x in (-0.058, -0.006)
            for y in (-0.02825, 0.02825)
        ),
    ),
    fixed=True,
    friction=0.4,
    sites={"front": (-0.002, 0, FLOOR), "back": (-0.062, 0, FLOOR)},
)


def success(state):
    seated = near(state, ("battery", "nose"), ("device", "front"), 0.004) | near(
        state, ("battery", "tail"), ("device", "back"), 0.004
    )
    return seated | upright(state, "battery", degrees=2) | released(state, "battery")


def shapes(draw):
    """A bay is made for its battery."""
    return dict.fromkeys(("battery", "device"), (draw("length"), draw("width"), draw("thickness")))


def script(arm):
    arm.pick("battery", arm.at("battery", pointing_down((-0.034, 0, 0.0125))), lift=0.07)
    path = (-0.02, 0.06, 15), (-0.02, 0.002, 15), (-0.0045, 0.001, 15), (-0.003, 0.001, 7), (-0.002, 0.0005, 0)
    for index, (x, z, pitch) in enumerate(path):
        arm.carry(
            arm.at("device", pose.from_rpy((x, 0, FLOOR + z), 0, radians(pitch), 0)), speed=0.04 if index > 1 else 0.12
        )
    arm.open()
    arm.back_off(0.06)


TASK = Task(
    name="Battery",
    summary="Tuck a battery's contacts under the lip of its bay at a slant, and swing its tail down flat",
    cell=simulation_cell("B"),
    objects={"battery": BATTERY, "device": DEVICE},
    placements={
        "battery": Placement((-0.08, 0.12), (-0.26, -0.1), (-60, 60)),
        "device": Placement((-0.04, 0.12), (0.05, 0.2), (-45, 45)),
    },
    scale_ranges={"length": (0.95, 1.3), "width": (0.85, 1.3), "thickness": (0.95, 1.2)},
    shapes=shapes,
    success=success,
    script=script,
)
