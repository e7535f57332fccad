from math import radians

from cpgen_isaac.geometry import pose
from cpgen_isaac.geometry.model import ObjectModel
from cpgen_isaac.geometry.part import box
from cpgen_isaac.geometry.solids import frame, rod
from cpgen_isaac.task.margins import Length
from cpgen_isaac.task.predicates import near, released
from cpgen_isaac.task.script import pointing_down
from cpgen_isaac.task.task import Placement, Task
from cpgen_tasks.cells import simulation_cell
from cpgen_tasks.objects.colours import BRASS, CHARCOAL, OAK, RED, STEEL, WALNUT

AXIS = 0.03  # The height of the bolt, which lies along y.
THROW = 0.04
KNOB = (-0.055, 0, 0)
# The bolt is loose in its guides, so it can both turn and slide.
BOLT = ObjectModel(
    (
        rod((0, -0.085, 0), (0, 0.072, 0), 0.006, STEEL, 16),
        rod((0, 0, 0), (-0.046, 0, 0), 0.004, STEEL),
        box((0.02, 0.016, 0.016), KNOB, colour=RED),
    ),
    density=2700,
    sites={"tip": (0, 0.072, 0), "handle": (-0.018, 0, 0)},
)


def guide(y, colour):
    """A square eye round the bolt, with 1 mm on each side."""
    return [
        part.moved(pose.from_rpy((0, y, AXIS), radians(90), 0, 0))
        for part in frame((0.026, 0.044), (0.014, 0.014), 0.014, colour=colour)
    ]


HATCH = ObjectModel(
    (
        box((0.13, 0.175, 0.008), (-0.02, -0.0125, 0.004), colour=OAK),
        box((0.13, 0.045, 0.008), (-0.02, 0.1005, 0.004), colour=WALNUT),
        *guide(-0.03, BRASS),
        *guide(0.06, BRASS),
        *guide(0.092, CHARCOAL),
        # The handle lies on this bar, in one of the two notches between the three teeth.
        box((0.006, 0.074, 0.017), (-0.018, THROW / 2, 0.0165), colour=BRASS),
        *(
            box((0.006, width, 0.014), (-0.018, y, 0.032), colour=BRASS)
            for y, width in ((-0.012, 0.01), (0.02, 0.026), (0.052, 0.01))
        ),
    ),
    fixed=True,
    friction=0.3,
    sites={"keeper": (0, 0.099, AXIS), "locked": (-0.018, THROW, AXIS)},
)


def success(state):
    tip = state.seen_from("hatch", state.site("bolt", "tip"))
    through = {Length("bolt through the keeper"): tip[:, 1] - state.local_site("hatch", "keeper")[:, 1]}
    return through | near(state, ("bolt", "handle"), ("hatch", "locked"), 0.006) | released(state, "bolt")


def shapes(draw):
    """The bolt stays round, and fits its guides."""
    section = draw("section")
    return dict.fromkeys(("bolt", "hatch"), (section, draw("length"), section))


def script(arm):
    _, throw, axis = arm.models["hatch"].sites["locked"]
    grip = pointing_down((KNOB[0] * axis / AXIS, 0, 0), tilt=-30)
    arm.open(0)
    arm.approach(arm.at("bolt", grip))
    arm.close("bolt")
    raising = [(0, angle) for angle in (15, 30, 45, 60)]
    lowering = [(throw, angle) for angle in (60, 45, 30, 15, 0)]
    for y, angle in raising + lowering:
        arm.move(
            arm.at("hatch", pose.compose(pose.from_rpy((0, y, axis - 0.0005), 0, radians(angle), 0), grip)), speed=0.08
        )
    arm.open(0)
    arm.back_off(0.06)


TASK = Task(
    name="BarrelBolt",
    summary="Bolt a hatch: raise the handle out of its notch, slide the bolt into its keeper, and lower the handle",
    cell=simulation_cell("B"),
    objects={"hatch": HATCH, "bolt": BOLT},
    placements={
        "hatch": Placement((-0.02, 0.1), (-0.18, 0.14), (-40, 40)),
        "bolt": Placement((0, 0), (-0.002, 0.002), z=AXIS - 0.0005, relative_to="hatch"),
    },
    scale_ranges={"section": (0.9, 1.25), "length": (0.85, 1.3)},
    shapes=shapes,
    success=success,
    script=script,
)
