from cpgen_isaac.geometry import pose
from cpgen_isaac.geometry.model import ObjectModel
from cpgen_isaac.geometry.part import box
from cpgen_isaac.task.predicates import rests_on
from cpgen_isaac.task.script import pointing_down
from cpgen_isaac.task.task import Placement, Task
from cpgen_tasks.cells import simulation_cell
from cpgen_tasks.objects.colours import OAK, RED

BAR = ObjectModel((box((0.12, 0.022, 0.02), (0, 0, 0.01), colour=RED),), density=500, friction=0.3)
PIERS = ObjectModel(tuple(box((0.06, 0.02, 0.0205), (0, y, 0.01025), colour=OAK) for y in (-0.024, 0.024)), fixed=True)
SLAB = ObjectModel((box((0.06, 0.07, 0.02), (0, 0, 0.01), colour=OAK),))


def success(state):
    return rests_on(state, "bar", "slab") | rests_on(state, "slab", "piers")


def script(arm):
    arm.pick("bar", arm.at("bar", pointing_down((-0.045, 0, 0.012))), lift=0)
    arm.carry(arm.at("piers", pose.make((-0.105, 0, 0))), speed=0.06)
    arm.shift((0, 0, 0.08))
    arm.place(arm.at("slab", pose.make((0, 0, 0.021))))


TASK = Task(
    name="Jenga",
    summary="Draw a bar out from under a slab, and lay it on top",
    cell=simulation_cell("B"),
    objects={"bar": BAR, "piers": PIERS, "slab": SLAB},
    placements={
        "piers": Placement((-0.02, 0.1), (-0.15, 0.15), (-60, 60)),
        "bar": Placement((-0.035, -0.025), (0, 0), z=0, keep_out=0, relative_to="piers"),
        "slab": Placement((-0.003, 0.003), (-0.003, 0.003), z=0.021, keep_out=0, relative_to="piers"),
    },
    scale_ranges={"bar": (0.95, 1.2), "slab": (0.85, 1.1)},
    shapes=lambda draw: {"bar": (draw("bar"), 1.0, 1.0), "slab": draw.each_axis("slab")},
    success=success,
    script=script,
)
