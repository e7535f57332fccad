from cpgen_isaac.geometry.model import ObjectModel
from cpgen_isaac.geometry.part import box
from cpgen_isaac.task.margins import Length
from cpgen_isaac.task.predicates import released
from cpgen_isaac.task.script import pointing_down
from cpgen_isaac.task.task import Placement, Task
from cpgen_tasks.cells import simulation_cell
from cpgen_tasks.objects.colours import GREEN, WHITE
from cpgen_tasks.objects.mark import mark

CARD = ObjectModel((box((0.09, 0.06, 0.003), (0, 0, 0.0015), colour=WHITE),), friction=1.0)


def success(state):
    x, y, _ = state.seen_from("spot", state.pose("card")[:, :3]).T
    return {Length("card on the spot"): 0.02 - x.hypot(y)} | released(state, "card")


def script(arm):
    arm.close()
    arm.approach(arm.at("card", pointing_down((0, 0, 0.0112))))
    arm.move(arm.at("spot", pointing_down((0, 0, 0.0112))), speed=0.08)
    arm.back_off(0.06)


TASK = Task(
    name="Card",
    summary="Slide a card onto a mark, with a fingertip on top of it",
    cell=simulation_cell("B", friction=0.2),
    objects={"card": CARD, "spot": mark((0.1, 0.1), GREEN)},
    placements={
        "card": Placement((-0.1, 0.05), (-0.2, -0.1), (-40, 40)),
        "spot": Placement((-0.1, 0.05), (0.05, 0.15), z=0),
    },
    scale_ranges={"card": (0.8, 1.25)},
    success=success,
    script=script,
)
