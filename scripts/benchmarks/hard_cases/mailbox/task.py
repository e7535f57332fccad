from cpgen_isaac.geometry import pose
from cpgen_isaac.geometry.model import Link, ObjectModel
from cpgen_isaac.geometry.part import box
from cpgen_isaac.task.margins import Length
from cpgen_isaac.task.predicates import released
from cpgen_isaac.task.script import pointing_down
from cpgen_isaac.task.task import ANY_YAW, Placement, Task
from cpgen_tasks.cells import simulation_cell
from cpgen_tasks.objects.colours import BLUE, BRASS, WHITE

FLAP = Link(
    (box((0.003, 0.07, 0.038), (0, 0, 0.08), colour=BRASS),), "hinge", "y", (-1.5, 0), (0, 0, 0.1), damping=0.0005
)
MAILBOX = ObjectModel(
    (
        box((0.01, 0.1, 0.058), (0, 0, 0.029), colour=BLUE),
        *(box((0.1, 0.005, 0.1), (0.05, y, 0.05), colour=BLUE) for y in (-0.045, 0.045)),
        box((0.005, 0.1, 0.1), (0.1, 0, 0.05), colour=BLUE),
    ),
    fixed=True,
    links={"flap": FLAP},
)
PARCEL = ObjectModel((box((0.075, 0.035, 0.018), (0, 0, 0.009), colour=WHITE),), density=600)


def success(state):
    x, y, z = state.seen_from("mailbox", state.pose("parcel")[:, :3]).T
    return {Length("posted"): x - 0.005, Length("between the sides"): 0.045 - y.abs()} | released(state, "parcel")


def script(arm):
    arm.pick("parcel", arm.at("parcel", pointing_down((-0.028, 0, 0.012))), lift=0.07)
    arm.carry(arm.at("mailbox", pose.make((-0.07, 0, 0.062))))
    arm.carry(arm.at("mailbox", pose.make((0.015, 0, 0.062))), speed=0.06)
    arm.open(0.3)
    arm.back_off(0.06)
    arm.wait(1)


TASK = Task(
    name="Mailbox",
    summary="Post a parcel through a swinging flap",
    cell=simulation_cell("B"),
    objects={"parcel": PARCEL, "mailbox": MAILBOX},
    placements={
        "parcel": Placement((-0.15, 0), (-0.28, -0.15), ANY_YAW),
        "mailbox": Placement((0.02, 0.12), (0.03, 0.2), (-30, 45), source=(0.07, 0.1, 0)),
    },
    scale_ranges={"parcel": (0.95, 1.1), "mailbox": (0.95, 1.1)},
    success=success,
    script=script,
)
