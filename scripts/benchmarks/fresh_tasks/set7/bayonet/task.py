from math import radians

import torch

from cpgen_isaac.geometry import pose
from cpgen_isaac.geometry.model import ObjectModel
from cpgen_isaac.geometry.part import box
from cpgen_isaac.geometry.solids import lathe, rod, tube
from cpgen_isaac.task.margins import Angle
from cpgen_isaac.task.predicates import near, released, upright
from cpgen_isaac.task.script import pointing_down
from cpgen_isaac.task.task import Placement, Task
from cpgen_tasks.cells import simulation_cell
from cpgen_tasks.objects.colours import BRASS, CHARCOAL, STEEL, WHITE

FLOOR = 0.01
# The bulb's pins pass between the two lips, and a quarter turn takes them underneath.
SOCKET = ObjectModel(
    (
        lathe([(0.045, 0), (0.045, FLOOR)], colour=CHARCOAL),
        *tube([(0.026, 0.032, FLOOR), (0.026, 0.032, FLOOR + 0.018)], colour=BRASS),
        *(box((0.034, 0.011, 0.005), (0, y, FLOOR + 0.0155), colour=BRASS) for y in (-0.0215, 0.0215)),
    ),
    fixed=True,
    friction=0.4,
    sites={"contact": (0, 0, FLOOR)},
)
BULB = ObjectModel(
    (
        lathe([(0.014, 0), (0.014, 0.03)], colour=STEEL),
        rod((-0.023, 0, 0.006), (0.023, 0, 0.006), 0.003, colour=STEEL, sides=8),
        lathe([(0.013, 0.03), (0.023, 0.048), (0.023, 0.066), (0.012, 0.078)], colour=WHITE),
    ),
    density=600,
    friction=0.4,
    sites={"contact": (0, 0, 0), "pin": (0.023, 0, 0), "grip": (0, 0, 0.057)},
)


def success(state):
    pin, contact = (state.seen_from("socket", state.site("bulb", site)) for site in ("pin", "contact"))
    across = (pin - contact).abs()
    locked = {Angle("pins under the lips"): torch.atan2(across[:, 1], across[:, 0]) - radians(75)}
    seated = near(state, ("bulb", "contact"), ("socket", "contact"), 0.005) | upright(state, "bulb", 8)
    return locked | seated | released(state, "bulb")


def shapes(draw):
    """The bulb's cap fits the socket."""
    diameter = draw("diameter")
    return {"socket": (diameter, diameter, 1.0), "bulb": (diameter, diameter, draw("height"))}


def script(arm):
    arm.pick("bulb", arm.at("bulb", pointing_down(arm.models["bulb"].sites["grip"])), lift=0.06)
    arm.carry(arm.at("socket", pose.make((0, 0, FLOOR + 0.045))))
    for degrees in 0, -45, -90:
        arm.carry(arm.at("socket", pose.make((0, 0, FLOOR + 0.001), (0, 0, radians(degrees)))), speed=0.06)
    arm.open()
    arm.back_off(0.06)


TASK = Task(
    name="Bayonet",
    summary="Fit a bulb in a bayonet socket, and lock it with a quarter turn",
    cell=simulation_cell("B"),
    objects={"socket": SOCKET, "bulb": BULB},
    placements={
        "socket": Placement((-0.14, 0.12), (0.05, 0.21), (10, 90)),
        "bulb": Placement((-0.16, 0.12), (-0.22, -0.08), (-60, 60)),
    },
    scale_ranges={"diameter": (0.85, 1.25), "height": (0.85, 1.25)},
    shapes=shapes,
    success=success,
    script=script,
)
