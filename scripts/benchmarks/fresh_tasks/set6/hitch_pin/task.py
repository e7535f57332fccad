from cpgen_isaac.geometry import pose
from cpgen_isaac.geometry.model import ObjectModel
from cpgen_isaac.geometry.part import box
from cpgen_isaac.geometry.solids import frame, lathe
from cpgen_isaac.task.predicates import near, released
from cpgen_isaac.task.script import pointing_down
from cpgen_isaac.task.task import Placement, Task
from cpgen_tasks.cells import simulation_cell
from cpgen_tasks.objects.colours import BLUE, BRASS, CHARCOAL, OAK, RED, STEEL

DECK = 0.03
# The jaws are 16 mm apart, with a 14 mm hole through each. The deck carries the drawbar until it is pinned.
CLEVIS = ObjectModel(
    (
        *frame((0.05, 0.05), (0.014, 0.014), DECK, DECK / 2, RED),
        *frame((0.05, 0.05), (0.014, 0.014), 0.01, 0.051, RED),
        box((0.02, 0.05, 0.056), (0.035, 0, 0.028), colour=RED),
        box((0.11, 0.05, DECK), (-0.08, 0, DECK / 2), colour=CHARCOAL),
    ),
    fixed=True,
    friction=0.4,
    sites={"eye": (0, 0, DECK), "tip": (0, 0, 0.006)},
)
DRAWBAR = ObjectModel(
    (
        *frame((0.034, 0.034), (0.016, 0.016), 0.01, 0.005, BLUE),
        box((0.048, 0.02, 0.01), (-0.041, 0, 0.005), colour=BLUE),
        box((0.04, 0.028, 0.028), (-0.085, 0, 0.014), colour=BLUE),
    ),
    density=2700,
    sites={"eye": (0, 0, 0), "grip": (-0.08, 0, 0.018)},
)
PIN = ObjectModel(
    (
        lathe([(0.003, 0), (0.005, 0.005), (0.005, 0.05)], colour=STEEL),
        lathe([(0.011, 0.05), (0.011, 0.075)], colour=BRASS),
    ),
    density=2700,
    sites={"tip": (0, 0, 0)},
)
HOLDER = ObjectModel(tuple(frame((0.04, 0.04), (0.012, 0.012), 0.04, 0.02, OAK)), fixed=True, friction=0.4)


def success(state):
    coupled = near(state, ("drawbar", "eye"), ("clevis", "eye"), 0.007)
    pinned = near(state, ("pin", "tip"), ("clevis", "tip"), 0.005)
    return coupled | pinned | released(state, "pin") | released(state, "drawbar")


def shapes(draw):
    """The pin fits every hole."""
    size = draw("size")
    return dict.fromkeys(("clevis", "pin", "holder"), (size, size, 1.0)) | {"drawbar": (size, size, draw("thickness"))}


def script(arm):
    arm.pick("drawbar", arm.at("drawbar", pointing_down(arm.models["drawbar"].sites["grip"])), lift=0.09)
    for x, z in (-0.065, 0.06), (-0.065, 0.003), (0, 0.003), (0, 0):
        arm.carry(arm.at("clevis", pose.make((x, 0, DECK + z))), speed=0.1)
    arm.open()
    arm.back_off(0.08)
    arm.pick("pin", arm.at("pin", pointing_down((0, 0, 0.066))), lift=0.075)
    arm.place(arm.at("clevis", pose.make((0, 0, 0.007))), height=0.065)


TASK = Task(
    name="HitchPin",
    summary="Couple a drawbar: slide its eye into a clevis, and drop a pin through both",
    cell=simulation_cell("B"),
    objects={"clevis": CLEVIS, "drawbar": DRAWBAR, "holder": HOLDER, "pin": PIN},
    placements={
        "clevis": Placement((0.04, 0.12), (0.08, 0.19), (-30, 30), keep_out=0.07),
        "drawbar": Placement((-0.06, 0.0), (-0.2, -0.1), (-40, 40), keep_out=0.04),
        "holder": Placement((0.08, 0.13), (-0.22, -0.08), (-30, 30)),
        "pin": Placement((0, 0), (0, 0), z=0.0, relative_to="holder"),
    },
    scale_ranges={"size": (0.9, 1.2), "thickness": (0.85, 1.1)},
    horizon=800,
    shapes=shapes,
    success=success,
    script=script,
)
