from cpgen_isaac.geometry import pose
from cpgen_isaac.geometry.model import ObjectModel
from cpgen_isaac.geometry.part import box
from cpgen_isaac.task.predicates import lifted, rests_on
from cpgen_isaac.task.script import pointing_down
from cpgen_isaac.task.task import Placement, Task
from cpgen_tasks.cells import simulation_cell
from cpgen_tasks.objects.colours import GREEN, OAK, RED, STEEL

SCOOP = ObjectModel(
    (
        box((0.06, 0.06, 0.002), (0.03, 0, 0.001), colour=STEEL),
        *(box((0.06, 0.003, 0.02), (0.03, y, 0.01), colour=STEEL) for y in (-0.03, 0.03)),
        box((0.02, 0.02, 0.07), (-0.01, 0, 0.035), colour=RED),
    ),
    friction=0.2,
)
LEDGE = ObjectModel((box((0.09, 0.09, 0.04), (0, 0, 0.02), colour=OAK),), fixed=True, friction=0.3)
DIE = ObjectModel((box((0.02, 0.02, 0.02), (0, 0, 0.01), colour=GREEN),), friction=0.3)


def success(state):
    return rests_on(state, "die", "scoop") | lifted(state, "scoop", 0.06)


def script(arm):
    beside = arm.at("ledge", pose.make((-0.107, 0, 0.001)))
    arm.pick("scoop", arm.at("scoop", pointing_down((-0.01, 0, 0.055))))
    arm.place(beside)
    arm.close()
    arm.approach(arm.at("die", pointing_down((0.035, 0, 0.013))), 0.08)
    arm.move(arm.at("ledge", pointing_down((-0.045, 0, 0.053))), speed=0.06)
    arm.back_off(0.06)
    arm.open()
    arm.pick("scoop", arm.at("scoop", pointing_down((-0.01, 0, 0.055))), lift=0.09)


TASK = Task(
    name="Scoop",
    summary="Set a scoop under a ledge, push a die off the ledge into it, and lift the scoop",
    cell=simulation_cell("B"),
    objects={"scoop": SCOOP, "ledge": LEDGE, "die": DIE},
    placements={
        "scoop": Placement((-0.15, 0), (-0.3, -0.2), (-60, 60)),
        "ledge": Placement((0.05, 0.15), (0, 0.2), (-30, 40)),
        "die": Placement((-0.015, 0.015), (-0.02, 0.02), (-15, 15), relative_to="ledge"),
    },
    scale_ranges={"scoop": (0.95, 1.2), "die": (0.85, 1.15), "ledge": (0.9, 1.2)},
    success=success,
    script=script,
)
