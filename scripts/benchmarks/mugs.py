"""Mugs of many designs, as exact convex parts. Each has an origin and a heading of its own, and no sites."""

from itertools import pairwise, product

import numpy as np

from cpgen_isaac.assets.surfaces import grid, level_surface
from cpgen_isaac.geometry import pose
from cpgen_isaac.geometry.model import ObjectModel
from cpgen_isaac.geometry.part import Part
from cpgen_isaac.geometry.solids import lathe, tube
from cpgen_isaac.geometry.surface import Surface

DESIGNS = list(product(("round", "square", "D"), ("high", "low"), ("straight", "tapered")))
HALVES = {"tuning": 0, "held_out": 1}  # Their seeds.


def make_mugs(half: str, each: int = 2) -> dict[str, ObjectModel]:
    """`each` mugs of every design, by name."""
    rng = np.random.default_rng(HALVES[half])
    return {f"{'_'.join(design)}_{number}": make_mug(*design, rng) for number in range(each) for design in DESIGNS}


def make_mug(handle: str, place: str, body: str, rng: np.random.Generator) -> ObjectModel:
    height, top, wall = rng.uniform(0.085, 0.115), rng.uniform(0.037, 0.048), rng.uniform(0.004, 0.007)
    bottom = top * (rng.uniform(0.68, 0.85) if body == "tapered" else 1.0)
    thickness, width = rng.uniform(0.006, 0.009), rng.uniform(0.01, 0.016)

    def radius(z: np.ndarray | float) -> np.ndarray | float:
        return bottom + (top - bottom) * z / height

    inner = _opening(handle, rng)
    tangents = np.diff(inner, axis=0) / np.linalg.norm(np.diff(inner, axis=0), axis=1, keepdims=True)
    before, after = np.vstack([tangents[:1], tangents]), np.vstack([tangents, tangents[-1:]])
    mitres = (before + after) / (1 + (before * after).sum(1, keepdims=True))
    edges = np.stack([inner, inner + thickness * mitres[:, ::-1] * (-1, 1)], 1)  # (corners, 2 sides, y and z)
    gap = rng.uniform(0.003, 0.01)
    edges[..., 1] += height - gap - edges[..., 1].max() if place == "high" else gap + 0.004 - edges[..., 1].min()
    edges[[0, -1], :, 0] = -wall / 2  # Its ends are sunk in the wall, which it leans with.
    edges[..., 0] += radius(edges[..., 1])

    floor = 1.3 * wall
    parts = (
        lathe([(bottom, 0), (radius(floor), floor)]),
        *tube([(radius(z) - wall, radius(z), z) for z in (floor, height)]),
        *(
            Part(np.array([(x, y, z) for x in (-width / 2, width / 2) for y, z in np.vstack(pair)]))
            for pair in pairwise(edges)
        ),
    )
    T_file_mug = pose.make(rng.uniform(-0.1, 0.1, 3), (0, 0, rng.uniform(-np.pi, np.pi)))
    return ObjectModel(tuple(part.moved(T_file_mug) for part in parts))


def one_skin(mug: ObjectModel, pitch: float = 0.0012) -> Surface:
    """Its surface as one closed mesh, as a scanner would give it."""
    points = grid(mug.vertices.min(0) - 2 * pitch, mug.vertices.max(0) + 2 * pitch, pitch)
    field = np.full(points.shape[:3], 2 * pitch)
    for part in mug.parts:
        low, high = (
            ((end - points[0, 0, 0]) / pitch).astype(int) for end in (part.vertices.min(0), part.vertices.max(0))
        )
        box = tuple(map(slice, low - 1, high + 3))
        field[box] = np.minimum(field[box], (points[box] @ part.planes[:, :3].T + part.planes[:, 3]).max(-1))
    return level_surface(field - 1e-4, points[0, 0, 0], pitch)  # So little more closes the seams between parts.


def _opening(handle: str, rng: np.random.Generator) -> np.ndarray:
    """The outline (N, 2) of the handle's opening, from its top: the distance from the wall, and a height."""
    if handle == "round":
        radius, angles = rng.uniform(0.016, 0.023), np.radians(np.linspace(120, -120, 10))
        return radius * np.column_stack([np.cos(angles) + 0.5, np.sin(angles)])
    reach, half = rng.uniform(0.023, 0.035), rng.uniform(0.02, 0.03)
    if handle == "square":
        return np.array([(0, half), (reach, half), (reach, -half), (0, -half)])
    angles = np.radians(np.linspace(90, -90, 8))
    return np.column_stack([reach * np.cos(angles), half * np.sin(angles)])
