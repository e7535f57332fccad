import numpy as np

from cpgen_isaac.geometry.model import ObjectModel
from cpgen_isaac.geometry.part import box
from cpgen_isaac.geometry.solids import frame
from cpgen_isaac.task.predicates import near, released
from cpgen_isaac.task.script import pointing_down
from cpgen_isaac.task.task import Placement, Task
from cpgen_tasks.cells import simulation_cell
from cpgen_tasks.objects.colours import BLUE, GREEN, RED, WALNUT, WHITE

FLOOR, PEG = 0.005, 0.005
CELLS = {
    "a": (-0.025, -0.025, FLOOR),
    "b": (0.025, -0.025, FLOOR),
    "c": (0.025, 0.025, FLOOR),
    "d": (-0.025, 0.025, FLOOR),
}
# Each tile's first and last cell, in the order in which they can move.
MOVES = {"red": ("c", "d"), "green": ("b", "c"), "blue": ("a", "b")}
BOARD = ObjectModel(
    (
        box((0.12, 0.12, FLOOR), (0, 0, FLOOR / 2), colour=WALNUT),
        *frame((0.12, 0.12), (0.102, 0.102), 0.008, FLOOR + 0.004, WALNUT),
    ),
    fixed=True,
    friction=0.25,
    sites=CELLS,
)


def tile(colour):
    slab = box((0.045, 0.045, 0.008), (0, 0, 0.004), colour=colour)
    peg = box((2 * PEG, 2 * PEG, 0.012), (0, 0, 0.014), colour=WHITE)
    return ObjectModel((slab, peg), friction=0.25, sites={"base": (0, 0, 0), "peg": (PEG, 0, 0.012)})


def start(name):
    x, y, _ = CELLS[MOVES[name][0]]
    return Placement((x - 0.001, x + 0.001), (y - 0.001, y + 0.001), keep_out=0, z=FLOOR, relative_to="board")


def success(state):
    margins = {}
    for name, (_, goal) in MOVES.items():
        lifted = state.ever(f"{name} lifted", state.height(name) > FLOOR + 0.008)
        margins |= near(state, (name, "base"), ("board", goal), 0.007) | released(state, name)
        margins[f"{name} stayed in the board"] = 0.5 - lifted.float()
    return margins


def shapes(draw):
    """The tiles fit the board."""
    size = draw("size")
    return {"board": (size, size, 1.0)} | dict.fromkeys(MOVES, (size, size, draw("height")))


def script(arm):
    """Push each tile by its peg, with the fingers shut."""
    cells = arm.models["board"].sites
    arm.close()
    for name, ends in MOVES.items():
        first, last = (np.array(cells[end]) for end in ends)
        along = (last - first) / np.linalg.norm(last - first)
        yaw = 90 * abs(along[1])
        half, _, height = arm.models[name].sites["peg"]
        behind = (0, 0, height + 0.009) - along * (half + 0.009)
        arm.approach(arm.at("board", pointing_down(first + behind - 0.007 * along, yaw)), 0.04)
        arm.move(arm.at("board", pointing_down(last + behind, yaw)), speed=0.05)
        arm.move(arm.at("board", pointing_down(last + behind - 0.005 * along, yaw)))
        arm.back_off(0.04)


TASK = Task(
    name="TilePuzzle",
    summary="Solve a sliding puzzle: move each of three tiles one cell anticlockwise, without lifting any",
    cell=simulation_cell("B"),
    objects={"board": BOARD, "red": tile(RED), "green": tile(GREEN), "blue": tile(BLUE)},
    placements={"board": Placement((-0.13, 0.08), (-0.17, 0.17), (-45, 45))} | {name: start(name) for name in MOVES},
    scale_ranges={"size": (0.9, 1.3), "height": (0.9, 1.2)},
    shapes=shapes,
    success=success,
    script=script,
)
