import numpy as np

from cpgen_isaac.geometry.model import ObjectModel
from cpgen_isaac.geometry.part import box
from cpgen_isaac.geometry.solids import tube
from cpgen_isaac.task.predicates import near, rests_on, upright
from cpgen_isaac.task.script import pointing_down
from cpgen_isaac.task.task import ANY_YAW, Placement, Task
from cpgen_tasks.cells import simulation_cell
from cpgen_tasks.objects.colours import BLUE, STEEL

SHOULDER = 0.008
# The ring is wider than the hand opens, and the housing leaves no room for a finger outside it.
RING = ObjectModel(
    tuple(tube([(0.03, 0.047, 0), (0.03, 0.047, 0.02)], colour=STEEL)),
    density=2700,
    friction=0.4,
    sites={"base": (0, 0, 0), "grip": (0, 0, 0.014)},
)
HOUSING = ObjectModel(
    (
        box((0.13, 0.13, SHOULDER), (0, 0, SHOULDER / 2), colour=BLUE),
        *tube([(0.05, 0.06, SHOULDER), (0.05, 0.06, SHOULDER + 0.022)], colour=BLUE),
    ),
    fixed=True,
    friction=0.4,
    sites={"seat": (0, 0, SHOULDER)},
)


def success(state):
    seated = near(state, ("ring", "base"), ("housing", "seat"), 0.006) | upright(state, "ring", 3)
    return seated | rests_on(state, "ring", "housing")


def shapes(draw):
    """The housing is bored for the ring."""
    diameter = draw("diameter")
    return dict.fromkeys(("ring", "housing"), (diameter, diameter, draw("height")))


def script(arm):
    """Hold the ring from inside, by opening the fingers in its bore."""
    grip = np.array(arm.models["ring"].sites["grip"])
    seated = grip + arm.models["housing"].sites["seat"] + (0, 0, 0.001)
    arm.close()
    arm.approach(arm.at("ring", pointing_down(grip)))
    arm.open()
    arm.wait(0.3)
    arm.shift((0, 0, 0.07))
    arm.move(arm.at("housing", pointing_down(seated + (0, 0, 0.05))))
    arm.move(arm.at("housing", pointing_down(seated)), speed=0.06)
    arm.close()
    arm.back_off(0.07)


TASK = Task(
    name="Bearing",
    summary="Lift a wide bearing ring by its bore, and seat it in a housing",
    cell=simulation_cell("B"),
    objects={"ring": RING, "housing": HOUSING},
    placements={
        "ring": Placement((-0.16, 0.12), (-0.22, -0.07), ANY_YAW, source=(-0.04, -0.14, 0)),
        "housing": Placement((-0.12, 0.12), (0.08, 0.21), (-45, 45)),
    },
    scale_ranges={"diameter": (0.9, 1.2), "height": (0.9, 1.3)},
    shapes=shapes,
    success=success,
    script=script,
)
