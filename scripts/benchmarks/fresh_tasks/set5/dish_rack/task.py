from math import radians

from cpgen_isaac.geometry import pose
from cpgen_isaac.geometry.model import ObjectModel
from cpgen_isaac.geometry.part import box
from cpgen_isaac.geometry.solids import lathe, rod, tube
from cpgen_isaac.task.margins import Angle, Length
from cpgen_isaac.task.predicates import rests_on
from cpgen_isaac.task.task import Placement, Task
from cpgen_tasks.cells import simulation_cell
from cpgen_tasks.objects.colours import BLUE, STEEL, WHITE

SLOT = 0.05  # From one row of tines to the next, along y.
DISH = ObjectModel(
    (
        lathe([(0.043, 0), (0.046, 0.004)], colour=WHITE),
        *tube([(0.04, 0.046, 0.004), (0.069, 0.076, 0.034)], colour=WHITE),
    ),
    density=900,
)
# The rest of the pile, which stays where it is.
PILE = ObjectModel((lathe([(0.05, 0), (0.05, 0.055)], colour=STEEL),), fixed=True)
RACK = ObjectModel(
    (
        box((0.13, 0.17, 0.005), (0, 0, 0.0025), colour=BLUE),
        *(box((0.008, 0.17, 0.02), (x, 0, 0.015), colour=BLUE) for x in (-0.048, 0.048)),
        *(
            rod((x, SLOT * row, 0.005), (x, SLOT * row, 0.09), 0.003, BLUE, 8)
            for x in (-0.022, 0.022)
            for row in (-1.5, -0.5, 0.5, 1.5)
        ),
    ),
    fixed=True,
    friction=0.6,
)


def success(state):
    """Any of the three slots will do."""
    x, y, _ = pose.apply(pose.inverse(state.table_pose("rack")), state.centre("dish")).T
    across = pose.rotate(pose.relative(state.pose("rack"), state.pose("dish")), x.new_tensor((0.0, 0.0, 1.0)))[:, 1]
    return {
        Angle("dish on edge, along the slots"): radians(25) - across.abs().clamp(max=1).acos(),
        Length("dish between the rails"): 0.02 - x.abs(),
        Length("dish among the tines"): 1.5 * SLOT * state.scales("rack")[:, 1] - y.abs(),
        Length("dish down"): 0.025 - state.corners("dish")[..., 2].amin(1),
    } | rests_on(state, "dish", "rack")


def script(arm):
    arm.open(0)
    arm.pick("dish", arm.at("dish", pose.from_rpy((0, -0.064, 0.0255), radians(225), 0, 0)), lift=0.11)
    on_edge = radians(-90), 0, 0
    arm.carry(arm.at("rack", pose.from_rpy((0, -0.018, 0.21), *on_edge)))
    arm.place(arm.at("rack", pose.from_rpy((0, -0.018, 0.089), *on_edge)), height=0.09, opening=0)


TASK = Task(
    name="DishRack",
    summary="Take a dish off a pile by its rim, and stand it on edge in a drying rack",
    cell=simulation_cell("B"),
    objects={"pile": PILE, "dish": DISH, "rack": RACK},
    placements={
        "pile": Placement((-0.06, 0.1), (-0.22, -0.12), keep_out=0.09),
        "dish": Placement((-0.008, 0.008), (-0.008, 0.008), keep_out=0.09, relative_to="pile"),
        "rack": Placement((-0.06, 0.1), (0.1, 0.2), (-25, 25)),
    },
    scale_ranges={"dish": (0.92, 1.1), "pile": (0.95, 1.3), "rack": (0.97, 1.1)},
    shapes=lambda draw: {"dish": draw.upright("dish"), "pile": (1, 1, draw("pile")), "rack": (1, draw("rack"), 1)},
    success=success,
    script=script,
)
