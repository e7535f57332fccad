from math import radians

from cpgen_isaac.geometry.model import ObjectModel
from cpgen_isaac.geometry.part import box
from cpgen_isaac.task.margins import Angle
from cpgen_isaac.task.predicates import (
    rests_on,
)
from cpgen_isaac.task.script import pointing_down
from cpgen_isaac.task.task import Placement, Task
from cpgen_tasks.cells import simulation_cell
from cpgen_tasks.objects.colours import OAK, STEEL

CRATE = ObjectModel(
    (box((0.16, 0.09, 0.03), (0, 0, 0.015), colour=OAK),), density=300, friction=0.5, sites={"end": (0.08, 0, 0.015)}
)
LINE = ObjectModel((box((0.2, 0.01, 0.01), (0, 0, 0.005), colour=STEEL),), fixed=True)


def success(state):
    x, y, _ = (
        state.seen_from("rail", state.site("crate", "end")) - state.seen_from("rail", state.pose("crate")[:, :3])
    ).T
    return {Angle("crate turned"): y.atan2(x) - radians(25)} | rests_on(state, "crate")


def script(arm):
    arm.close()
    start, end = (arm.at("crate", pointing_down((0.062, y, 0.015))) for y in (-0.075, 0.035))
    arm.approach(start)
    arm.move(end, speed=0.08)
    arm.back_off(0.07)


TASK = Task(
    name="Spin",
    summary="Turn a crate that is too wide to grasp, by pushing near its corner",
    cell=simulation_cell("B", friction=0.5),
    objects={"crate": CRATE, "rail": LINE},
    placements={
        "rail": Placement((-0.08, 0.05), (-0.25, -0.1), (-30, 30)),
        "crate": Placement((-0.04, 0.04), (0.15, 0.25), (-5, 5), relative_to="rail"),
    },
    scale_ranges={"crate": (0.9, 1.15)},
    success=success,
    script=script,
)
