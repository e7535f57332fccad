from math import radians

from cpgen_isaac.geometry import pose
from cpgen_isaac.geometry.model import Link, ObjectModel
from cpgen_isaac.geometry.part import box
from cpgen_isaac.geometry.solids import lathe, tube
from cpgen_isaac.task.margins import Angle
from cpgen_isaac.task.predicates import rests_on
from cpgen_isaac.task.script import pointing_down
from cpgen_isaac.task.task import Placement, Task
from cpgen_tasks.cells import simulation_cell
from cpgen_tasks.objects.colours import BRASS, CHARCOAL, RED, STEEL

SEAT = 0.024  # The height of the ring while it turns the nut.
START, STROKE, SLACK = 30, 60, 8  # Degrees. The ring turns by the slack before it meets the nut's corners.
HEXAGON = lathe([(0.02, 0.021), (0.02, 0.035), (0.017, 0.038)], colour=BRASS, sides=6)
NUT = Link(
    (HEXAGON.moved(pose.from_rpy((0, 0, 0), 0, 0, radians(START))),),
    "hinge",
    "z",
    (radians(-150), radians(10)),
    damping=0.01,
    dry_friction=0.03,
)
FLANGE = ObjectModel(
    (lathe([(0.045, 0), (0.045, 0.02)], colour=CHARCOAL),), fixed=True, friction=0.4, links={"nut": NUT}
)
SPANNER = ObjectModel(
    (
        *tube([(0.0185, 0.029, 0), (0.0185, 0.029, 0.01)], colour=STEEL, sides=6),
        box((0.032, 0.016, 0.008), (-0.039, 0, 0.004), colour=STEEL),
        box((0.06, 0.02, 0.02), (-0.085, 0, 0.01), colour=RED),
    ),
    density=2000,
    sites={"grip": (-0.075, 0, 0.012)},
)


def success(state):
    return {Angle("nut tightened"): -state.joint("flange.nut") - radians(105)} | rests_on(state, "spanner")


def shapes(draw):
    """The spanner is of the nut's size."""
    size = draw("size")
    return {"flange": (size, size, 1.0), "spanner": (size, size, draw("thickness"))}


def script(arm):
    def ring(z, yaw):
        arm.carry(arm.at("flange", pose.from_rpy((0, 0, z), 0, 0, radians(yaw))), speed=0.1)

    rest = arm.at("spanner", pose.make((0, 0, 0.001)))
    arm.pick("spanner", arm.at("spanner", pointing_down(arm.models["spanner"].sites["grip"])), lift=0.06)
    for _ in range(2):
        ring(0.055, START)
        for turned in (0, 12, 24, 36, 48, STROKE, STROKE + SLACK, STROKE):
            ring(SEAT, START - turned)
        ring(0.055, START - STROKE)
    arm.place(rest, height=0.055)


TASK = Task(
    name="Spanner",
    summary="Tighten a nut with two strokes of a ring spanner, lifting it off between them, and lay it down",
    cell=simulation_cell("B"),
    objects={"flange": FLANGE, "spanner": SPANNER},
    placements={
        "flange": Placement((0.0, 0.13), (0.05, 0.17), (-25, 25), source=(0.08, 0.09, 10)),
        "spanner": Placement((-0.03, 0.13), (-0.21, -0.12), (-40, 40)),
    },
    scale_ranges={"size": (0.85, 1.25), "thickness": (0.9, 1.25)},
    horizon=900,
    shapes=shapes,
    success=success,
    script=script,
)
