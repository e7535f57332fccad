from math import radians

from cpgen_isaac.geometry import pose
from cpgen_isaac.geometry.model import ObjectModel
from cpgen_isaac.geometry.part import box
from cpgen_isaac.geometry.solids import rod, tube
from cpgen_isaac.task.margins import Length
from cpgen_isaac.task.predicates import released
from cpgen_isaac.task.script import pointing_down
from cpgen_isaac.task.task import Placement, Task
from cpgen_tasks.cells import simulation_cell
from cpgen_tasks.objects.colours import CHARCOAL, RED, STEEL, WHITE

BRACKETS = (0.035, 0.145)  # Along the spindle, from its handle.
RESTING = 0.0765  # The height of the spindle in its brackets.
SPINDLE = ObjectModel(
    (box((0.03, 0.02, 0.02), colour=RED), rod((0.015, 0, 0), (0.165, 0, 0), 0.006, STEEL)),
    density=1200,
    sites={"near": (BRACKETS[0], 0, 0), "far": (BRACKETS[1], 0, 0)},
)
# A roll of labels, lying with its core along x.
ROLL = ObjectModel(
    tuple(
        part.moved(pose.from_rpy((0, 0, 0), 0, radians(90), 0))
        for part in tube([(0.016, 0.036, -0.03), (0.016, 0.036, 0.03)], colour=WHITE, sides=12)
    ),
    density=300,
)
HOLDER = ObjectModel(
    (
        box((0.13, 0.07, 0.006), (0.09, 0, 0.003), colour=CHARCOAL),
        *(box((0.008, 0.03, 0.064), (x, 0, 0.038), colour=CHARCOAL) for x in BRACKETS),
        *(box((0.008, 0.006, 0.016), (x, y, 0.078), colour=CHARCOAL) for x in BRACKETS for y in (-0.012, 0.012)),
    ),
    fixed=True,
    sites={"near": (BRACKETS[0], 0, RESTING), "far": (BRACKETS[1], 0, RESTING)},
)


def success(state):
    core = state.seen_from("spindle", state.pose("roll")[:, :3])
    margins = {
        Length("spindle through the core"): 0.016 * state.scales("roll")[:, 1] - core[:, 1:].norm(dim=1),
        Length("roll between the brackets"): 0.03 - (core[:, 0] - sum(BRACKETS) / 2).abs(),
        "roll borne by the spindle": state.touching("roll", "spindle"),
    }
    for end in "near", "far":
        offset = state.seen_from("holder", state.site("spindle", end)) - state.local_site("holder", end)
        margins |= {Length(f"spindle in the {end} bracket"): 0.005 - offset[:, 1:].norm(dim=1)}
    return margins | released(state, "spindle") | released(state, "roll")


def shapes(draw):
    """The widest roll is 72 mm, and the brackets are 102 mm apart."""
    diameter = draw("diameter")
    return {"roll": (draw("width"), diameter, diameter), "holder": (1, 1, draw("holder"))}


def script(arm):
    middle = sum(BRACKETS) / 2
    arm.pick("spindle", arm.at("spindle", pointing_down((0, 0, 0.002))))
    arm.carry(arm.at("roll", pose.make((-0.22, 0, 0.09))))
    arm.carry(arm.at("roll", pose.make((-0.22, 0, 0))))
    arm.carry(arm.at("roll", pose.make((-middle, 0, 0))), speed=0.1)
    arm.shift((0, 0, 0.13))
    arm.place(arm.at("holder", pose.make((0, 0, RESTING + 0.001))), height=0.085)
    arm.wait(1)


TASK = Task(
    name="Spool",
    summary="Take a dispenser's spindle out, thread it through a roll of labels, and set it back with the roll on it",
    cell=simulation_cell("B"),
    objects={"holder": HOLDER, "spindle": SPINDLE, "roll": ROLL},
    placements={
        "holder": Placement((-0.1, 0.04), (0.1, 0.22), (-20, 35)),
        "spindle": Placement((-0.003, 0.003), (-0.001, 0.001), z=RESTING, relative_to="holder"),
        "roll": Placement((0.08, 0.18), (-0.22, -0.12), (-30, 15)),
    },
    scale_ranges={"diameter": (0.85, 1.2), "width": (0.75, 1.2), "holder": (0.95, 1.2)},
    shapes=shapes,
    success=success,
    script=script,
    horizon=700,
)
