"""Convex parts, of which every object is made."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import product
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from cpgen_isaac.geometry import pose

Colour = tuple[float, float, float]
GREY: Colour = (0.6, 0.6, 0.6)

_CORNERS = np.array(list(product((-0.5, 0.5), repeat=3)))


@dataclass(frozen=True, eq=False)
class Part:
    """The convex hull of `vertices` (V, 3), given in the frame of the body that it belongs to."""

    vertices: np.ndarray
    colour: Colour = GREY
    friction: float | None = None  # None: that of the object.

    def mapped(self, function: Callable[[np.ndarray], np.ndarray]) -> "Part":
        """This part with `function` applied to its vertices."""
        return replace(self, vertices=function(self.vertices))

    def moved(self, T_new_old: np.ndarray) -> "Part":
        """This part in another frame."""
        return replace(self, vertices=pose.apply(T_new_old, self.vertices))

    @cached_property
    def as_box(self) -> tuple[np.ndarray, np.ndarray] | None:
        """The pose (7,) and size (3,) of a part that `box` made and that no transform has skewed, else None."""
        if len(self.vertices) != len(_CORNERS):
            return None
        centre, edges = self.vertices.mean(0), self.vertices[[4, 2, 1]] - self.vertices[0]
        size = np.linalg.norm(edges, axis=1)
        T_body_box = np.concatenate([centre, pose.nearest_rotation(edges.T)])
        error = np.abs(pose.apply(T_body_box, _CORNERS * size) - self.vertices).max()
        return (T_body_box, size) if error < 1e-7 else None

    @cached_property
    def planes(self) -> np.ndarray:
        """One row (n, d) per face, (F, 4), with unit outward normals: n·p + d ≤ 0 inside."""
        equations = self._hull.equations
        return equations[np.unique(equations.round(6) + 0.0, axis=0, return_index=True)[1]]

    @cached_property
    def triangles(self) -> np.ndarray:
        """Indices (F, 3) into `vertices`, anticlockwise from outside."""
        triangles = self._hull.simplices
        a, b, c = self.vertices[triangles.T]
        inward = (np.cross(b - a, c - a) * self._hull.equations[:, :3]).sum(1) < 0
        return np.where(inward[:, None], triangles[:, ::-1], triangles)

    def overlaps(self, other: "Part") -> bool:
        """Whether no face of either part separates the two, which are in one frame."""
        gaps = (a.planes[:, :3] @ b.vertices.T + a.planes[:, 3:] for a, b in ((self, other), (other, self)))
        return all(gap.min(1).max() < 0 for gap in gaps)

    @property
    def volume(self) -> float:
        return float(self._hull.volume)

    @cached_property
    def _hull(self) -> Any:
        from scipy.spatial import ConvexHull  # Isaac Sim forbids importing SciPy before it starts.

        return ConvexHull(self.vertices)


def box(size: ArrayLike, at: ArrayLike = (0, 0, 0), rotation: ArrayLike = (0, 0, 0), colour: Colour = GREY) -> Part:
    """A box of full extents `size`, centred `at`, turned by the rotation vector `rotation`."""
    return Part(pose.apply(pose.make(at, rotation), _CORNERS * np.asarray(size)), colour)
