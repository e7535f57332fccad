from cpgen_isaac.geometry import pose
from cpgen_isaac.geometry.model import ObjectModel
from cpgen_isaac.geometry.part import box
from cpgen_isaac.geometry.solids import frame, lathe
from cpgen_isaac.task.predicates import inside, near, released, upright
from cpgen_isaac.task.script import pointing_down
from cpgen_isaac.task.task import Placement, Task
from cpgen_tasks.cells import simulation_cell
from cpgen_tasks.objects.colours import CHARCOAL, GREEN, OAK, WALNUT, WHITE

SQUARE, TOP = 0.055, 0.01
SQUARES = {"bishop": (0, 1), "rook": (2, 3), "pawn_a": (0, 0), "pawn_b": (2, 2), "pawn_c": (1, 3)}
PAWNS = "pawn_a", "pawn_b", "pawn_c"
NARROW = -0.15  # The fingers open to 34 mm, to pass between neighbours.


def centre(rank, file):
    return (rank - 1.5) * SQUARE, (file - 1.5) * SQUARE


def piece(height, crown, colour):
    parts = (
        lathe([(0.015, 0), (0.015, 0.005), (0.009, 0.012)], colour=colour, sides=12),
        lathe([(0.009, 0.012), (0.009, height - 0.006), (crown, height)], colour=colour, sides=12),
    )
    return ObjectModel(parts, density=1500, sites={"base": (0, 0, 0), "grip": (0, 0, height - 0.016)})


BOARD = ObjectModel(
    tuple(
        box((SQUARE, SQUARE, TOP), (*centre(rank, file), TOP / 2), colour=OAK if (rank + file) % 2 else WALNUT)
        for rank in range(4)
        for file in range(4)
    ),
    fixed=True,
    sites={name: (*centre(*square), TOP) for name, square in SQUARES.items()},
)
BOX = ObjectModel(
    (box((0.1, 0.1, 0.004), (0, 0, 0.002), colour=GREEN), *frame((0.1, 0.1), (0.092, 0.092), 0.016, 0.012, GREEN)),
    fixed=True,
)


def on_square(name):
    x, y = centre(*SQUARES[name])
    return Placement((x - 0.003, x + 0.003), (y - 0.003, y + 0.003), keep_out=0.0, z=TOP, relative_to="board")


def success(state):
    margins = inside(state, "rook", "box") | released(state, "bishop")
    for name, square in ({pawn: pawn for pawn in PAWNS} | {"bishop": "rook"}).items():
        margins |= near(state, (name, "base"), ("board", square), 0.012) | upright(state, name)
    return margins


def shapes(draw):
    """The board stays square, and the pieces round."""
    size, girth = draw("board"), draw("girth")
    return {name: (girth, girth, draw("height")) for name in SQUARES} | {"board": (size, size, 1.0)}


def script(arm):
    x, y, z = arm.models["board"].sites["rook"]
    arm.open(NARROW)
    for name, onto, spot in ("rook", "box", (0, 0, 0.005)), ("bishop", "board", (x, y, z + 0.001)):
        arm.pick(name, arm.at(name, pointing_down(arm.models[name].sites["grip"])), lift=0.07)
        arm.place(arm.at(onto, pose.make(spot)), height=0.075, retreat=0.07, opening=NARROW)


TASK = Task(
    name="ChessCapture",
    summary="Capture at chess: take a rook off a crowded board, and move a bishop to its square",
    cell=simulation_cell("B"),
    objects={
        "board": BOARD,
        "box": BOX,
        "bishop": piece(0.055, 0.002, WHITE),
        "rook": piece(0.048, 0.009, CHARCOAL),
        "pawn_a": piece(0.036, 0.005, WHITE),
        "pawn_b": piece(0.036, 0.005, CHARCOAL),
        "pawn_c": piece(0.036, 0.005, CHARCOAL),
    },
    placements={
        "board": Placement((-0.06, 0.04), (0.04, 0.12), (-20, 20)),
        "box": Placement((-0.12, 0.1), (-0.25, -0.19), (-30, 30)),
    }
    | {name: on_square(name) for name in SQUARES},
    scale_ranges={"board": (0.95, 1.15), "girth": (0.85, 1.15), "height": (0.9, 1.2)},
    shapes=shapes,
    success=success,
    script=script,
)
