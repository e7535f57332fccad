"""How near an asset is to the true surface of its object."""

import numpy as np

from cpgen_isaac.assets.folder import Asset
from cpgen_isaac.assets.spec import BASE
from cpgen_isaac.assets.surfaces import Probe
from cpgen_isaac.geometry.surface import Surface


def surface_errors(first: Surface, second: Surface, count: int = 20_000) -> np.ndarray:
    """The distances (2 * count,) from points spread evenly over each surface to the other."""
    return np.concatenate([Probe(second).distance(first.sample(count)), Probe(first).distance(second.sample(count))])


def extent_errors(asset: Asset, truth: Surface) -> np.ndarray:
    """By how much (3,) the asset is larger along each axis."""
    return np.ptp(asset.visuals[BASE].vertices, axis=0) - np.ptp(truth.vertices, axis=0)


def widest_rod(surfaces: tuple[Surface, ...], start: np.ndarray, end: np.ndarray) -> float:
    """The diameter of the thickest rod between two points, one of them outside, that touches none of `surfaces`."""
    return 2 * float(Probe(*surfaces).distance(np.linspace(start, end, 400)).min())
