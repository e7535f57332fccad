from cpgen_isaac.geometry import pose
from cpgen_isaac.geometry.model import ObjectModel
from cpgen_isaac.geometry.part import box
from cpgen_isaac.geometry.solids import rod
from cpgen_isaac.task.predicates import hangs_on, near, upright
from cpgen_isaac.task.script import pointing_down
from cpgen_isaac.task.task import Placement, Task
from cpgen_tasks.cells import simulation_cell
from cpgen_tasks.objects.colours import BLUE, OAK, STEEL, WHITE

SCREW = 0.13  # Its height on the wall.
ENTRY, HUNG = 0.044, 0.0655  # The screw's height in the thermostat's frame, as it goes in and once it hangs.
# The back is at x = 0. It has an 18 mm opening for the screw's head, and above that a 7 mm slot for the shank.
THERMOSTAT = ObjectModel(
    (
        box((0.018, 0.056, 0.08), (-0.023, 0, 0.04), colour=WHITE),
        box((0.001, 0.036, 0.02), (-0.0325, 0, 0.055), colour=BLUE),
        box((0.014, 0.056, 0.035), (-0.007, 0, 0.0175), colour=WHITE),
        box((0.014, 0.056, 0.005), (-0.007, 0, 0.0775), colour=WHITE),
        box((0.003, 0.018, 0.007), (-0.0015, 0, 0.0715), colour=STEEL),
        *(box((0.014, 0.019, 0.04), (-0.007, y, 0.055), colour=WHITE) for y in (-0.0185, 0.0185)),
        *(box((0.003, 0.0055, 0.015), (-0.0015, y, 0.0605), colour=STEEL) for y in (-0.00625, 0.00625)),
    ),
    density=600,
    sites={"slot": (-0.0015, 0, HUNG)},
)
WALL = ObjectModel(
    (
        box((0.015, 0.18, 0.18), (0.0075, 0, 0.09), colour=OAK),
        rod((0, 0, SCREW), (-0.007, 0, SCREW), 0.0025, STEEL),
        rod((-0.007, 0, SCREW), (-0.01, 0, SCREW), 0.006, STEEL),
    ),
    fixed=True,
    friction=0.5,
    sites={"shank": (-0.0035, 0, SCREW)},
)


def success(state):
    hung = near(state, ("thermostat", "slot"), ("wall", "shank"), 0.005)
    return hung | hangs_on(state, "thermostat", "wall") | upright(state, "thermostat")


def shapes(draw):
    """Depths stay as they are, so that the back plate fits behind the screw's head."""
    return {"thermostat": (1, draw("width"), draw("height")), "wall": (1, 1, draw("wall"))}


def script(arm):
    arm.pick("thermostat", arm.at("thermostat", pointing_down((-0.02, 0, 0.06), tilt=-30)), lift=0.08)
    for x, z, speed in (-0.05, ENTRY, 0.15), (-0.002, ENTRY, 0.05), (-0.002, HUNG - 0.001, 0.04):
        arm.carry(arm.at("wall", pose.make((x, 0, SCREW - z))), speed=speed)
    arm.open()
    arm.back_off(0.07)


TASK = Task(
    name="Keyhole",
    summary="Mount a thermostat on a wall: pass its keyhole over a screw's head, and slide it down to hang",
    cell=simulation_cell("B"),
    objects={"thermostat": THERMOSTAT, "wall": WALL},
    placements={
        "thermostat": Placement((-0.02, 0.1), (-0.26, -0.12), (-40, 30)),
        "wall": Placement((0.1, 0.2), (0.05, 0.18), (-20, 35)),
    },
    scale_ranges={"width": (0.92, 1.18), "height": (0.95, 1.2), "wall": (0.9, 1.15)},
    shapes=shapes,
    success=success,
    script=script,
)
