from cpgen_isaac.geometry.model import ObjectModel
from cpgen_isaac.geometry.part import box
from cpgen_isaac.geometry.solids import lathe
from cpgen_isaac.task.margins import Length
from cpgen_isaac.task.script import pointing_down
from cpgen_isaac.task.task import Placement, Task
from cpgen_tasks.cells import simulation_cell
from cpgen_tasks.objects.colours import CHARCOAL, RED

ICE = 0.03
PUCK = ObjectModel((lathe([(0.025, 0), (0.025, 0.022)], colour=CHARCOAL, sides=32),), friction=ICE)
GOAL = ObjectModel(
    (
        box((0.008, 0.16, 0.04), (0.094, 0, 0.02), colour=RED),
        *(box((0.09, 0.008, 0.04), (0.045, y, 0.02), colour=RED) for y in (-0.076, 0.076)),
    ),
    fixed=True,
)


def success(state):
    x, y, _ = state.seen_from("goal", state.pose("puck")[:, :3]).T
    fouled = state.ever("fouled", (x > -0.06) & ~state.released("puck"))
    return {Length("over the line"): x, Length("between the posts"): 0.07 - y.abs(), "shot from afar": ~fouled}


def script(arm):
    back, through = (arm.at("puck", pointing_down((x, 0, 0.016))) for x in (-0.075, 0.04))
    arm.close()
    arm.approach(back)
    arm.move(through, speed=0.45)
    arm.back_off(0.08)
    arm.wait(1.0)


TASK = Task(
    name="Shoot",
    summary="Strike a puck so that it slides over the ice into a goal",
    cell=simulation_cell("B", friction=ICE),
    objects={"puck": PUCK, "goal": GOAL},
    placements={
        "goal": Placement((0.1, 0.2), (-0.12, 0.12), (-35, 35)),
        "puck": Placement((-0.18, -0.16), (-0.02, 0.02), relative_to="goal"),
    },
    scale_ranges={"puck": (0.8, 1.25)},
    shapes=lambda draw: {"puck": draw.upright("puck")},
    success=success,
    script=script,
)
