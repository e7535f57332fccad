from cpgen_isaac.geometry.model import ObjectModel
from cpgen_isaac.geometry.solids import lathe, tube
from cpgen_isaac.task.predicates import inside, upright
from cpgen_isaac.task.script import pointing_down
from cpgen_isaac.task.task import ANY_YAW, Placement, Task
from cpgen_tasks.cells import simulation_cell
from cpgen_tasks.objects.colours import BLUE, BRASS

ROLL = ObjectModel(tuple(tube([(0.028, 0.052, 0), (0.028, 0.052, 0.03)], colour=BRASS)), density=500)
TIN = ObjectModel(
    (
        lathe([(0.063, 0), (0.063, 0.004)], colour=BLUE),
        *tube([(0.059, 0.063, 0.004), (0.059, 0.063, 0.036)], colour=BLUE),
    ),
    fixed=True,
)


def success(state):
    return inside(state, "roll", "tin") | upright(state, "roll")


def script(arm):
    """No finger fits between the roll and the tin, so the fingers spread inside the roll to hold it."""
    arm.close()
    arm.approach(arm.at("roll", pointing_down((0, 0, 0.016))))
    arm.open()
    arm.shift((0, 0, 0.08))
    arm.move(arm.at("tin", pointing_down((0, 0, 0.096))))
    arm.move(arm.at("tin", pointing_down((0, 0, 0.021))), speed=0.1)
    arm.close()
    arm.back_off(0.07)


def shapes(draw):
    size = draw.upright("both")
    return {"roll": size, "tin": size}


TASK = Task(
    name="Tape",
    summary="Lift a roll of tape by spreading the fingers in its core, and lower it into a tin",
    cell=simulation_cell("B"),
    objects={"roll": ROLL, "tin": TIN},
    placements={
        "roll": Placement((-0.15, 0.1), (-0.26, -0.08), ANY_YAW),
        "tin": Placement((-0.15, 0.1), (0.08, 0.26), ANY_YAW),
    },
    scale_ranges={"both": (0.85, 1.1)},
    shapes=shapes,
    success=success,
    script=script,
)
