"""A claw hammer with its handle along z, and the cleanup tasks' ways with it."""

import numpy as np

from cpgen_isaac.geometry import pose
from cpgen_isaac.geometry.model import ObjectModel
from cpgen_isaac.geometry.part import box
from cpgen_isaac.geometry.solids import rod
from cpgen_isaac.schema import Vector
from cpgen_isaac.task.script import Script
from cpgen_isaac.task.task import Margins, ScaleDraw, State
from cpgen_tasks.objects.cabinet import put_away, tidy_up
from cpgen_tasks.objects.colours import RED, STEEL

LYING = ((90, 0, 0), (-90, 0, 0))
KEEP_OUT = 0.037


def hammer(length: float = 0.0475, s: float = 0.0132, density: float = 175, friction: float = 4) -> ObjectModel:
    """`length` is the handle's, and `s` half the head's thickness."""
    z = length / 2 + s
    parts = (
        box((0.024, 0.024, length), colour=RED),
        box((4 * s, 2 * s, 2 * s), (0, 0, z), colour=STEEL),
        rod((2 * s, 0, z), (2.4 * s, 0, z), 0.8 * s, STEEL),
        rod((2.4 * s, 0, z), (3.2 * s, 0, z), s, STEEL),
        box((1.41 * s, 1.9 * s, 1.41 * s), (-2 * s, 0, z), (0, np.pi / 4, 0), STEEL),
    )
    return ObjectModel(parts, density, friction)


def remodel(rng: np.random.Generator) -> dict[str, ObjectModel]:
    return {"hammer": hammer(*rng.uniform((0.045, 0.012, 100, 3), (0.05, 0.0144, 250, 5)).tolist())}


def shapes(draw: ScaleDraw) -> dict[str, Vector]:
    return dict.fromkeys(("hammer", "cabinet"), draw.each_axis("both"))


def success(state: State) -> Margins:
    return put_away(state, "hammer")


def script(arm: Script) -> None:
    def fill(floor: Vector) -> None:
        from_above = pose.compose(pose.from_rpy((0, 0, 0), np.pi / 2, 0, 0), pose.make(rotation=(0, 0, np.pi / 2)))
        arm.open()
        arm.pick("hammer", arm.at("hammer", from_above), distance=0.05, lift=0.04)
        arm.shift((0, 0, 0.15))
        lying = pose.from_rpy(np.add(floor, (0, 0.01, 0.034)), np.pi / 2, 0, 0)
        arm.place(arm.at("cabinet", lying), height=0.1, retreat=0.06, opening=0.1)

    tidy_up(arm, fill)
