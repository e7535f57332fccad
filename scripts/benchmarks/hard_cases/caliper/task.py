from cpgen_isaac.geometry.model import ObjectModel
from cpgen_isaac.geometry.solids import lathe
from cpgen_isaac.task.predicates import held_for, released
from cpgen_isaac.task.script import pointing_down
from cpgen_isaac.task.task import ANY_YAW, Placement, Task
from cpgen_tasks.cells import simulation_cell
from cpgen_tasks.objects.colours import STEEL

SHAFT = ObjectModel((lathe([(0.015, 0), (0.015, 0.09)], colour=STEEL),), fixed=True)


def success(state):
    return held_for(state, "measured", {"gripped": state.grasped("shaft")}, 1.0) | released(state, "shaft")


def script(arm):
    arm.approach(arm.at("shaft", pointing_down((0, 0, 0.075))))
    arm.close()
    arm.wait(1.5)
    arm.open()
    arm.back_off(0.06)


TASK = Task(
    name="Caliper",
    summary="Measure a fixed shaft by gripping it for a second",
    cell=simulation_cell("B"),
    objects={"shaft": SHAFT},
    placements={"shaft": Placement((-0.15, 0.1), (-0.25, 0.25), ANY_YAW)},
    scale_ranges={"shaft": (0.7, 1.4)},
    shapes=lambda draw: {"shaft": draw.upright("shaft")},
    success=success,
    script=script,
)
