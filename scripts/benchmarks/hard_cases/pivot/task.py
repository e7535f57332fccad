from cpgen_isaac.geometry import pose
from cpgen_isaac.geometry.model import ObjectModel
from cpgen_isaac.geometry.part import box
from cpgen_isaac.task.predicates import lifted, upright
from cpgen_isaac.task.script import pointing_down
from cpgen_isaac.task.task import Placement, Task
from cpgen_tasks.cells import simulation_cell
from cpgen_tasks.objects.colours import OAK


def success(state):
    return upright(state, "carton", axis=(1, 0, 0)) | lifted(state, "carton")


def script(arm):
    arm.close()
    arm.approach(arm.at("carton", pointing_down((0.045, 0, 0.08))))
    arm.move(arm.at("carton", pointing_down((-0.025, 0, 0.08))), speed=0.08)
    arm.shift((0, 0, 0.06))
    arm.open()
    arm.wait(0.5)
    x, y, z = arm.at("carton", pose.make((0, 0, 0.045)))[:3]
    arm.pick("carton", pointing_down((x, y, z + 0.003)), lift=0.08)


TASK = Task(
    name="Pivot",
    summary="Tip a carton onto its side, and then lift it",
    cell=simulation_cell("B"),
    objects={"carton": ObjectModel((box((0.035, 0.05, 0.09), (0, 0, 0.045), colour=OAK),), density=300)},
    placements={"carton": Placement((-0.02, 0.12), (-0.2, 0.2), (-60, 60))},
    scale_ranges={"carton": (0.85, 1.2)},
    success=success,
    script=script,
)
