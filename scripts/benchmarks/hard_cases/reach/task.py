from cpgen_isaac.geometry.model import ObjectModel
from cpgen_isaac.geometry.solids import lathe
from cpgen_isaac.task.margins import Length
from cpgen_isaac.task.script import pointing_down
from cpgen_isaac.task.task import ANY_YAW, Placement, Task
from cpgen_tasks.cells import simulation_cell
from cpgen_tasks.objects.colours import RED

POST = ObjectModel((lathe([(0.015, 0), (0.015, 0.08)], colour=RED),), fixed=True, sites={"top": (0, 0, 0.08)})


def success(state):
    x, y, z = (state.T_base_tool[:, :3] - state.site("post", "top")).T
    return {Length("over the post"): 0.01 - x.hypot(y), Length("at its height"): 0.01 - (z - 0.1).abs()}


def script(arm):
    arm.move(arm.at("post", pointing_down((0, 0, 0.18))))


TASK = Task(
    name="Reach",
    summary="Bring the hand to a point above a post",
    cell=simulation_cell("B"),
    objects={"post": POST},
    placements={"post": Placement((-0.15, 0.1), (-0.25, 0.25), ANY_YAW, source=(0.05, 0.15, 0))},
    scale_ranges={"post": (0.6, 1.4)},
    success=success,
    script=script,
)
