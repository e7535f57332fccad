from cpgen_isaac.geometry import pose
from cpgen_isaac.geometry.model import ObjectModel
from cpgen_isaac.geometry.part import box
from cpgen_isaac.task.margins import Length
from cpgen_isaac.task.predicates import near, released, rests_on
from cpgen_isaac.task.script import pointing_down
from cpgen_isaac.task.task import Placement, Task
from cpgen_tasks.cells import simulation_cell
from cpgen_tasks.objects.colours import BRASS, CHARCOAL, OAK, STEEL, WALNUT

TOP, FLOOR = 0.012, 0.005
# The origin is in the middle of the cutting edge.
KNIFE = ObjectModel(
    (
        box((0.09, 0.002, 0.048), (0, 0, 0.024), colour=STEEL),
        box((0.06, 0.018, 0.018), (-0.075, 0, 0.04), colour=CHARCOAL),
    ),
    friction=0.8,
    sites={"edge": (0, 0, 0), "grip": (-0.062, 0, 0.042)},
)
BLOCK = ObjectModel(
    (
        box((0.16, 0.04, FLOOR), (-0.03, 0, FLOOR / 2), colour=WALNUT),
        *(box((0.07, 0.012, 0.025), (0, y, FLOOR + 0.0125), colour=WALNUT) for y in (-0.009, 0.009)),
        box((0.02, 0.024, 0.031), (-0.095, 0, FLOOR + 0.0155), colour=WALNUT),
    ),
    fixed=True,
    sites={"slot": (0, 0, FLOOR)},
)
BOARD = ObjectModel((box((0.12, 0.19, TOP), (0, 0, TOP / 2), colour=OAK),), fixed=True, friction=0.4)
# The cut between the two is 6 mm wide.
LOAF = ObjectModel((box((0.05, 0.06, 0.028), (0, 0, 0.014), colour=BRASS),), friction=0.4, sites={"cut": (0, 0.03, 0)})
SLICE = ObjectModel(
    (box((0.05, 0.024, 0.028), (0, 0, 0.014), colour=BRASS),), friction=0.4, sites={"cut": (0, -0.012, 0)}
)


def success(state):
    gap = (state.seen_from("loaf", state.site("slice", "cut")) - state.local_site("loaf", "cut"))[:, 1]
    handled = state.ever("handled", ~(state.released("slice") & state.released("loaf")))
    parted = {Length("slice parted"): gap - 0.03, "food untouched by the fingers": ~handled}
    stowed = near(state, ("knife", "edge"), ("block", "slot"), 0.012) | released(state, "knife")
    return parted | stowed | rests_on(state, "slice", "board") | rests_on(state, "loaf", "board")


def shapes(draw):
    """The slice is of the loaf's section, and the block fits the knife."""
    food = draw("width"), draw("length"), draw("height")
    knife = dict.fromkeys(("knife", "block"), (draw("blade"), 1.0, 1.0))
    return knife | {"loaf": food, "slice": food, "board": (1.0, food[1], 1.0)}


def script(arm):
    arm.pick("knife", arm.at("knife", pointing_down(arm.models["knife"].sites["grip"])), lift=0.06)
    cut = arm.at("loaf", pose.make((0, arm.models["loaf"].sites["cut"][1] + 0.003, 0)))
    for y, z, speed in (0, 0.05, 0.15), (0, 0.002, 0.06), (0.04, 0.002, 0.06), (0.036, 0.055, 0.1):
        arm.carry(pose.compose(cut, pose.make((0, y, z))), speed=speed)
    arm.place(arm.at("block", pose.make((0, 0, FLOOR + 0.001))), height=0.055)


TASK = Task(
    name="Knife",
    summary="Draw a knife from its block, part a cut slice from a loaf with the blade, and put the knife back",
    cell=simulation_cell("B"),
    objects={"block": BLOCK, "knife": KNIFE, "board": BOARD, "loaf": LOAF, "slice": SLICE},
    placements={
        "block": Placement((-0.02, 0.12), (-0.22, -0.15), (-30, 30), keep_out=0.07),
        "knife": Placement((0, 0), (0, 0), z=FLOOR, relative_to="block"),
        "board": Placement((-0.04, 0.12), (0.07, 0.16), (-30, 30)),
        "loaf": Placement((-0.004, 0.004), (-0.033, -0.033), keep_out=0.0, z=TOP, relative_to="board"),
        "slice": Placement((-0.004, 0.004), (0.015, 0.015), keep_out=0.0, z=TOP, relative_to="board"),
    },
    scale_ranges={"width": (0.8, 1.3), "length": (0.95, 1.25), "height": (0.8, 1.15), "blade": (0.95, 1.25)},
    shapes=shapes,
    success=success,
    script=script,
)
