"""The one description of an object, from which come its USD, its planning obstacles and its mass."""

import hashlib
import json
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from cpgen_isaac.geometry.part import Part
from cpgen_isaac.geometry.shape import ShapeTransform


@dataclass(frozen=True, eq=False)
class ObjectModel:
    """A rigid object made of convex parts. A `fixed` one stays where the reset puts it."""

    parts: tuple[Part, ...]
    density: float = 1000.0
    friction: float = 1.0
    fixed: bool = False

    def reshaped(self, shape: ShapeTransform) -> "ObjectModel":
        return replace(self, parts=tuple(part.mapped(shape) for part in self.parts))

    @cached_property
    def vertices(self) -> np.ndarray:
        """The vertices (V, 3) of all parts."""
        return np.concatenate([part.vertices for part in self.parts])

    @property
    def bounds(self) -> tuple[np.ndarray, np.ndarray]:
        """The lowest and the highest corner (3,) of the bounding box, in the object's frame."""
        return self.vertices.min(0), self.vertices.max(0)

    @property
    def mass(self) -> float:
        """In kg. Where parts overlap, both count."""
        return self.density * sum(part.volume for part in self.parts)

    @cached_property
    def digest(self) -> str:
        """The name under which a dataset stores this model."""
        return hashlib.sha256(self.to_json().encode()).hexdigest()[:16]

    def to_json(self) -> str:
        parts = [{"vertices": part.vertices.tolist(), "colour": part.colour} for part in self.parts]
        return json.dumps({"parts": parts, "density": self.density, "friction": self.friction, "fixed": self.fixed})

    @classmethod
    def from_json(cls, text: str) -> "ObjectModel":
        stored: dict[str, Any] = json.loads(text)
        parts = tuple(Part(np.array(part["vertices"]), tuple(part["colour"])) for part in stored.pop("parts"))
        return cls(parts, **stored)
