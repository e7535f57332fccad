from cpgen_isaac.geometry import pose
from cpgen_isaac.geometry.model import ObjectModel
from cpgen_isaac.geometry.part import box
from cpgen_isaac.geometry.solids import frame, lathe, tube
from cpgen_isaac.task.predicates import near, released, rests_on, upright
from cpgen_isaac.task.script import pointing_down
from cpgen_isaac.task.task import Placement, Task
from cpgen_tasks.cells import simulation_cell
from cpgen_tasks.objects.colours import BLUE, GREEN, OAK, RED

FOOT, RIM = 0.016, 0.06


def cup(colour):
    """A cup stands on the thick floor of the one below, so the two do not wedge."""
    floor = lathe([(0.02, 0), (0.0235, FOOT)], colour=colour, sides=12)
    wall = tube([(0.022, 0.0245, FOOT), (0.031, 0.0335, RIM)], colour=colour, sides=12)
    return ObjectModel(
        (floor, *wall), friction=0.7, sites={"base": (0, 0, 0), "floor": (0, 0, FOOT), "rim": (0, 0, RIM)}
    )


TRAY = ObjectModel(
    (box((0.12, 0.12, 0.004), (0, 0, 0.002), colour=OAK), *frame((0.12, 0.12), (0.11, 0.11), 0.01, 0.009, OAK)),
    fixed=True,
)


def success(state):
    margins = rests_on(state, "red", "tray") | upright(state, "red")
    for upper, lower in ("green", "red"), ("blue", "green"):
        margins |= near(state, (upper, "base"), (lower, "floor"), 0.008) | released(state, upper)
    return margins


def shapes(draw):
    """The cups are of one set."""
    width = draw("width")
    return dict.fromkeys(("red", "green", "blue"), (width, width, draw("height"))) | {"tray": draw.each_axis("tray")}


def script(arm):
    sites = arm.models["red"].sites
    rim, floor = sites["rim"][2], sites["floor"][2]
    for upper, lower in ("green", "red"), ("blue", "green"):
        arm.pick(upper, arm.at(upper, pointing_down((0, 0, rim - 0.002))), lift=0.095)
        arm.place(arm.at(lower, pose.make((0, 0, floor + 0.002))), height=0.065)
    arm.pick("red", arm.at("red", pointing_down((0, 0, rim))), lift=0.04)
    arm.place(arm.at("tray", pose.make((0, 0, 0.005))), height=0.035)


TASK = Task(
    name="NestCups",
    summary="Clear a table: nest three cups, and carry the stack to a tray",
    cell=simulation_cell("B"),
    objects={"red": cup(RED), "green": cup(GREEN), "blue": cup(BLUE), "tray": TRAY},
    placements={
        "red": Placement((-0.08, 0.08), (-0.03, 0.03)),
        "green": Placement((-0.15, -0.06), (-0.24, -0.16)),
        "blue": Placement((0.04, 0.13), (-0.24, -0.16)),
        "tray": Placement((-0.1, 0.1), (0.17, 0.24), (-30, 30)),
    },
    scale_ranges={"width": (0.8, 1.05), "height": (0.85, 1.05), "tray": (0.9, 1.2)},
    horizon=900,
    shapes=shapes,
    success=success,
    script=script,
)
