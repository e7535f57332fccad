from cpgen_isaac.geometry import pose
from cpgen_isaac.geometry.model import ObjectModel
from cpgen_isaac.geometry.part import box
from cpgen_isaac.geometry.solids import lathe, tube
from cpgen_isaac.task.margins import Length
from cpgen_isaac.task.predicates import rests_on
from cpgen_isaac.task.script import pointing_down
from cpgen_isaac.task.task import ANY_YAW, Placement, Task
from cpgen_tasks.cells import simulation_cell
from cpgen_tasks.objects.colours import BLUE, GREEN, RED
from cpgen_tasks.objects.mark import mark

DIE = ObjectModel((box((0.02, 0.02, 0.02), (0, 0, 0.01), colour=RED),))
COVER = ObjectModel(
    (
        *tube([(0.027, 0.03, 0), (0.027, 0.03, 0.04)], colour=BLUE, sides=12),
        lathe([(0.03, 0.04), (0.03, 0.044)], colour=BLUE),
    ),
    density=600,
)


def success(state):
    x, y, _ = state.seen_from("spot", state.pose("die")[:, :3]).T
    return {
        Length("die on the spot"): 0.035 - x.hypot(y),
        "die never held": ~state.ever("held", state.grasped("die")),
    } | rests_on(state, "cover")


def script(arm):
    arm.pick("cover", arm.at("cover", pointing_down((0, 0, 0.032))))
    arm.carry(arm.at("die", pose.make((0, 0, 0.05))))
    arm.carry(arm.at("die", pose.make((0, 0, 0.001))), speed=0.1)
    arm.carry(arm.at("spot", pose.make((0, 0, 0.001))), speed=0.1)
    arm.open()
    arm.back_off(0.06)


TASK = Task(
    name="Shell",
    summary="Cover a die with a cup, and slide the two to a mark",
    cell=simulation_cell("B"),
    objects={"cover": COVER, "die": DIE, "spot": mark((0.08, 0.08), GREEN)},
    placements={
        "cover": Placement((-0.15, 0.05), (-0.3, -0.2), ANY_YAW),
        "die": Placement((-0.12, 0.08), (-0.08, 0.02), ANY_YAW),
        "spot": Placement((-0.12, 0.08), (0.14, 0.24), z=0),
    },
    scale_ranges={"cover": (0.95, 1.15), "die": (0.8, 1.15)},
    shapes=lambda draw: {"cover": draw.upright("cover"), "die": draw.each_axis("die")},
    success=success,
    script=script,
)
