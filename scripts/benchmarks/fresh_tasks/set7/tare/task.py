import numpy as np
import torch

from cpgen_isaac.geometry import pose
from cpgen_isaac.geometry.model import Link, ObjectModel
from cpgen_isaac.geometry.part import box
from cpgen_isaac.geometry.solids import lathe, tube
from cpgen_isaac.task.predicates import inside, near, rests_on
from cpgen_isaac.task.script import pointing_down
from cpgen_isaac.task.task import ANY_YAW, Placement, Task
from cpgen_tasks.cells import simulation_cell
from cpgen_tasks.objects.colours import BLUE, BRASS, RED, STEEL, WHITE

PAN = 0.028
KEY = Link((box((0.024, 0.03, 0.008), (-0.085, 0, 0.025), colour=RED),), "slide", "z", (-0.004, 0.0), dry_friction=1.0)
BALANCE = ObjectModel(
    (box((0.17, 0.12, 0.016), (-0.025, 0, 0.008), colour=WHITE), lathe([(0.05, 0.016), (0.05, PAN)], colour=STEEL)),
    fixed=True,
    links={"key": KEY},
    sites={"pan": (0, 0, PAN), "key": (-0.085, 0, 0.029)},
)
DISH = ObjectModel(
    (
        lathe([(0.03, 0), (0.03, 0.004)], colour=BLUE),
        *tube([(0.026, 0.03, 0.004), (0.026, 0.03, 0.022)], colour=BLUE, sides=12),
    ),
    sites={"base": (0, 0, 0), "grip": (0, 0, 0.014)},
)
SAMPLE = ObjectModel(
    (box((0.02, 0.02, 0.04), (0, 0, 0.02), colour=BRASS),), density=2700, sites={"grip": (0, 0, 0.033)}
)


def success(state):
    on_pan = near(state, ("dish", "base"), ("balance", "pan"), 0.018) | rests_on(state, "dish", "balance")
    ready = torch.stack([margin > 0 for margin in on_pan.values()]).all(dim=0)
    empty = ~state.touching("sample", "dish") & ~state.touching("sample", "balance")
    pressed = (state.joint("balance.key") < -0.002) & ~state.released("balance.key")
    tared = state.ever("tared", ready & empty & pressed)
    return on_pan | {"tared with the empty dish": tared.float() - 0.5} | inside(state, "sample", "dish")


def shapes(draw):
    size, width = draw("balance"), draw("sample")
    return {"balance": (size, size, 1.0), "dish": draw.upright("dish"), "sample": (width, width, draw("height"))}


def script(arm):
    arm.pick("dish", arm.at("dish", pointing_down(arm.models["dish"].sites["grip"])), lift=0.07)
    arm.place(arm.at("balance", pose.make((0, 0, PAN + 0.001))))
    arm.close()
    arm.approach(arm.at("balance", pointing_down(np.add(arm.models["balance"].sites["key"], (0, 0, 0.0055)))), 0.05)
    arm.wait(0.3)
    arm.back_off(0.06)
    arm.open()
    arm.pick("sample", arm.at("sample", pointing_down(arm.models["sample"].sites["grip"])), lift=0.08)
    arm.place(arm.at("dish", pose.make((0, 0, 0.0055))), opening=0.0)


TASK = Task(
    name="Tare",
    summary="Weigh a sample: put a dish on the balance, press the tare key, and then put the sample in the dish",
    cell=simulation_cell("B"),
    objects={"balance": BALANCE, "dish": DISH, "sample": SAMPLE},
    placements={
        "balance": Placement((-0.04, 0.12), (0.1, 0.19), (-30, 30)),
        "dish": Placement((-0.17, -0.06), (-0.22, -0.1), ANY_YAW),
        "sample": Placement((0.03, 0.13), (-0.22, -0.1), (-45, 45)),
    },
    scale_ranges={"balance": (0.9, 1.2), "dish": (0.85, 1.12), "sample": (0.8, 1.25), "height": (0.95, 1.25)},
    horizon=900,
    shapes=shapes,
    success=success,
    script=script,
)
