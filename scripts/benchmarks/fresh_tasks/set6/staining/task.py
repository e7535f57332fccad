from cpgen_isaac.geometry import pose
from cpgen_isaac.geometry.model import ObjectModel
from cpgen_isaac.geometry.part import box
from cpgen_isaac.geometry.solids import frame
from cpgen_isaac.task.predicates import held_for, near, rests_on, upright
from cpgen_isaac.task.script import pointing_down
from cpgen_isaac.task.task import Placement, Task
from cpgen_tasks.cells import simulation_cell
from cpgen_tasks.objects.colours import BLUE, CHARCOAL, STEEL, WHITE

CARRIER = ObjectModel(
    (
        box((0.044, 0.032, 0.008), (0, 0, 0.004), colour=CHARCOAL),
        *(box((0.003, 0.026, 0.03), (x, 0, 0.023), colour=WHITE) for x in (-0.018, -0.01, 0.01, 0.018)),
        box((0.008, 0.008, 0.052), (0, 0, 0.034), colour=CHARCOAL),
        box((0.02, 0.014, 0.022), (0, 0, 0.071), colour=CHARCOAL),
    ),
    sites={"base": (0, 0, 0), "grip": (0, 0, 0.072)},
)
BLOTTER = ObjectModel((box((0.09, 0.08, 0.004), (0, 0, 0.002), colour=WHITE),), fixed=True)


def bath(colour):
    floor = box((0.068, 0.056, 0.004), (0, 0, 0.002), colour=colour)
    walls = frame((0.068, 0.056), (0.06, 0.048), 0.044, 0.026, colour)
    return ObjectModel((floor, *walls), density=2500, sites={"deep": (0, 0, 0.008)})


def success(state):
    soaked = held_for(state, "soaked in dye", near(state, ("carrier", "base"), ("dye", "deep"), 0.01), 1.5)
    dipped = near(state, ("carrier", "base"), ("rinse", "deep"), 0.01).popitem()[1] > 0
    first = state.ever("first dunk", (soaked["soaked in dye"] > 0) & dipped)
    raised = state.ever("raised", first & (state.height("carrier") > 0.035))
    rinsed = {"rinsed twice after the dye": state.ever("second dunk", raised & dipped)}
    baths = upright(state, "dye") | upright(state, "rinse")
    return soaked | rinsed | baths | rests_on(state, "carrier", "blotter") | upright(state, "carrier")


def shapes(draw):
    """The baths take the carrier, and its grip stays above their rims."""
    length, width = draw("size"), draw("size")
    baths = {name: (length, width, draw("depth")) for name in ("dye", "rinse")}
    return baths | {"carrier": (length, width, draw("stem"))}


def script(arm):
    def dip(name, *heights):
        for z in heights:
            arm.carry(arm.at(name, pose.make((0, 0, z))))

    arm.pick("carrier", arm.at("carrier", pointing_down(arm.models["carrier"].sites["grip"])), lift=0.07)
    dip("dye", 0.07, 0.008)
    arm.wait(2.0)
    dip("dye", 0.07)
    dip("rinse", 0.07, 0.008, 0.045, 0.008, 0.07)
    arm.place(arm.at("blotter", pose.make((0, 0, 0.005))), height=0.065)


TASK = Task(
    name="Staining",
    summary="Stain slides: soak their carrier in dye, dunk it twice in a rinse, and stand it on a blotter",
    cell=simulation_cell("B"),
    objects={"carrier": CARRIER, "dye": bath(BLUE), "rinse": bath(STEEL), "blotter": BLOTTER},
    placements={
        "carrier": Placement((-0.15, -0.06), (-0.22, -0.1), (-45, 45)),
        "dye": Placement((0.04, 0.12), (-0.18, -0.06), (-30, 30)),
        "rinse": Placement((0.04, 0.12), (0.06, 0.18), (-30, 30)),
        "blotter": Placement((-0.15, -0.07), (0.1, 0.22), (-30, 30)),
    },
    scale_ranges={"size": (0.85, 1.3), "depth": (0.85, 1.1), "stem": (0.95, 1.15)},
    horizon=800,
    shapes=shapes,
    success=success,
    script=script,
)
