from cpgen_isaac.geometry import pose
from cpgen_isaac.geometry.model import ObjectModel
from cpgen_isaac.geometry.part import box
from cpgen_isaac.geometry.solids import lathe, rod
from cpgen_isaac.task.margins import Length
from cpgen_isaac.task.predicates import held_for
from cpgen_isaac.task.script import pointing_down
from cpgen_isaac.task.task import ANY_YAW, Placement, Task
from cpgen_tasks.cells import simulation_cell
from cpgen_tasks.objects.colours import BLUE, STEEL, WHITE

RANGE = 0.1  # From the fingertips to a dial that is being read.
METER = ObjectModel(
    (box((0.08, 0.08, 0.06), (0, 0, 0.03), colour=BLUE), lathe([(0.02, 0.06), (0.02, 0.064)], (0.015, 0, 0), WHITE)),
    fixed=True,
    sites={"dial": (0.015, 0, 0.064)},
)
BOILER = ObjectModel(
    (lathe([(0.04, 0), (0.04, 0.11)], colour=STEEL), rod((-0.035, 0, 0.1), (-0.045, 0, 0.117), 0.018, WHITE)),
    fixed=True,
    sites={"dial": (-0.045, 0, 0.117)},
)


def reading(state, name):
    x, y, z = pose.apply(pose.inverse(state.T_base_tool), state.site(name, "dial")).T
    in_view = {Length("centred"): 0.015 - x.hypot(y), Length("in focus"): 0.025 - (z - RANGE).abs()}
    return held_for(state, f"{name} read", in_view, 0.7)


def success(state):
    bumped = state.ever("bumped", ~(state.released("meter") & state.released("boiler")))
    return reading(state, "meter") | reading(state, "boiler") | {"nothing touched": ~bumped}


def script(arm):
    for name, tilt in ("meter", 0), ("boiler", -30):
        at_dial = arm.at(name, pointing_down(arm.models[name].sites["dial"], tilt=tilt))
        arm.move(pose.compose(at_dial, pose.make((0, 0, -RANGE))))
        arm.wait(1.0)
    arm.back_off(0.04)


TASK = Task(
    name="Gauges",
    summary="Hold the hand's camera over each of two dials for a moment, touching nothing",
    cell=simulation_cell("B"),
    objects={"meter": METER, "boiler": BOILER},
    placements={
        "meter": Placement((-0.12, 0.1), (-0.25, -0.08), ANY_YAW),
        "boiler": Placement((0.05, 0.18), (0.08, 0.22), (-30, 45)),
    },
    scale_ranges={"meter": (0.7, 1.4), "boiler": (0.8, 1.25)},
    shapes=lambda draw: {"meter": draw.each_axis("meter"), "boiler": draw.upright("boiler")},
    success=success,
    script=script,
)
