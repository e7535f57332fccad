"""Objects to try the twin commands on, in metres, standing on z = 0."""

from collections.abc import Callable

import numpy as np
import trimesh

from cpgen_isaac.assets.surfaces import grid, level_surface
from cpgen_isaac.geometry.part import Colour
from cpgen_isaac.geometry.surface import Surface

_PITCH = 0.001


def mug() -> Surface:
    """84 mm across and 95 mm tall, with a 5.5 mm wall and a round handle on +y."""

    def distance(x: np.ndarray, y: np.ndarray, z: np.ndarray) -> np.ndarray:
        radius = np.hypot(x, y)
        cup = np.maximum(_extruded(radius - 0.042, z, 0, 0.095, 0.002), -_extruded(radius - 0.0365, z, 0.008, 1, 0.004))
        handle = np.hypot(np.hypot(y - 0.049, z - 0.052) - 0.029, x / 1.2) - 0.005
        return np.minimum(cup, np.maximum(handle, 0.039 - radius))

    return _solid(distance, (-0.045, -0.045, 0), (0.045, 0.087, 0.098), (0.8, 0.3, 0.2))


def hammer() -> Surface:
    """240 mm long, lying on its side, with a round face and a wedge for a peen."""

    def distance(x: np.ndarray, y: np.ndarray, z: np.ndarray) -> np.ndarray:
        shaft = _extruded(np.hypot(y / 1.2, z - 0.013) - 0.0105 + 0.018 * x, x, -0.12, 0.11, 0.004)
        face = _extruded(np.hypot(x - 0.107, z - 0.013) - 0.013, y, -0.048, 0, 0.002)
        outline = np.maximum(np.abs(x - 0.107) - 0.013 + 0.3 * np.maximum(y - 0.016, 0), np.abs(y - 0.016) - 0.034)
        return np.minimum(np.minimum(shaft, face), _extruded(outline, z, 0, 0.026, 0.001))

    return _solid(distance, (-0.123, -0.051, 0), (0.123, 0.053, 0.029), (0.55, 0.42, 0.25))


def box() -> Surface:
    """80 x 60 x 100 mm."""
    mesh = trimesh.creation.box(bounds=[(-0.04, -0.03, 0), (0.04, 0.03, 0.1)])
    return Surface(np.array(mesh.vertices), np.array(mesh.faces), (0.2, 0.45, 0.7))


def rack() -> trimesh.Trimesh:
    """As a CAD program might export it, in millimetres with y up: a board on two feet, with three pegs."""
    board = trimesh.creation.box(bounds=[(-140, 10, -12), (140, 320, 0)])
    feet = [trimesh.creation.box(bounds=[(x - 15, 0, -80), (x + 15, 14, 110)]) for x in (-120, 120)]
    pegs = [trimesh.creation.cylinder(4.5, segment=[(x, 260, -3), (x, 305, 75)], sections=16) for x in (-110, 0, 110)]
    return trimesh.util.concatenate([board, *feet, *pegs])


SCANNED = {"mug": mug, "hammer": hammer, "box": box}


def _extruded(outline: np.ndarray, along: np.ndarray, start: float, end: float, rounding: float) -> np.ndarray:
    """The signed distance to a prism with rounded edges, from that to its outline."""
    sides, ends = outline + rounding, np.maximum(start - along, along - end) + rounding
    return np.hypot(np.maximum(sides, 0), np.maximum(ends, 0)) + np.minimum(np.maximum(sides, ends), 0) - rounding


def _solid(distance: Callable[..., np.ndarray], low: tuple, high: tuple, colour: Colour) -> Surface:
    points = grid(np.subtract(low, 1.5 * _PITCH), np.array(high), _PITCH)
    surface = level_surface(distance(*np.moveaxis(points, -1, 0)), points[0, 0, 0], _PITCH)
    return Surface(surface.vertices, surface.triangles, colour)
