from cpgen_isaac.geometry import pose
from cpgen_isaac.geometry.model import ObjectModel
from cpgen_isaac.geometry.part import box
from cpgen_isaac.geometry.solids import lathe
from cpgen_isaac.task.margins import Length
from cpgen_isaac.task.predicates import held_for, rests_on
from cpgen_isaac.task.script import pointing_down
from cpgen_isaac.task.task import ANY_YAW, Placement, Task
from cpgen_tasks.cells import simulation_cell
from cpgen_tasks.objects.colours import BRASS, CHARCOAL, WHITE

HOB = ObjectModel((lathe([(0.05, 0), (0.05, 0.02)], colour=CHARCOAL),), fixed=True)
PLATE = ObjectModel((lathe([(0.05, 0), (0.05, 0.006)], colour=WHITE),), fixed=True)
BUN = ObjectModel((box((0.04, 0.04, 0.03), (0, 0, 0.015), colour=BRASS),), density=400)


def success(state):
    away = {Length("hand away"): (state.T_base_tool[:, :3] - state.pose("hob")[:, :3]).norm(dim=1) - 0.18}
    return held_for(state, "warmed", rests_on(state, "bun", "hob") | away, 2.5) | rests_on(state, "bun", "plate")


def script(arm):
    grasp = pointing_down((0, 0, 0.018))
    arm.pick("bun", arm.at("bun", grasp))
    arm.place(arm.at("hob", pose.make((0, 0, 0.021))), retreat=0.2)
    arm.wait(3)
    arm.pick("bun", arm.at("bun", grasp))
    arm.place(arm.at("plate", pose.make((0, 0, 0.007))))


TASK = Task(
    name="Warm",
    summary="Put a bun on a hob, stand back while it warms, and serve it",
    cell=simulation_cell("B"),
    objects={"bun": BUN, "hob": HOB, "plate": PLATE},
    placements={
        "bun": Placement((-0.15, 0.05), (-0.28, -0.18), ANY_YAW),
        "hob": Placement((-0.1, 0.08), (-0.04, 0.04)),
        "plate": Placement((-0.12, 0.08), (0.2, 0.28)),
    },
    scale_ranges={"bun": (0.8, 1.25), "hob": (0.8, 1.25)},
    success=success,
    script=script,
)
