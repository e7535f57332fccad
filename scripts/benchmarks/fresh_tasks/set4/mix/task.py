from math import radians

from cpgen_isaac.geometry import pose
from cpgen_isaac.geometry.model import ObjectModel
from cpgen_isaac.geometry.part import box
from cpgen_isaac.geometry.solids import lathe, tube
from cpgen_isaac.task.predicates import inside
from cpgen_isaac.task.script import pointing_down
from cpgen_isaac.task.task import ANY_YAW, Placement, Task
from cpgen_tasks.cells import simulation_cell
from cpgen_tasks.objects.colours import RED, STEEL, WHITE

VIAL = ObjectModel(
    (lathe([(0.013, 0), (0.013, 0.07)], colour=WHITE), lathe([(0.014, 0.07), (0.014, 0.085)], colour=RED))
)
ANALYSER = ObjectModel(
    (box((0.09, 0.09, 0.015), (0, 0, 0.0075), colour=STEEL), *tube([(0.02, 0.03, 0.015), (0.02, 0.03, 0.045)])),
    fixed=True,
)


def success(state):
    tipped = (state.tilt("vial") > radians(38)) & state.grasped("vial")
    level = state.tilt("vial") < radians(12)
    done = state.ever("tipped once", tipped)
    for event, happening in ("level once", level), ("tipped twice", tipped), ("level twice", level), ("mixed", tipped):
        done = state.ever(event, done & happening)
    return {"tipped three times": done} | inside(state, "vial", "analyser")


def script(arm):
    arm.pick("vial", arm.at("vial", pointing_down((0, 0, 0.07))), lift=0.15)
    level = arm.tool
    for _ in range(3):
        arm.move(pose.compose(level, pose.make(rotation=(radians(48), 0, 0))), speed=0.2)
        arm.move(level, speed=0.2)
    arm.place(arm.at("analyser", pose.make((0, 0, 0.016))), height=0.06)


TASK = Task(
    name="Mix",
    summary="Mix a sample by tipping its vial three times in the air, and load it into an analyser",
    cell=simulation_cell("B"),
    objects={"vial": VIAL, "analyser": ANALYSER},
    placements={
        "vial": Placement((-0.15, 0.08), (-0.25, -0.05), ANY_YAW),
        "analyser": Placement((-0.12, 0.1), (0.1, 0.25), ANY_YAW),
    },
    scale_ranges={"vial": (0.85, 1.2), "analyser": (0.95, 1.2)},
    shapes=lambda draw: {"vial": draw.upright("vial"), "analyser": draw.upright("analyser")},
    success=success,
    script=script,
)
