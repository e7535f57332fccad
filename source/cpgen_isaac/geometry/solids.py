"""Round and hollow solids as convex parts. Each has at most 64 vertices, which is PhysX's limit on a GPU."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np
from numpy.typing import ArrayLike

from cpgen_isaac.geometry import pose
from cpgen_isaac.geometry.part import GREY, Colour, Part, box


def lathe(
    profile: Sequence[tuple[float, float]], at: ArrayLike = (0, 0, 0), colour: Colour = GREY, sides: int = 16
) -> Part:
    """The solid about a vertical axis through `at` whose convex outline is `profile`, a list of (radius, z)."""
    angles = (np.arange(sides) + 0.5) * 2 * np.pi / sides
    return Part(np.concatenate([_circle(radius, z, angles) for radius, z in profile]) + at, colour)


def rod(
    start: ArrayLike, end: ArrayLike, radius: float, colour: Colour = GREY, sides: int = 12, capped: bool = False
) -> Part:
    """A cylinder between two points; a capsule if `capped`."""
    along = np.subtract(end, start)
    length = float(np.linalg.norm(along))
    profile = [(radius, 0.0), (radius, length)]
    if capped:
        profile += [(0.45 * radius, -0.9 * radius), (0.45 * radius, length + 0.9 * radius)]
    slope, heading = np.arccos(along[2] / length), np.arctan2(along[1], along[0])
    return lathe(profile, colour=colour, sides=sides).moved(pose.from_rpy(start, 0, slope, heading))


def tube(
    profile: Sequence[tuple[float, float, float]], at: ArrayLike = (0, 0, 0), colour: Colour = GREY, sides: int = 16
) -> list[Part]:
    """A hollow wall about a vertical axis through `at`. `profile` lists (inner radius, outer radius, z).

    The bore's flats lie on the inner radius, so a fit is as tight as its numbers say.
    """
    flats = 1 / np.cos(np.pi / sides)
    return [
        Part(
            np.concatenate([_circle(r, z, np.array(arc)) for bore, rim, z in band for r in (bore * flats, rim)]) + at,
            colour,
        )
        for band in pairwise(profile)
        for arc in pairwise((np.arange(sides + 1) + 0.5) * 2 * np.pi / sides)
    ]


def frame(
    outside: tuple[float, float], inside: tuple[float, float], height: float, z: float = 0.0, colour: Colour = GREY
) -> list[Part]:
    """Four walls round a rectangular hole along z, centred at height `z`."""
    (x, y), (hole_x, hole_y) = outside, inside
    return [
        wall
        for side in (-1, 1)
        for wall in (
            box(((x - hole_x) / 2, y, height), (side * (x + hole_x) / 4, 0, z), colour=colour),
            box((hole_x, (y - hole_y) / 2, height), (0, side * (y + hole_y) / 4, z), colour=colour),
        )
    ]


def _circle(radius: float, z: float, angles: np.ndarray) -> np.ndarray:
    return np.stack([radius * np.cos(angles), radius * np.sin(angles), np.full_like(angles, z)], -1)
