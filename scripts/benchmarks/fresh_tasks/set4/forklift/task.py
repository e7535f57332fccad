from cpgen_isaac.geometry import pose
from cpgen_isaac.geometry.model import ObjectModel
from cpgen_isaac.geometry.part import box
from cpgen_isaac.task.predicates import rests_on
from cpgen_isaac.task.script import pointing_down
from cpgen_isaac.task.task import Placement, Task
from cpgen_tasks.cells import simulation_cell
from cpgen_tasks.objects.colours import CHARCOAL, OAK, RED, STEEL, WHITE

FORK = ObjectModel(
    (
        box((0.03, 0.044, 0.01), (0, 0, 0.005), colour=RED),
        box((0.024, 0.02, 0.07), (0, 0, 0.045), colour=RED),
        *(box((0.1, 0.008, 0.004), (0.065, y, 0.002), colour=STEEL) for y in (-0.018, 0.018)),
    ),
    density=600,
)
PALLET = ObjectModel(
    (
        box((0.06, 0.09, 0.005), (0, 0, 0.0205), colour=OAK),
        *(box((0.06, 0.01, 0.018), (0, y, 0.009), colour=OAK) for y in (-0.04, 0.04)),
        box((0.04, 0.05, 0.025), (0, 0, 0.0355), colour=WHITE),
    ),
    density=250,
)
DOCK = ObjectModel((box((0.1, 0.13, 0.04), (0, 0, 0.02), colour=CHARCOAL),), fixed=True)


def success(state):
    by_hand = state.ever("by hand", ~state.released("pallet"))
    return {"pallet never touched by a finger": ~by_hand} | rests_on(state, "pallet", "dock") | rests_on(state, "fork")


def script(arm):
    arm.pick("fork", arm.at("fork", pointing_down((0, 0, 0.065))), lift=0.08)
    arm.carry(arm.at("pallet", pose.make((-0.17, 0, 0.08))))
    arm.carry(arm.at("pallet", pose.make((-0.17, 0, 0.007))))
    arm.carry(arm.at("pallet", pose.make((-0.072, 0, 0.007))), speed=0.1)
    arm.shift((0, 0, 0.08))
    for x, z in (-0.072, 0.087), (-0.072, 0.047), (-0.18, 0.047):
        arm.carry(arm.at("dock", pose.make((x, 0, z))), speed=0.1)
    arm.carry(arm.at("dock", pose.make((-0.18, 0, 0.001))))
    arm.open()
    arm.back_off(0.06)


TASK = Task(
    name="Forklift",
    summary="Slide a fork under a pallet, lift the pallet onto a dock, and draw the fork out",
    cell=simulation_cell("B"),
    objects={"fork": FORK, "pallet": PALLET, "dock": DOCK},
    placements={
        "fork": Placement((-0.18, -0.08), (-0.34, -0.26), (-25, 25), keep_out=0.03),
        "pallet": Placement((0.08, 0.16), (-0.12, -0.02), (-20, 20)),
        "dock": Placement((0.08, 0.16), (0.16, 0.26), (-10, 35)),
    },
    scale_ranges={"pallet": (0.9, 1.2), "dock": (0.85, 1.3)},
    success=success,
    script=script,
)
