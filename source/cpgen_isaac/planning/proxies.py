"""Boxes and spheres that stand in for convex parts, for a planner that knows no other shapes."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import product

import numpy as np

from cpgen_isaac.geometry import pose
from cpgen_isaac.geometry.part import Part

_LATTICE = np.array(list(product(np.linspace(-0.5, 0.5, 5), repeat=3)))


def bounding_boxes(parts: Sequence[Part]) -> np.ndarray:
    """A box around each part, (P, 10): its pose in the parts' frame, then its size. A box gives itself."""
    alike = defaultdict(list)
    for index, part in enumerate(parts):
        alike[len(part.vertices)].append(index)
    boxes = np.empty((len(parts), 10))
    for indices in alike.values():
        boxes[indices] = _boxes(np.stack([parts[index].vertices for index in indices]))
    return boxes


def _boxes(vertices: np.ndarray) -> np.ndarray:
    """For (P, V, 3), the smallest of three boxes: along the frame's axes, the principal axes, or the first edges."""
    centred = vertices - vertices.mean(1, keepdims=True)
    principal = np.linalg.eigh(centred.swapaxes(1, 2) @ centred)[1]
    edges = np.linalg.qr((vertices[:, 1:4] - vertices[:, :1]).swapaxes(1, 2))[0]
    axes = np.stack([np.broadcast_to(np.eye(3), principal.shape), principal, edges])
    axes[..., 2] = np.cross(axes[..., 0], axes[..., 1])
    local = vertices @ axes
    best = np.ptp(local, axis=2).prod(-1).argmin(0), np.arange(len(vertices))
    axes, low, high = axes[best], local[best].min(1), local[best].max(1)
    return np.column_stack([np.einsum("pij,pj->pi", axes, (low + high) / 2), pose.nearest_rotation(axes), high - low])


def spheres(parts: Sequence[Part], count: int) -> np.ndarray:
    """`count` spheres (count, 4), as centre and radius, that hold a lattice of points through every part's box."""

    def around(points: np.ndarray) -> tuple[np.ndarray, float, np.ndarray]:
        centre = (points.min(0) + points.max(0)) / 2
        return centre, np.linalg.norm(points - centre, axis=1).max(), points

    boxes = bounding_boxes(parts)[:, None]
    clusters = [around(pose.apply(boxes[..., :7], _LATTICE * boxes[..., 7:]).reshape(-1, 3))]
    while len(clusters) < count:
        centre, _, points = clusters.pop(int(np.argmax([radius for _, radius, _ in clusters])))
        axis = np.ptp(points, axis=0).argmax()
        below = points[:, axis] < centre[axis]
        clusters += [around(points[below]), around(points[~below])]
    return np.array([[*centre, radius] for centre, radius, _ in clusters])
