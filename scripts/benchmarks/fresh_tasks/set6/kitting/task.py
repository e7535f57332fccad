from cpgen_isaac.geometry import pose
from cpgen_isaac.geometry.model import ObjectModel
from cpgen_isaac.geometry.part import box
from cpgen_isaac.geometry.solids import frame, lathe, tube
from cpgen_isaac.task.predicates import near, released, upright
from cpgen_isaac.task.script import pointing_down
from cpgen_isaac.task.task import Placement, Task
from cpgen_tasks.cells import simulation_cell
from cpgen_tasks.objects.colours import BLUE, BRASS, CHARCOAL, STEEL, WHITE

FLOOR, DEPTH = 0.006, 0.012
POCKETS = {"bush": -0.06, "relay": 0.0, "spacer": 0.06}


def component(part, height):
    return ObjectModel((part,), density=2000, sites={"base": (0, 0, 0), "top": (0, 0, height)})


BUSH = component(lathe([(0.015, 0), (0.015, 0.04)], colour=BRASS), 0.04)
RELAY = component(box((0.045, 0.025, 0.036), (0, 0, 0.018), colour=BLUE), 0.036)
SPACER = component(lathe([(0.015, 0), (0.015, 0.045)], colour=STEEL, sides=6), 0.045)
# Each pocket leaves 2 mm on each side.
TRAY = ObjectModel(
    (
        box((0.18, 0.06, FLOOR), (0, 0, FLOOR / 2), colour=CHARCOAL),
        *tube([(0.017, 0.023, z) for z in (FLOOR, FLOOR + DEPTH)], (POCKETS["bush"], 0, 0), WHITE, 12),
        *frame((0.059, 0.039), (0.049, 0.029), DEPTH, FLOOR + DEPTH / 2, WHITE),
        *tube([(0.015, 0.023, z) for z in (FLOOR, FLOOR + DEPTH)], (POCKETS["spacer"], 0, 0), WHITE, 6),
    ),
    fixed=True,
    friction=0.4,
    sites={name: (x, 0, FLOOR) for name, x in POCKETS.items()},
)


def success(state):
    margins = {}
    for name in POCKETS:
        margins |= near(state, (name, "base"), ("tray", name), 0.005) | upright(state, name, 5) | released(state, name)
    return margins


def shapes(draw):
    """The tray is cut for its parts, whose heights vary on their own."""
    size = draw("size")
    return {name: (size, size, draw("height")) for name in POCKETS} | {"tray": (size, size, 1.0)}


def script(arm):
    for name in POCKETS:
        top = arm.models[name].sites["top"][2]
        yaw = 30 if name == "spacer" else 0  # Across two flats.
        arm.pick(name, arm.at(name, pointing_down((0, 0, top - 0.008), yaw)), distance=0.07, lift=0.08)
        arm.place(arm.at("tray", pose.make(arm.models["tray"].sites[name])), height=0.07)


TASK = Task(
    name="Kitting",
    summary="Fill a kit tray: a round bush, a relay and a hexagonal spacer, each into the pocket of its shape",
    cell=simulation_cell("B"),
    objects={"tray": TRAY, "bush": BUSH, "relay": RELAY, "spacer": SPACER},
    placements={
        "tray": Placement((-0.06, 0.04), (0.08, 0.19), (-30, 30)),
        "bush": Placement((-0.16, -0.11), (-0.23, -0.08)),
        "relay": Placement((-0.04, 0.01), (-0.23, -0.08), (-45, 45)),
        "spacer": Placement((0.08, 0.13), (-0.23, -0.08), (-30, 30)),
    },
    scale_ranges={"size": (0.85, 1.25), "height": (0.9, 1.25)},
    horizon=900,
    shapes=shapes,
    success=success,
    script=script,
)
