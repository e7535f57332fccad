from cpgen_isaac.geometry.model import ObjectModel
from cpgen_isaac.geometry.solids import lathe
from cpgen_isaac.task.margins import Length
from cpgen_isaac.task.script import pointing_down
from cpgen_isaac.task.task import ANY_YAW, Placement, Task
from cpgen_tasks.cells import simulation_cell
from cpgen_tasks.objects.colours import RED

DRUM = ObjectModel((lathe([(0.04, 0), (0.04, 0.04)], colour=RED),), fixed=True)


def success(state):
    on = ~state.released("drum")
    done = state.ever("beat 1", on)
    for beat in "2", "3":
        done = state.ever(f"beat {beat}", state.ever(f"off before {beat}", done & ~on) & on)
    return {"three beats": done, Length("hand raised"): state.T_base_tool[:, 2] - 0.15}


def script(arm):
    arm.close()
    for _ in range(3):
        arm.approach(arm.at("drum", pointing_down((0, 0, 0.0485))), 0.03)
    arm.shift((0, 0, 0.25))


TASK = Task(
    name="Drum",
    summary="Tap a drum three times with a fingertip, and raise the hand",
    cell=simulation_cell("B"),
    objects={"drum": DRUM},
    placements={"drum": Placement((-0.12, 0.08), (-0.2, 0.2), ANY_YAW)},
    scale_ranges={"drum": (0.7, 1.4)},
    shapes=lambda draw: {"drum": draw.upright("drum")},
    success=success,
    script=script,
)
