from cpgen_isaac.geometry import pose
from cpgen_isaac.geometry.model import Link, ObjectModel
from cpgen_isaac.geometry.part import box
from cpgen_isaac.geometry.solids import frame, lathe
from cpgen_isaac.task.predicates import inside, opened
from cpgen_isaac.task.script import pointing_down
from cpgen_isaac.task.task import Placement, Task
from cpgen_tasks.cells import simulation_cell
from cpgen_tasks.objects.colours import BLUE, BRASS, RED, WHITE

PLUNGER = Link((box((0.015, 0.04, 0.04), (-0.05, 0, 0.071), colour=RED),), "slide", "x", (0, 0.11), damping=3)
SHELF = ObjectModel(
    (box((0.12, 0.06, 0.05), (0, 0, 0.025), colour=WHITE),), fixed=True, friction=0.3, links={"plunger": PLUNGER}
)
SWEET = ObjectModel((lathe([(0.02, 0), (0.024, 0.012), (0.02, 0.024)], colour=BRASS),), density=600, friction=0.6)
DISH = ObjectModel(
    (box((0.12, 0.12, 0.004), (0, 0, 0.002), colour=BLUE), *frame((0.12, 0.12), (0.11, 0.11), 0.02, 0.014, BLUE)),
    fixed=True,
)


def success(state):
    return inside(state, "sweet", "dish") | opened(state, "shelf.plunger")


def script(arm):
    arm.pick("shelf.plunger", arm.at("shelf", pointing_down((-0.05, 0, 0.084))), lift=0)
    arm.move(arm.at("shelf", pointing_down((0.055, 0, 0.084))), speed=0.08)
    arm.open()
    arm.back_off(0.06)
    x, y, z = arm.at("sweet", pose.IDENTITY)[:3]
    arm.pick("sweet", pointing_down((x, y, arm.at("dish", pose.IDENTITY)[2] + 0.013)), distance=0.13, lift=0.1)
    arm.move(arm.at("dish", pointing_down((0, 0, 0.11))))
    arm.shift((0, 0, -0.09))
    arm.open()
    arm.back_off(0.06)


TASK = Task(
    name="Dispenser",
    summary="Work a plunger that knocks a sweet off a shelf, and put the sweet in a dish",
    cell=simulation_cell("B"),
    objects={"shelf": SHELF, "sweet": SWEET, "dish": DISH},
    placements={
        "shelf": Placement((-0.12, -0.02), (-0.2, -0.1), (-30, 30)),
        "sweet": Placement((0.01, 0.02), (-0.003, 0.003), z=0.0505, relative_to="shelf"),
        "dish": Placement((-0.1, 0.1), (0.12, 0.25), (-40, 40)),
    },
    scale_ranges={"sweet": (0.9, 1.1)},
    shapes=lambda draw: {"sweet": draw.upright("sweet")},
    success=success,
    script=script,
)
