from cpgen_isaac.geometry import pose
from cpgen_isaac.geometry.model import Link, ObjectModel
from cpgen_isaac.geometry.part import box
from cpgen_isaac.geometry.solids import frame, lathe
from cpgen_isaac.task.margins import Length
from cpgen_isaac.task.predicates import near, released, rests_on, upright
from cpgen_isaac.task.script import pointing_down
from cpgen_isaac.task.task import Placement, Task
from cpgen_tasks.cells import simulation_cell
from cpgen_tasks.objects.colours import BLUE, BRASS, GREEN, RED, STEEL

BED, SEAT = 0.02, 0.009
JAW = Link(
    (
        box((0.02, 0.06, 0.014), (-0.022, 0, 0.028), colour=STEEL),
        box((0.045, 0.016, 0.01), (-0.054, 0, 0.026), colour=STEEL),
        box((0.02, 0.02, 0.045), (-0.085, 0, 0.0435), colour=RED),
    ),
    "slide",
    "x",
    (-0.035, 0.006),
    damping=5.0,
    dry_friction=2.0,
)
VICE = ObjectModel(
    (
        box((0.19, 0.07, BED), (-0.04, 0, BED / 2), colour=BLUE),
        box((0.02, 0.06, 0.015), (0.04, 0, BED + 0.0075), colour=STEEL),
    ),
    fixed=True,
    friction=0.4,
    links={"jaw": JAW},
    sites={"seat": (SEAT, 0, BED), "handle": (-0.085, 0, 0.056)},
)
BLANK = ObjectModel(
    (box((0.04, 0.03, 0.04), (0, 0, 0.02), colour=STEEL),), density=2700, friction=0.6, sites={"base": (0, 0, 0)}
)
FINISHED = ObjectModel(
    (box((0.04, 0.03, 0.034), (0, 0, 0.017), colour=BRASS), lathe([(0.01, 0.034), (0.01, 0.04)], colour=BRASS)),
    density=2700,
    friction=0.6,
)
TRAY = ObjectModel(
    (box((0.1, 0.1, 0.004), (0, 0, 0.002), colour=GREEN), *frame((0.1, 0.1), (0.092, 0.092), 0.008, 0.008, GREEN)),
    fixed=True,
)


def success(state):
    clamped = {Length("jaw closed"): state.joint("vice.jaw")} | released(state, "vice.jaw")
    loaded = near(state, ("blank", "base"), ("vice", "seat"), 0.006) | released(state, "blank")
    return clamped | loaded | upright(state, "blank", 3) | rests_on(state, "finished", "tray")


def shapes(draw):
    """The jaws are set for the length of the stock."""
    length = draw("length")
    stock = length, draw("width"), draw("height")
    return {"vice": (length, 1.0, 1.0), "blank": stock, "finished": stock}


def script(arm):
    handle, seat = (arm.models["vice"].sites[name] for name in ("handle", "seat"))

    def slide_jaw(position):
        arm.approach(arm.at("vice.jaw", pointing_down(handle)))
        arm.close()
        arm.move(arm.at("vice", pointing_down((handle[0] + position, 0, handle[2]))), speed=0.06)
        arm.open()
        arm.back_off(0.06)

    slide_jaw(-0.025)
    arm.pick("finished", arm.at("finished", pointing_down((0, 0, 0.027))), lift=0.07)
    arm.place(arm.at("tray", pose.make((0, 0, 0.005))), height=0.07, retreat=0.08)
    arm.pick("blank", arm.at("blank", pointing_down((0, 0, 0.027))), lift=0.09)
    arm.place(arm.at("vice", pose.make((seat[0] - 0.004, 0, BED + 0.001))), height=0.06)
    slide_jaw(0.003)


TASK = Task(
    name="Vice",
    summary="Tend a vice: open it, move the finished part to a tray, load a blank, and close it",
    cell=simulation_cell("B"),
    objects={"vice": VICE, "finished": FINISHED, "blank": BLANK, "tray": TRAY},
    placements={
        "vice": Placement((0.0, 0.1), (0.08, 0.18), (-30, 30), keep_out=0.08),
        "finished": Placement((SEAT, SEAT), (-0.004, 0.004), z=BED, relative_to="vice"),
        "blank": Placement((-0.16, -0.06), (-0.22, -0.1), (-45, 45)),
        "tray": Placement((0.05, 0.13), (-0.22, -0.1), (-30, 30)),
    },
    scale_ranges={"length": (0.85, 1.25), "width": (0.8, 1.4), "height": (0.95, 1.25)},
    horizon=1100,
    shapes=shapes,
    success=success,
    script=script,
)
