from cpgen_isaac.geometry import pose
from cpgen_isaac.geometry.model import ObjectModel
from cpgen_isaac.geometry.part import box
from cpgen_isaac.task.predicates import near, rests_on
from cpgen_isaac.task.script import pointing_down
from cpgen_isaac.task.task import Placement, Task
from cpgen_tasks.cells import simulation_cell
from cpgen_tasks.objects.colours import OAK, STEEL

JIG = ObjectModel(
    (
        box((0.012, 0.22, 0.015), (0.006, -0.098, 0.0075), colour=STEEL),
        box((0.2, 0.012, 0.015), (-0.1, 0.006, 0.0075), colour=STEEL),
    ),
    fixed=True,
    friction=0.2,
    sites={"corner": (0, 0, 0)},
)
PANEL = ObjectModel(
    (box((0.11, 0.1, 0.02), (0, 0, 0.01), colour=OAK),), density=600, friction=0.3, sites={"corner": (0.055, 0.05, 0)}
)


def success(state):
    return near(state, ("panel", "corner"), ("jig", "corner"), 0.005) | rests_on(state, "panel")


def script(arm):
    """One push brings the panel to the far fence, and another slides it along that fence."""
    arm.close()
    arm.approach(arm.at("panel", pointing_down((-0.085, 0, 0.014))))
    y = pose.relative(arm.at("jig", pose.IDENTITY), arm.tool)[1]
    arm.move(arm.at("jig", pointing_down((-0.117, y, 0.014))), speed=0.06)
    arm.shift((-0.015, 0, 0))
    arm.back_off(0.06)
    arm.approach(arm.at("panel", pointing_down((0, -0.08, 0.014), yaw=90)))
    arm.move(arm.at("jig", pointing_down((-0.055, -0.107, 0.014), yaw=90)), speed=0.06)
    arm.shift((0, -0.015, 0))
    arm.back_off(0.06)


TASK = Task(
    name="Corner",
    summary="Square a panel into the corner of a jig, with a push against each fence",
    cell=simulation_cell("B", friction=0.3),
    objects={"jig": JIG, "panel": PANEL},
    placements={
        "jig": Placement((0.08, 0.18), (0.0, 0.16), (-30, 30)),
        "panel": Placement((-0.13, -0.09), (-0.13, -0.09), (-12, 12), relative_to="jig"),
    },
    scale_ranges={"panel": (0.85, 1.15)},
    success=success,
    script=script,
)
