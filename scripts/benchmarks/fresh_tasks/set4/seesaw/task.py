from math import radians

from cpgen_isaac.geometry import pose
from cpgen_isaac.geometry.model import Link, ObjectModel
from cpgen_isaac.geometry.part import box
from cpgen_isaac.task.margins import Angle
from cpgen_isaac.task.predicates import released
from cpgen_isaac.task.script import pointing_down
from cpgen_isaac.task.task import ANY_YAW, Placement, Task
from cpgen_tasks.cells import simulation_cell
from cpgen_tasks.objects.colours import BRASS, CHARCOAL, OAK, WALNUT

TILT = radians(12)
BEAM = Link(
    (
        box((0.07, 0.28, 0.006), (0, 0, 0.05), colour=OAK),
        *(box((0.07, 0.005, 0.014), (0, y, 0.06), colour=OAK) for y in (-0.1375, 0.1375)),
        box((0.03, 0.03, 0.02), (0, -0.11, 0.063), colour=CHARCOAL),
    ),
    "hinge",
    "x",
    (-TILT, TILT),
    pivot=(0, 0, 0.05),
    start=TILT,
    damping=0.03,
)
SCALES = ObjectModel((box((0.06, 0.02, 0.04), (0, 0, 0.02), colour=WALNUT),), 500, fixed=True, links={"beam": BEAM})
WEIGHT = ObjectModel((box((0.03, 0.03, 0.035), (0, 0, 0.0175), colour=BRASS),), density=2500)


def success(state):
    both = {f"{name} on the beam": state.touching(name, "scales.beam") for name in ("first", "second")}
    tipped = {Angle("beam tipped"): -state.joint("scales.beam") - 0.8 * TILT}
    return both | tipped | released(state, "first") | released(state, "second")


def script(arm):
    """The first weight tips the beam, so the second goes on a slope that faces the other way."""
    for name, y in ("first", 0.112), ("second", 0.055):
        arm.pick(name, arm.at(name, pointing_down((0, 0, 0.022), yaw=90)), lift=0.14)
        arm.place(arm.at("scales.beam", pose.make((0, y, 0.055))), height=0.05)
        arm.wait(0.5)
        arm.shift((0, 0, 0.05))


TASK = Task(
    name="Seesaw",
    summary="Put two weights on the raised end of a balance, which tips under the first",
    cell=simulation_cell("B"),
    objects={"scales": SCALES, "first": WEIGHT, "second": WEIGHT},
    placements={
        "scales": Placement((0.04, 0.12), (-0.1, 0.1), (-30, 30)),
        "first": Placement((-0.2, -0.1), (0.08, 0.25), ANY_YAW),
        "second": Placement((-0.2, -0.1), (-0.25, -0.08), ANY_YAW),
    },
    scale_ranges={"scales": (0.9, 1.2), "first": (0.85, 1.15), "second": (0.85, 1.15)},
    success=success,
    script=script,
)
