"""Shape transforms: functions on the points of an object's own frame, applied to its parts and its keypoints alike."""

from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np

from cpgen_isaac.errors import UserError, unknown


class ShapeTransform(Protocol):
    """The paper's X, from an object's nominal shape to a drawn one."""

    @property
    def scales(self) -> tuple[float, float, float]:
        """How much the object grows along each of its axes."""

    def __call__(self, points: np.ndarray) -> np.ndarray:
        """Where nominal `points` (..., 3) lie on the drawn shape."""

    def invert(self, points: np.ndarray) -> np.ndarray:
        """Where `points` (..., 3) of the drawn shape lie on the nominal one."""

    def to_json(self) -> dict[str, Any]:
        """Its kind and parameters, as `shape_from_json` reads them."""


@dataclass(frozen=True)
class Scale:
    """A factor for each axis, about the object's origin."""

    scales: tuple[float, float, float] = (1.0, 1.0, 1.0)

    def __call__(self, points: np.ndarray) -> np.ndarray:
        return points * self.scales

    def invert(self, points: np.ndarray) -> np.ndarray:
        return points / self.scales

    def to_json(self) -> dict[str, Any]:
        return {"kind": "scale", "factors": [float(factor) for factor in self.scales]}


def shape_from_json(stored: dict[str, Any]) -> ShapeTransform:
    if stored["kind"] != "scale":
        raise UserError(unknown("shape transform", stored["kind"], ["scale"]))
    return Scale(tuple(stored["factors"]))
