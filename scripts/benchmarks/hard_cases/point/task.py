from math import radians

from cpgen_isaac.geometry import pose
from cpgen_isaac.geometry.model import ObjectModel
from cpgen_isaac.geometry.part import box
from cpgen_isaac.geometry.solids import lathe
from cpgen_isaac.task.margins import Angle
from cpgen_isaac.task.predicates import (
    rests_on,
)
from cpgen_isaac.task.script import pointing_down
from cpgen_isaac.task.task import ANY_YAW, Placement, Task
from cpgen_tasks.cells import simulation_cell
from cpgen_tasks.objects.colours import BLUE, RED

ARROW = ObjectModel((box((0.07, 0.03, 0.03), (0, 0, 0.015), colour=RED),), sites={"tip": (0.035, 0, 0.015)})
POST = ObjectModel((lathe([(0.01, 0), (0.01, 0.03)], colour=BLUE),), fixed=True, sites={"top": (0, 0, 0.03)})


def success(state):
    x, y, _ = state.seen_from("arrow", state.site("post", "top")).T
    return {Angle("points at the post"): radians(12) - y.atan2(x).abs()} | rests_on(state, "arrow")


def script(arm):
    arm.pick("arrow", arm.at("arrow", pointing_down((0, 0, 0.018))), lift=0.02)
    arm.carry(arm.at("arrow", pose.make(rotation=(0, 0, radians(90)))))
    arm.shift((0, 0, -0.019))
    arm.open()
    arm.back_off(0.06)


TASK = Task(
    name="Point",
    summary="Turn an arrow so that it points at a post",
    cell=simulation_cell("B"),
    objects={"arrow": ARROW, "post": POST},
    placements={
        "arrow": Placement((-0.1, 0.05), (-0.15, -0.05), (-45, 45)),
        "post": Placement((-0.1, 0.05), (0.1, 0.2), ANY_YAW),
    },
    scale_ranges={"arrow": (0.85, 1.2)},
    success=success,
    script=script,
)
