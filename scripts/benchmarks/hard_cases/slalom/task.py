import numpy as np

from cpgen_isaac.geometry import pose
from cpgen_isaac.geometry.model import ObjectModel
from cpgen_isaac.geometry.solids import lathe
from cpgen_isaac.task.predicates import (
    near,
    rests_on,
)
from cpgen_isaac.task.script import pointing_down
from cpgen_isaac.task.task import ANY_YAW, Placement, Task
from cpgen_tasks.cells import simulation_cell
from cpgen_tasks.objects.colours import BLUE, GREEN, RED
from cpgen_tasks.objects.mark import mark

CONE = ObjectModel((lathe([(0.015, 0), (0.004, 0.04)], colour=RED),), fixed=True)
PAWN = ObjectModel((lathe([(0.014, 0), (0.014, 0.07)], colour=BLUE),))


def success(state):
    x, y, z = state.seen_from("cone", state.pose("pawn")[:, :3]).T
    low = (z < 0.03) & (x.hypot(y) < 0.09)
    done = state.ever("south", low & (y < -0.03))
    for side, there in ("east", x > 0.03), ("north", y > 0.03), ("west", x < -0.03):
        done = state.ever(side, done & low & there)
    return {"went round": done} | near(state, "pawn", "finish", 0.06) | rests_on(state, "pawn")


def script(arm):
    arm.pick("pawn", arm.at("pawn", pointing_down((0, 0, 0.058))), lift=0.01)
    for angle in np.radians(range(-90, 181, 30)):
        arm.carry(arm.at("cone", pose.make((0.06 * np.cos(angle), 0.06 * np.sin(angle), 0.01))))
    arm.place(arm.at("finish", pose.make((0, 0, 0.001))), height=0.01)


TASK = Task(
    name="Slalom",
    summary="Carry a pawn low round a cone, and stand it on a mark",
    cell=simulation_cell("B"),
    objects={"pawn": PAWN, "cone": CONE, "finish": mark((0.06, 0.06), GREEN)},
    placements={
        "pawn": Placement((-0.15, 0.05), (-0.3, -0.2), ANY_YAW),
        "cone": Placement((-0.03, 0.08), (-0.05, 0.05), (-20, 20)),
        "finish": Placement((-0.18, -0.1), (0.15, 0.28), z=0),
    },
    scale_ranges={"pawn": (0.85, 1.2), "cone": (0.8, 1.3)},
    shapes=lambda draw: {name: draw.upright(name) for name in ("pawn", "cone")},
    success=success,
    script=script,
)
