import numpy as np

from cpgen_isaac.geometry import pose
from cpgen_isaac.geometry.model import ObjectModel
from cpgen_isaac.geometry.part import box
from cpgen_isaac.geometry.solids import frame, rod
from cpgen_isaac.task.predicates import inside, rests_on
from cpgen_isaac.task.script import pointing_down
from cpgen_isaac.task.task import Placement, Task
from cpgen_tasks.cells import simulation_cell
from cpgen_tasks.objects.colours import BRASS, CHARCOAL, GREEN, OAK, RED, STEEL

FLOOR, BORE = 0.03, 0.026
# A square duct along x, too narrow for the fingers, on a plinth.
DUCT = ObjectModel(
    (
        box((0.07, 0.05, FLOOR), (0, 0, FLOOR / 2), colour=CHARCOAL),
        *(box((0.07, 0.004, BORE), (0, y, FLOOR + BORE / 2), colour=STEEL) for y in (-0.015, 0.015)),
        box((0.07, 0.034, 0.004), (0, 0, FLOOR + BORE + 0.002), colour=STEEL),
    ),
    fixed=True,
    friction=0.4,
    sites={"inlet": (-0.035, 0, FLOOR + 0.011), "outlet": (0.035, 0, FLOOR + 0.011)},
)
SLUG = ObjectModel((box((0.02, 0.02, 0.02), (0, 0, 0.01), colour=RED),), density=2700, friction=0.4)
ROD = ObjectModel(
    (box((0.05, 0.026, 0.03), (0, 0, 0.015), colour=OAK), rod((0.025, 0, 0.015), (0.125, 0, 0.015), 0.004, BRASS)),
    sites={"tip": (0.125, 0, 0.015), "grip": (0, 0, 0.018)},
)
TRAY = ObjectModel(
    (box((0.09, 0.09, 0.004), (0, 0, 0.002), colour=GREEN), *frame((0.09, 0.09), (0.084, 0.084), 0.016, 0.012, GREEN)),
    fixed=True,
)


def success(state):
    return inside(state, "slug", "tray") | rests_on(state, "rod")


def shapes(draw):
    """The slug fits the duct, and the rod reaches through it."""
    length, slug = draw("duct"), draw("slug")
    return {
        "duct": (length, draw("bore"), 1.0),
        "tray": (length, draw("tray"), 1.0),
        "slug": (slug, slug, slug),
        "rod": (draw("rod", at_least=length * 0.9), 1.0, 1.0),
    }


def script(arm):
    sites = arm.models["rod"].sites
    inlet, outlet = (np.subtract(arm.models["duct"].sites[end], sites["tip"]) for end in ("inlet", "outlet"))
    before = inlet - (0.015, 0, 0)
    home = arm.at("rod", pose.make((0, 0, 0.001)))
    arm.pick("rod", arm.at("rod", pointing_down(sites["grip"])), lift=0.08)
    arm.carry(arm.at("duct", pose.make(before + (0, 0, 0.05))))
    for position in before, outlet + (0.005, 0, 0), before:
        arm.carry(arm.at("duct", pose.make(position)), speed=0.07)
    arm.shift((0, 0, 0.05))
    arm.place(home, height=0.07)


TASK = Task(
    name="Ramrod",
    summary="Clear a blocked duct: push the slug through it into a tray with a rod, and put the rod down",
    cell=simulation_cell("B"),
    objects={"duct": DUCT, "slug": SLUG, "tray": TRAY, "rod": ROD},
    placements={
        "duct": Placement((0.04, 0.13), (0.06, 0.15), (-25, 25)),
        "slug": Placement((-0.012, 0.012), (0, 0), keep_out=0, z=FLOOR, relative_to="duct"),
        "tray": Placement((0.081, 0.083), (-0.01, 0.01), keep_out=0, z=0.0, relative_to="duct"),
        "rod": Placement((-0.15, 0.03), (-0.22, -0.14), (-35, 35), keep_out=0.07),
    },
    scale_ranges={
        "duct": (0.85, 1.2),
        "bore": (0.95, 1.25),
        "slug": (0.8, 1.1),
        "tray": (0.9, 1.2),
        "rod": (0.9, 1.15),
    },
    horizon=800,
    shapes=shapes,
    success=success,
    script=script,
)
