import numpy as np

from cpgen_isaac.geometry import pose
from cpgen_isaac.geometry.model import ObjectModel
from cpgen_isaac.geometry.part import box
from cpgen_isaac.geometry.solids import lathe
from cpgen_isaac.task.margins import Length
from cpgen_isaac.task.predicates import rests_on
from cpgen_isaac.task.script import pointing_down
from cpgen_isaac.task.task import ANY_YAW, Placement, Task
from cpgen_tasks.cells import simulation_cell
from cpgen_tasks.objects.colours import GREEN, RED, STEEL
from cpgen_tasks.objects.mark import mark

WALL = ObjectModel((box((0.16, 0.015, 0.04), (0, 0, 0.02), colour=STEEL),), fixed=True)
TUB = ObjectModel((lathe([(0.045, 0), (0.045, 0.03)], colour=RED, sides=32),), density=400, friction=0.4)


def success(state):
    x, y, _ = state.seen_from("spot", state.pose("tub")[:, :3]).T
    return {Length("tub on the spot"): 0.025 - x.hypot(y)} | rests_on(state, "tub")


def push(arm, end):
    start = arm.at("tub", pose.IDENTITY)[:3]
    ahead = (end - start) * (1, 1, 0) / np.linalg.norm((end - start)[:2])
    yaw = (np.degrees(np.arctan2(ahead[1], ahead[0])) + 90) % 180 - 90
    arm.approach(pointing_down(start - 0.075 * ahead + (0, 0, 0.016), yaw), 0.07)
    arm.move(pointing_down(end - 0.05 * ahead + (0, 0, 0.016), yaw), speed=0.08)
    arm.shift(-0.015 * ahead + (0, 0, 0.07))


def script(arm):
    arm.open(-0.2)
    push(arm, arm.at("wall", pose.make((0.15, -0.08, 0)))[:3])
    push(arm, arm.at("spot", pose.IDENTITY)[:3])


TASK = Task(
    name="Detour",
    summary="Push a tub round the end of a wall to a mark, in two strokes",
    cell=simulation_cell("B"),
    objects={"wall": WALL, "tub": TUB, "spot": mark((0.1, 0.1), GREEN)},
    placements={
        "wall": Placement((-0.1, -0.04), (-0.03, 0.08), (-15, 15)),
        "tub": Placement((-0.03, 0.03), (-0.13, -0.09), ANY_YAW, keep_out=0, relative_to="wall"),
        "spot": Placement((0.14, 0.19), (0.06, 0.12), z=0, keep_out=0, relative_to="wall"),
    },
    scale_ranges={"tub": (0.9, 1.15)},
    shapes=lambda draw: {"tub": draw.upright("tub")},
    success=success,
    script=script,
)
