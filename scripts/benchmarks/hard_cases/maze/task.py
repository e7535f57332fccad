from cpgen_isaac.geometry import pose
from cpgen_isaac.geometry.model import ObjectModel
from cpgen_isaac.geometry.part import box
from cpgen_isaac.geometry.solids import frame, lathe
from cpgen_isaac.task.predicates import near, released
from cpgen_isaac.task.script import pointing_down
from cpgen_isaac.task.task import Placement, Task
from cpgen_tasks.cells import simulation_cell
from cpgen_tasks.objects.colours import OAK, RED

WAY = [(-0.06, -0.06), (0.06, -0.06), (0.06, 0), (-0.06, 0), (-0.06, 0.06), (0.06, 0.06)]
MAZE = ObjectModel(
    (
        box((0.19, 0.19, 0.004), (0, 0, 0.002), colour=OAK),
        *frame((0.19, 0.19), (0.17, 0.17), 0.015, 0.0115, OAK),
        *(box((0.12, 0.012, 0.015), (0.025 * side, 0.03 * side, 0.0115), colour=OAK) for side in (-1, 1)),
    ),
    fixed=True,
    friction=0.3,
    sites={"finish": (*WAY[-1], 0.004)},
)
PAWN = ObjectModel((lathe([(0.016, 0), (0.016, 0.06)], colour=RED),), sites={"foot": (0, 0, 0)})


def success(state):
    jumped = state.ever("jumped", state.height("pawn") > 0.014)
    return near(state, ("pawn", "foot"), ("maze", "finish"), 0.01) | released(state, "pawn") | {"never lifted": ~jumped}


def script(arm):
    arm.pick("pawn", arm.at("pawn", pointing_down((0, 0, 0.045))), lift=0.001)
    for x, y in WAY[1:]:
        arm.carry(arm.at("maze", pose.make((x, y, 0.005))), speed=0.1)
    arm.open()
    arm.back_off(0.06)


TASK = Task(
    name="Maze",
    summary="Slide a pawn through a maze without lifting it",
    cell=simulation_cell("B"),
    objects={"maze": MAZE, "pawn": PAWN},
    placements={
        "maze": Placement((-0.08, 0.05), (-0.15, 0.15), (-45, 45)),
        "pawn": Placement((-0.062, -0.055), (-0.062, -0.058), relative_to="maze"),
    },
    scale_ranges={"maze": (0.95, 1.35)},
    success=success,
    script=script,
)
