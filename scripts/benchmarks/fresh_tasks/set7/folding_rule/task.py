from math import radians

import numpy as np

from cpgen_isaac.geometry import pose
from cpgen_isaac.geometry.model import Link, ObjectModel
from cpgen_isaac.geometry.part import box
from cpgen_isaac.geometry.solids import frame
from cpgen_isaac.task.predicates import inside, released, rests_on, shut, upright
from cpgen_isaac.task.script import pointing_down
from cpgen_isaac.task.task import Placement, Task
from cpgen_tasks.cells import simulation_cell
from cpgen_tasks.objects.colours import BLUE, BRASS, OAK

OPEN = 110  # Degrees between the legs at the start.
LEG = Link(
    (box((0.11, 0.018, 0.018), (0.055, 0.01, 0.0095), colour=OAK),),
    "hinge",
    "z",
    (0.0, radians(150)),
    start=radians(OPEN),
    damping=0.001,
    dry_friction=0.002,
    relative_density=0.15,
)
RULE = ObjectModel(
    (box((0.11, 0.018, 0.019), (0.055, -0.01, 0.0095), colour=BRASS),),
    density=5000,
    friction=0.6,
    links={"leg": LEG},
    sites={"edge": (0.08, 0.019, 0.015), "grip": (0.055, 0, 0.015)},
)
CASE = ObjectModel(
    (box((0.14, 0.094, 0.004), (0, 0, 0.002), colour=BLUE), *frame((0.14, 0.094), (0.132, 0.086), 0.012, 0.01, BLUE)),
    fixed=True,
)


def success(state):
    stowed = rests_on(state, "rule", "case") | inside(state, "rule", "case") | upright(state, "rule", 5)
    return shut(state, "rule.leg", 0.05) | released(state, "rule.leg") | stowed


def shapes(draw):
    """The case is made for the rule."""
    size = draw("size")
    return {"rule": (size, size, draw("thickness")), "case": (size, size, draw("depth"))}


def script(arm):
    """Sweep the light leg round with the fingertips, and then lift both legs together."""
    sites = arm.models["rule"].sites
    hinge = arm.at("rule", pose.make())

    def behind_leg(degrees):
        fingers = pointing_down(np.add(sites["edge"], (0, 0.009, 0)), yaw=-90)
        return pose.compose(hinge, pose.make(rotation=(0, 0, radians(degrees))), fingers)

    arm.close()
    arm.approach(behind_leg(OPEN + 10))
    for degrees in np.linspace(OPEN, 4, 8):
        arm.move(behind_leg(degrees), speed=0.08)
    arm.back_off(0.05)
    arm.open()
    arm.pick("rule", arm.at("rule", pointing_down(sites["grip"])), distance=0.05, lift=0.06)
    arm.place(arm.at("case", pose.make((-sites["grip"][0], 0, 0.005))), opening=0.25)


TASK = Task(
    name="FoldingRule",
    summary="Fold a hinged rule that lies loose on the table, and put it in its case",
    cell=simulation_cell("B"),
    objects={"rule": RULE, "case": CASE},
    placements={
        "rule": Placement((-0.1, 0.03), (-0.2, -0.12), (-15, 50), keep_out=0.12, source=(-0.06, -0.16, 20)),
        "case": Placement((-0.12, 0.1), (0.14, 0.22), (-40, 40)),
    },
    scale_ranges={"size": (0.95, 1.2), "thickness": (0.9, 1.3), "depth": (0.9, 1.2)},
    horizon=800,
    shapes=shapes,
    success=success,
    script=script,
)
