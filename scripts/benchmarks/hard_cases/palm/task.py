from cpgen_isaac.geometry.model import Link, ObjectModel
from cpgen_isaac.geometry.part import box
from cpgen_isaac.task.predicates import opened
from cpgen_isaac.task.script import pointing_down
from cpgen_isaac.task.task import Placement, Task
from cpgen_tasks.cells import simulation_cell
from cpgen_tasks.objects.colours import RED, STEEL

FLAP = Link((box((0.006, 0.14, 0.1), (0, 0, 0.125), colour=RED),), "slide", "x", (0, 0.08), damping=5, dry_friction=1)
RAIL = ObjectModel((box((0.1, 0.01, 0.07), (0.04, 0.065, 0.035), colour=STEEL),), fixed=True, links={"screen": FLAP})


def success(state):
    return opened(state, "rail.screen")


def script(arm):
    arm.approach(arm.at("rail", pointing_down((-0.07, 0, 0.08))), 0.12)
    arm.move(arm.at("rail", pointing_down((0.035, 0, 0.08))), speed=0.08)
    arm.shift((-0.04, 0, 0))


TASK = Task(
    name="Palm",
    summary="Slide a screen along with the side of the hand",
    cell=simulation_cell("B"),
    objects={"rail": RAIL},
    placements={"rail": Placement((0.0, 0.1), (-0.15, 0.15), (-40, 40))},
    scale_ranges={"rail": (0.9, 1.15)},
    success=success,
    script=script,
)
