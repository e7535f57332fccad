from math import radians

from cpgen_isaac.geometry import pose
from cpgen_isaac.geometry.model import ObjectModel
from cpgen_isaac.geometry.part import box
from cpgen_isaac.geometry.solids import frame, rod
from cpgen_isaac.task.predicates import hangs_on, inside
from cpgen_isaac.task.script import pointing_down
from cpgen_isaac.task.task import Placement, Task
from cpgen_tasks.cells import simulation_cell
from cpgen_tasks.objects.colours import BLUE, RED, STEEL, WHITE

HOOK = 0.12
HANGING = HOOK - 0.0045  # The height of the middle of a packet's hole.
DISPLAY = ObjectModel(
    (
        box((0.01, 0.16, 0.135), (0.005, 0, 0.0675), colour=WHITE),
        rod((0, 0, HOOK), (-0.105, 0, HOOK), 0.0025, STEEL),
        rod((-0.105, 0, HOOK), (-0.125, 0, HOOK + 0.01), 0.0025, STEEL),
    ),
    fixed=True,
    friction=0.5,
    sites={"bend": (-0.105, 0, HOOK), "tip": (-0.125, 0, HOOK + 0.01)},
)
# The origin is in the middle of the hole in the hanging tab.
TAB = [
    part.moved(pose.from_rpy((0, 0, 0), 0, radians(90), 0))
    for part in frame((0.024, 0.03), (0.014, 0.016), 0.004, colour=WHITE)
]
PACKET = ObjectModel((*TAB, box((0.02, 0.046, 0.06), (0, 0, -0.042), colour=BLUE)), density=600)
TOTE = ObjectModel(
    (box((0.14, 0.14, 0.004), (0, 0, 0.002), colour=RED), *frame((0.14, 0.14), (0.13, 0.13), 0.04, 0.024, RED)),
    fixed=True,
)


def success(state):
    return inside(state, "front", "tote") | hangs_on(state, "back", "display")


def shapes(draw):
    """The packets are of one product."""
    packet = draw("thickness"), draw("width"), 1.0
    return {"front": packet, "back": packet, "display": (draw("hook"), 1.0, 1.0), "tote": draw.each_axis("tote")}


def script(arm):
    sites = arm.models["display"].sites
    arm.move(arm.at("front", pointing_down((0, 0, 0.05))))
    arm.pick("front", arm.at("front", pointing_down((0, 0, -0.018))), distance=0.05, lift=0.004)
    for x, y, z in sites["bend"], sites["tip"], (sites["tip"][0] - 0.03, 0, HOOK + 0.015):
        arm.carry(arm.at("display", pose.make((x, y, z))), speed=0.06)
    arm.place(arm.at("tote", pose.make((0, 0, 0.078))), height=0.06)


TASK = Task(
    name="PegHook",
    summary="Pick an order: draw the front packet off a shop's upturned hook into a tote, leaving the one behind",
    cell=simulation_cell("B"),
    objects={"display": DISPLAY, "front": PACKET, "back": PACKET, "tote": TOTE},
    placements={
        "display": Placement((0.1, 0.18), (0.05, 0.17), (-25, 25)),
        "front": Placement((-0.09, -0.07), (0, 0), keep_out=0.0, z=HANGING, relative_to="display"),
        "back": Placement((-0.035, -0.025), (0, 0), keep_out=0.0, z=HANGING, relative_to="display"),
        "tote": Placement((-0.14, -0.02), (-0.23, -0.14), (-30, 30)),
    },
    scale_ranges={"thickness": (0.8, 1.25), "width": (0.85, 1.3), "hook": (0.95, 1.3), "tote": (0.95, 1.15)},
    shapes=shapes,
    success=success,
    script=script,
)
