from cpgen_isaac.geometry import pose
from cpgen_isaac.geometry.model import Link, ObjectModel
from cpgen_isaac.geometry.part import box
from cpgen_isaac.task.predicates import rests_on, shut
from cpgen_isaac.task.script import pointing_down
from cpgen_isaac.task.task import ANY_YAW, Placement, Task
from cpgen_tasks.cells import simulation_cell
from cpgen_tasks.objects.colours import BLUE, OAK, RED

LID = Link(
    (box((0.08, 0.05, 0.004), (0, 0, 0.0425), colour=RED), box((0.012, 0.012, 0.025), (0, 0, 0.057), colour=RED)),
    "slide",
    "x",
    (0, 0.05),
    start=0.05,
    dry_friction=0.2,
)
CASE = ObjectModel((box((0.08, 0.05, 0.04), (0, 0, 0.02), colour=BLUE),), links={"lid": LID})
TRAY = ObjectModel((box((0.16, 0.14, 0.01), (0, 0, 0.005), colour=OAK),), fixed=True)


def success(state):
    return shut(state, "case.lid", 0.2) | rests_on(state, "case", "tray")


def script(arm):
    arm.approach(arm.at("case", pointing_down((0.05, 0, 0.062))))
    arm.close()
    arm.move(arm.at("case", pointing_down((0.002, 0, 0.062))), speed=0.06)
    arm.open()
    arm.pick("case", arm.at("case", pointing_down((0, 0, 0.033))), distance=0.03, lift=0.07)
    arm.place(arm.at("tray", pose.make((0, 0, 0.011))))


TASK = Task(
    name="Lunchbox",
    summary="Slide a case's lid shut, and carry the case to a tray",
    cell=simulation_cell("B"),
    objects={"case": CASE, "tray": TRAY},
    placements={
        "case": Placement((-0.12, 0.05), (-0.25, -0.1), ANY_YAW),
        "tray": Placement((-0.1, 0.08), (0.12, 0.25), ANY_YAW),
    },
    scale_ranges={"case": (0.85, 1.1)},
    success=success,
    script=script,
)
