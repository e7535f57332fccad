from cpgen_isaac.geometry import pose
from cpgen_isaac.geometry.model import Link, ObjectModel
from cpgen_isaac.geometry.part import box
from cpgen_isaac.task.predicates import rests_on, upright
from cpgen_isaac.task.script import pointing_down
from cpgen_isaac.task.task import ANY_YAW, Placement, Task
from cpgen_tasks.cells import simulation_cell
from cpgen_tasks.objects.colours import BLUE, OAK, RED

HANDLE = Link(
    (box((0.05, 0.01, 0.012), (0, 0, 0.085), colour=RED),), "hinge", "x", (-0.5, 0.5), (0, 0, 0.05), dry_friction=0.02
)
PAIL = ObjectModel((box((0.09, 0.09, 0.04), (0, 0, 0.02), colour=BLUE),), density=400, links={"handle": HANDLE})
STOOL = ObjectModel((box((0.14, 0.14, 0.04), (0, 0, 0.02), colour=OAK),), fixed=True)


def success(state):
    return rests_on(state, "pail", "stool") | upright(state, "pail")


def script(arm):
    arm.pick("pail", arm.at("pail", pointing_down((0, 0, 0.085))), lift=0.09)
    arm.place(arm.at("stool", pose.make((0, 0, 0.041))))


TASK = Task(
    name="Pail",
    summary="Carry a pail to a stool by its hinged handle",
    cell=simulation_cell("B"),
    objects={"pail": PAIL, "stool": STOOL},
    placements={
        "pail": Placement((-0.12, 0.05), (-0.25, -0.1), ANY_YAW),
        "stool": Placement((-0.1, 0.08), (0.12, 0.25), ANY_YAW),
    },
    scale_ranges={"pail": (0.85, 1.15)},
    success=success,
    script=script,
)
