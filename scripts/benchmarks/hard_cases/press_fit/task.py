from cpgen_isaac.geometry import pose
from cpgen_isaac.geometry.model import ObjectModel
from cpgen_isaac.geometry.part import box
from cpgen_isaac.task.margins import Length
from cpgen_isaac.task.predicates import rests_on
from cpgen_isaac.task.script import pointing_down
from cpgen_isaac.task.task import ANY_YAW, Placement, Task
from cpgen_tasks.cells import simulation_cell
from cpgen_tasks.objects.colours import OAK, STEEL

FENCE = ObjectModel((box((0.012, 0.2, 0.02), (0.006, 0, 0.01), colour=STEEL),), fixed=True)
TILE = ObjectModel((box((0.05, 0.04, 0.025), (0, 0, 0.0125), colour=OAK),), friction=0.4, sites={"edge": (0.025, 0, 0)})


def success(state):
    edge = state.seen_from("fence", state.site("tile", "edge"))
    return {Length("tile flush"): edge[:, 0] + 0.0015, Length("tile midway"): 0.02 - edge[:, 1].abs()} | rests_on(
        state, "tile"
    )


def script(arm):
    arm.pick("tile", arm.at("tile", pointing_down((0, 0, 0.015))))
    arm.place(arm.at("fence", pose.make((-0.032, 0, 0.001))))
    arm.close()
    arm.approach(arm.at("fence", pointing_down((-0.085, 0, 0.014))))
    arm.move(arm.at("fence", pointing_down((-0.0585, 0, 0.014))), speed=0.04)
    arm.shift((-0.02, 0, 0.05))


TASK = Task(
    name="PressFit",
    summary="Set a tile down near a fence, and nudge it the last few millimetres",
    cell=simulation_cell("B"),
    objects={"tile": TILE, "fence": FENCE},
    placements={
        "tile": Placement((-0.15, 0.0), (-0.28, -0.15), ANY_YAW),
        "fence": Placement((0.05, 0.15), (0.05, 0.15), (-30, 30)),
    },
    scale_ranges={"tile": (0.85, 1.2)},
    success=success,
    script=script,
)
