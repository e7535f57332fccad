"""A scene: everything that an attempt draws. With the object models, it rebuilds the attempt's environment."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from cpgen_isaac.geometry.model import Body, ObjectModel, bodies_of
from cpgen_isaac.geometry.shape import ShapeTransform, shape_from_json


@dataclass(frozen=True, eq=False)
class Instance:
    """One object as drawn, but for its pose. A `mass` or `friction` of None leaves the asset's own."""

    asset: ObjectModel
    shape: ShapeTransform
    mass: float | None = None
    friction: float | None = None

    @cached_property
    def model(self) -> ObjectModel:
        """The asset with these draws applied."""
        model = self.asset.reshaped(self.shape)
        if self.mass is not None:
            model = replace(model, density=self.mass / model.volume)
        return model if self.friction is None else replace(model, friction=self.friction)


@dataclass(frozen=True, eq=False)
class Scene:
    objects: Mapping[str, Instance]
    poses: Mapping[str, np.ndarray]  # `T_base_object` at the start.
    arm: np.ndarray  # Joint angles (7,) at the start.
    grip_force: float

    @cached_property
    def bodies(self) -> dict[str, Body]:
        return bodies_of({name: instance.model for name, instance in self.objects.items()})

    def to_json(self) -> str:
        objects = {
            name: {
                "asset": instance.asset.digest,
                "transform": instance.shape.to_json(),
                "mass": instance.mass,
                "friction": instance.friction,
                "pose": self.poses[name].tolist(),
            }
            for name, instance in self.objects.items()
        }
        scales = {name: instance.shape.scales for name, instance in self.objects.items()}
        return json.dumps(
            {"objects": objects, "scales": scales, "arm": self.arm.tolist(), "grip_force": self.grip_force}
        )

    @classmethod
    def from_json(cls, text: str, assets: Mapping[str, ObjectModel]) -> "Scene":
        stored = json.loads(text)
        objects = {
            name: Instance(
                assets[entry["asset"]], shape_from_json(entry["transform"]), entry["mass"], entry["friction"]
            )
            for name, entry in stored["objects"].items()
        }
        poses = {name: np.array(entry["pose"]) for name, entry in stored["objects"].items()}
        return cls(objects, poses, np.array(stored["arm"]), stored["grip_force"])
