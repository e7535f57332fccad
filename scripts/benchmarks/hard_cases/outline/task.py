from cpgen_isaac.geometry import pose
from cpgen_isaac.geometry.model import ObjectModel
from cpgen_isaac.geometry.part import box
from cpgen_isaac.task.margins import Length
from cpgen_isaac.task.predicates import released
from cpgen_isaac.task.script import pointing_down
from cpgen_isaac.task.task import Placement, Task
from cpgen_tasks.cells import simulation_cell
from cpgen_tasks.objects.colours import GREEN, OAK
from cpgen_tasks.objects.mark import mark

RULER = ObjectModel((box((0.14, 0.025, 0.03), (0, 0, 0.015), colour=OAK),), friction=0.5, sites={"end": (0.07, 0, 0)})


def success(state):
    x, y, _ = state.seen_from("line", state.pose("ruler")[:, :3]).T
    askew = state.seen_from("line", state.site("ruler", "end"))[:, 1].abs()
    on_line = {Length("on the line"): 0.01 - x.hypot(y), Length("along the line"): 0.008 - askew}
    return on_line | released(state, "ruler") | {"never lifted": ~state.ever("lifted", state.height("ruler") > 0.01)}


def script(arm):
    arm.pick("ruler", arm.at("ruler", pointing_down((0, 0, 0.02))), lift=0.001)
    arm.carry(arm.at("line", pose.make((0, 0, 0.001))))
    arm.open()
    arm.back_off(0.06)


TASK = Task(
    name="Outline",
    summary="Slide a ruler onto a line, and along it",
    cell=simulation_cell("B"),
    objects={"ruler": RULER, "line": mark((0.16, 0.03), GREEN)},
    placements={
        "ruler": Placement((-0.1, 0.05), (-0.2, -0.1), (-45, 45)),
        "line": Placement((-0.1, 0.05), (0.08, 0.18), (-45, 45), z=0),
    },
    scale_ranges={"ruler": (0.85, 1.15)},
    success=success,
    script=script,
)
