import torch

from cpgen_isaac.geometry import pose
from cpgen_isaac.geometry.model import ObjectModel
from cpgen_isaac.geometry.part import box
from cpgen_isaac.task.predicates import rests_on
from cpgen_isaac.task.script import pointing_down
from cpgen_isaac.task.task import Placement, Task
from cpgen_tasks.cells import simulation_cell
from cpgen_tasks.objects.colours import OAK, RED, STEEL, WALNUT

STROKES, TOP = 3, 0.026
# Two fences, each with a 7 mm slot, and a batten clamped between them.
MITRE_BOX = ObjectModel(
    (
        box((0.06, 0.13, 0.01), (0, 0, 0.005), colour=WALNUT),
        *(box((0.01, 0.06, 0.036), (x, y, 0.028), colour=WALNUT) for x in (-0.025, 0.025) for y in (-0.0335, 0.0335)),
        box((0.03, 0.17, TOP - 0.01), (0, 0, (TOP + 0.01) / 2), colour=OAK),
    ),
    fixed=True,
    friction=0.3,
    sites={"cut": (0, 0, TOP)},
)
SAW = ObjectModel(
    (
        box((0.15, 0.002, 0.032), (0, 0, 0.016), colour=STEEL),
        box((0.045, 0.026, 0.055), (-0.0975, 0, 0.0275), colour=RED),
    ),
    friction=0.3,
    sites={"teeth": (0, 0, 0), "toe": (0.05, 0, 0), "grip": (-0.095, 0, 0.04)},
)


def success(state):
    cut = state.local_site("mitre_box", "cut")
    teeth, toe = (state.seen_from("mitre_box", state.site("saw", site)) - cut for site in ("teeth", "toe"))
    cutting = (teeth[:, 1:].norm(dim=-1) < 0.004) & (toe[:, 1:].norm(dim=-1) < 0.006)
    done = torch.ones_like(cutting)
    for stroke in range(STROKES):
        done = state.ever(f"push {stroke}", done & cutting & (teeth[:, 0] > 0.015))
        done = state.ever(f"pull {stroke}", done & cutting & (teeth[:, 0] < -0.015))
    return {"three full strokes": done.float() - 0.5} | rests_on(state, "saw")


def shapes(draw):
    return {"saw": (draw("blade"), draw("saw"), draw("saw")), "mitre_box": (draw("width"), draw("box"), draw("box"))}


def script(arm):
    height = arm.models["mitre_box"].sites["cut"][2] + 0.0005
    home = arm.at("saw", pose.make((0, 0, 0.001)))
    arm.pick("saw", arm.at("saw", pointing_down(arm.models["saw"].sites["grip"])), lift=0.08)
    for x, z in (0, 0.05), (0, 0), *[(0.025, 0), (-0.025, 0)] * STROKES, (-0.025, 0.05):
        arm.carry(arm.at("mitre_box", pose.make((x, 0, height + z))), speed=0.1)
    arm.place(home, height=0.075)


TASK = Task(
    name="MitreSaw",
    summary="Make three saw strokes on a batten through the slots of a mitre box, and put the saw down",
    cell=simulation_cell("B"),
    objects={"mitre_box": MITRE_BOX, "saw": SAW},
    placements={
        "mitre_box": Placement((-0.03, 0.14), (0.08, 0.18), (-35, 35)),
        "saw": Placement((-0.06, 0.12), (-0.19, -0.12), (-35, 35)),
    },
    scale_ranges={"blade": (0.95, 1.25), "saw": (0.9, 1.2), "width": (0.8, 1.15), "box": (0.85, 1.25)},
    horizon=800,
    shapes=shapes,
    success=success,
    script=script,
)
