from math import radians

from cpgen_isaac.geometry.model import Link, ObjectModel
from cpgen_isaac.geometry.part import box
from cpgen_isaac.geometry.solids import lathe
from cpgen_isaac.task.margins import Angle, Length
from cpgen_isaac.task.predicates import released
from cpgen_isaac.task.script import pointing_down
from cpgen_isaac.task.task import Placement, Task
from cpgen_tasks.cells import simulation_cell
from cpgen_tasks.objects.colours import CHARCOAL, GREEN, RED, STEEL, WHITE

TOP, TRAVEL = 0.03, 0.1
GRIP = TOP + 0.015
FADERS = {"left": (0.075, 0.01, 0.07), "right": (0.0, 0.09, 0.03)}  # Each one's y, start and goal.
KNOB = (0.0, -0.08)


def fader(y, start):
    cap = box((0.02, 0.018, 0.022), (-TRAVEL / 2, y, TOP + 0.012), colour=WHITE)
    return Link((cap,), "slide", "x", (0, TRAVEL), start=start, damping=2.0, dry_friction=0.8)


DIAL = Link(
    (
        lathe([(0.018, TOP + 0.001), (0.018, TOP + 0.004)], (*KNOB, 0), STEEL),
        box((0.034, 0.012, 0.02), (*KNOB, TOP + 0.014), colour=RED),
    ),
    "hinge",
    "z",
    (radians(-135), radians(135)),
    pivot=(*KNOB, 0),
    start=radians(45),
    damping=0.005,
    dry_friction=0.01,
)
DESK = ObjectModel(
    (
        box((0.15, 0.24, TOP), (0, 0, TOP / 2), colour=CHARCOAL),
        *(box((0.003, 0.036, 0.0004), (goal - TRAVEL / 2, y, TOP), colour=GREEN) for y, _, goal in FADERS.values()),
    ),
    fixed=True,
    links={name: fader(y, start) for name, (y, start, _) in FADERS.items()} | {"knob": DIAL},
    sites={name: (-TRAVEL / 2, y, GRIP) for name, (y, _, _) in FADERS.items()}
    | {f"{name} mark": (goal - TRAVEL / 2, y, GRIP) for name, (y, _, goal) in FADERS.items()}
    | {"knob": (*KNOB, GRIP)},
)


def success(state):
    margins = {Angle("knob set"): radians(8) - (state.joint("desk.knob") + radians(45)).abs()}
    for name in FADERS:
        goal = (state.local_site("desk", f"{name} mark") - state.local_site("desk", name))[:, 0]
        margins[Length(f"{name} fader set")] = 0.004 - (state.joint(f"desk.{name}") - goal).abs()
        margins |= released(state, f"desk.{name}")
    return margins | released(state, "desk.knob")


def shapes(draw):
    """The knob stays round."""
    size = draw("size")
    return {"desk": (size, size, draw("height"))}


def script(arm):
    sites = arm.models["desk"].sites
    arm.open(0)
    for name, goal, yaw in ("left", "left mark", 0), ("right", "right mark", 0), ("knob", "knob", -45):
        arm.approach(arm.at(f"desk.{name}", pointing_down(sites[name])), 0.05)
        arm.close()
        arm.move(arm.at("desk", pointing_down(sites[goal], yaw)), speed=0.06)
        arm.wait(0.2)
        arm.open(0)
        arm.back_off(0.05)


TASK = Task(
    name="Console",
    summary="Set a mixing desk: one fader up to its mark, another down to its mark, and a knob a quarter turn",
    cell=simulation_cell("B"),
    objects={"desk": DESK},
    placements={"desk": Placement((-0.08, 0.06), (-0.13, 0.13), (-35, 35))},
    scale_ranges={"size": (0.9, 1.25), "height": (0.9, 1.5)},
    horizon=800,
    shapes=shapes,
    success=success,
    script=script,
)
