from math import pi, radians

from cpgen_isaac.geometry import pose
from cpgen_isaac.geometry.model import ObjectModel
from cpgen_isaac.geometry.part import box
from cpgen_isaac.geometry.solids import lathe
from cpgen_isaac.task.predicates import near, rests_on, upright
from cpgen_isaac.task.script import pointing_down
from cpgen_isaac.task.task import Placement, Task
from cpgen_tasks.cells import side_reach_cell
from cpgen_tasks.objects.colours import BRASS, GREEN, OAK, RED, WALNUT, WHITE

HALF = 0.075
# Its origin is at the waist, where a square collar joins the two bulbs.
HOURGLASS = ObjectModel(
    (
        lathe([(0.033, -HALF), (0.033, -0.067)], colour=WALNUT),
        lathe([(0.026, -0.067), (0.026, -0.045), (0.008, -0.014)], colour=OAK),
        box((0.028, 0.028, 0.028), colour=BRASS),
        lathe([(0.008, 0.014), (0.026, 0.045), (0.026, 0.067)], colour=WHITE),
        lathe([(0.033, 0.067), (0.033, HALF)], colour=RED),
    ),
    density=600,
    sites={"top": (0, 0, HALF)},
)
MAT = ObjectModel((lathe([(0.055, 0), (0.055, 0.006)], colour=GREEN),), fixed=True, sites={"middle": (0, 0, 0.006)})


def success(state):
    centred = near(state, ("hourglass", "top"), ("mat", "middle"), 0.02)
    return centred | upright(state, "hourglass", 5, axis=(0, 0, -1)) | rests_on(state, "hourglass", "mat")


def shapes(draw):
    width, mat = draw("width"), draw("mat")
    return {"hourglass": (width, width, draw("height")), "mat": (mat, mat, 1.0)}


def script(arm):
    """Take the collar from the side, and roll the wrist by half a turn, well above the table."""
    height = arm.models["hourglass"].sites["top"][2] + 0.007
    arm.move(arm.at("hourglass", pointing_down((-0.09, 0, 0.12), tilt=-90)))
    arm.pick("hourglass", arm.at("hourglass", pointing_down((0, 0, 0), tilt=-90)), distance=0.07, lift=0.09)
    raised = arm.at("hourglass", pose.make())
    for degrees in 60, 120, 180:
        arm.carry(pose.compose(raised, pose.make(rotation=(radians(degrees), 0, 0))))
    arm.place(arm.at("mat", pose.make((0, 0, height), (pi, 0, 0))), height=0.06, retreat=0.07)


TASK = Task(
    name="Hourglass",
    summary="Turn an hourglass over, and stand it on a mat",
    cell=side_reach_cell(),
    objects={"hourglass": HOURGLASS, "mat": MAT},
    placements={
        "hourglass": Placement((-0.08, 0.08), (-0.13, -0.02), (50, 85)),
        "mat": Placement((-0.08, 0.08), (0.1, 0.2), (50, 85)),
    },
    scale_ranges={"width": (0.8, 1.1), "height": (0.95, 1.25), "mat": (0.9, 1.2)},
    shapes=shapes,
    success=success,
    script=script,
)
