from cpgen_isaac.geometry import pose
from cpgen_isaac.geometry.model import ObjectModel
from cpgen_isaac.geometry.part import box
from cpgen_isaac.task.predicates import near, rests_on
from cpgen_isaac.task.script import pointing_down
from cpgen_isaac.task.task import ANY_YAW, Placement, Task
from cpgen_tasks.cells import simulation_cell
from cpgen_tasks.objects.colours import RED, WHITE

HALF = ObjectModel((box((0.04, 0.018, 0.03), (0, 0, 0.015), colour=RED),), friction=0.6)
PLATE = ObjectModel((box((0.12, 0.12, 0.006), (0, 0, 0.003), colour=WHITE),), fixed=True)


def success(state):
    return rests_on(state, "left", "plate") | rests_on(state, "right", "plate") | near(state, "left", "right", 0.026)


def script(arm):
    arm.pick("left", arm.at("left", pointing_down((0, -0.02, 0.017))))
    arm.place(arm.at("plate", pose.make((0, 0.009, 0.007))))


TASK = Task(
    name="Squeeze",
    summary="Squeeze two blocks together in one grip, and carry both to a plate",
    cell=simulation_cell("B"),
    objects={"left": HALF, "right": HALF, "plate": PLATE},
    placements={
        "left": Placement((-0.12, 0.05), (-0.22, -0.1), ANY_YAW),
        "right": Placement((-0.004, 0.004), (-0.043, -0.037), keep_out=0, relative_to="left"),
        "plate": Placement((-0.1, 0.08), (0.1, 0.25), ANY_YAW),
    },
    scale_ranges={"both": (0.85, 1.1)},
    shapes=lambda draw: dict.fromkeys(("left", "right"), draw.each_axis("both")),
    success=success,
    script=script,
)
