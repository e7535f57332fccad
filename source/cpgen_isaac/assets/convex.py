"""Splitting solids into convex parts, with their holes and hollows left open."""

import pickle
import subprocess
import sys
from collections.abc import Sequence
from itertools import combinations

import numpy as np
from scipy.spatial import ConvexHull, QhullError

from cpgen_isaac.assets import coacd_process
from cpgen_isaac.assets.folder import DECIMALS
from cpgen_isaac.assets.repair import is_solid, wrapped
from cpgen_isaac.assets.surfaces import Probe, simplified
from cpgen_isaac.errors import UserError
from cpgen_isaac.geometry.part import Part
from cpgen_isaac.geometry.surface import Surface, joined

MAX_VERTICES = 64  # Of a part: PhysX's limit on a GPU.
MAX_PARTS = 96  # Of a body. Physics and planning slow down in proportion.
_TRIANGLES = 1500  # Of what CoACD is given.
_SEARCH = {
    "mcts_nodes": 10,
    "mcts_iterations": 60,
    "mcts_max_depth": 2,
}  # Its defaults take longer, for no fewer parts.
_THRESHOLD = 1.4  # CoACD's, over the tolerance: its measure is the stricter.
_TRIM = 0.15  # Of the tolerance: a vertex that adds less than this to its part is left out.
_MIN_THICKNESS = 2e-4  # m. PhysX cannot cook a thinner part.


def default_tolerance(size: float) -> float:
    """2 mm for a mug, and 4 mm for something four times its size."""
    return round(0.002 * float(np.sqrt(size / 0.12)), 4)


def convex_parts(solids: Sequence[Surface], tolerance: float | None = None) -> list[Surface]:
    """Convex parts that bridge no hollow much deeper than `tolerance` (m)."""
    tolerance = tolerance or default_tolerance(joined(solids).size)
    clouds = [cloud for solid in solids for cloud in _split(solid, tolerance)]
    parts = [part for cloud in clouds if (part := hull(cloud, _TRIM * tolerance))]
    if not parts:
        raise UserError(f"the mesh is nowhere {_MIN_THICKNESS * 1000:g} mm thick. Check --units")
    if len(parts) > MAX_PARTS:
        raise UserError(
            f"the mesh needs {len(parts)} convex parts at {tolerance:g} m, and the limit is {MAX_PARTS}. "
            f"Pass --tolerance {2 * tolerance:g}, or remove its fine detail"
        )
    return parts


def hull(points: np.ndarray, slack: float = 0.0) -> Surface | None:
    """The hull of few enough of `points` (N, 3), which misses none by `slack` if it can. None if they are flat."""
    points = np.unique(points.round(DECIMALS), axis=0)
    try:
        whole = ConvexHull(points)
    except (QhullError, ValueError):
        return None
    points = points[whole.vertices]
    if np.ptp(points @ whole.equations[:: 1 + len(whole.equations) // 500, :3].T, axis=0).min() < _MIN_THICKNESS:
        return None
    if slack or len(points) > MAX_VERTICES:
        points = _most_telling(points, slack)
    part = Part(np.unique(points, axis=0))
    return Surface(part.vertices, part.triangles)


def _most_telling(points: np.ndarray, slack: float) -> np.ndarray:
    """Starting from a tetrahedron, add the point that lies furthest outside. A flat base keeps its corners."""
    chosen = [int(points[:, 2].argmin())]
    offsets = points - points[chosen[0]]
    for _ in range(3):
        chosen.append(int(np.linalg.norm(offsets, axis=1).argmax()))
        direction = offsets[chosen[-1]] / np.linalg.norm(offsets[chosen[-1]])
        offsets = offsets - np.outer(offsets @ direction, direction)
    weights = np.where(points[:, 2] < points[:, 2].min() + 1e-5, 2.0, 1.0)
    while len(chosen) < MAX_VERTICES:
        planes = ConvexHull(points[chosen]).equations
        outside = (points @ planes[:, :3].T + planes[:, 3]).max(1) * weights
        if outside.max() <= max(slack, 1e-7):
            break
        chosen.append(int(outside.argmax()))
    return points[chosen][ConvexHull(points[chosen]).vertices]


def _split(solid: Surface, tolerance: float) -> list[np.ndarray]:
    """The vertices of each part."""
    probe = Probe(solid)
    if _bridged(solid.vertices, probe, tolerance) < tolerance:
        return [solid.vertices]
    sound = next(filter(is_solid, (simplified(solid, _TRIANGLES), solid)), None)
    parts = sound and _coacd(sound, tolerance, "off")
    if not parts:
        skin = wrapped(solid)
        parts = (is_solid(skin) and _coacd(skin, tolerance, "off")) or _coacd(skin, tolerance, "on")
    if not parts:
        raise UserError("CoACD could not split the mesh into convex parts. Remesh it, or pass a larger --tolerance")
    return _merged([part.clip(*solid.bounds) for part in parts], probe, tolerance)


def _bridged(points: np.ndarray, solid: Probe, tolerance: float, samples: int = 50_000) -> float:
    """How far the hull of `points` stands off the solid, or 0 if that is under half the tolerance."""
    skin = Surface(points, _joggled_hull(points).simplices)
    spots = skin.sample(int(np.clip(3 * skin.area / tolerance**2, 100, samples)))
    distances = solid.distance(spots)
    far = distances > tolerance / 2
    return float(distances[far][~solid.contains(spots[far])].max(initial=0)) if far.any() else 0.0


def _merged(clouds: list[np.ndarray], solid: Probe, tolerance: float) -> list[np.ndarray]:
    """Neighbours are joined, the best pair first, while their hull fits. CoACD cuts a noisy scan too finely."""
    parts = dict(enumerate(_joggled_hull(cloud) for cloud in clouds if len(cloud) > 3))

    def both(pair: tuple[int, int]) -> np.ndarray:
        return np.vstack([parts[index].points[parts[index].vertices] for index in pair])

    def rough_gap(pair: tuple[int, int]) -> float:
        a, b = (parts[index] for index in pair)
        if (a.min_bound > b.max_bound + tolerance).any() or (b.min_bound > a.max_bound + tolerance).any():
            return np.inf
        union = _joggled_hull(both(pair))
        if union.volume - a.volume - b.volume > tolerance * union.area / 4:  # It would overlap others, and weigh twice.
            return np.inf
        return _bridged(union.points, solid, tolerance, samples=300)

    gaps = {pair: rough_gap(pair) for pair in combinations(parts, 2)}
    while gaps and gaps.pop(best := min(gaps, key=gaps.__getitem__)) < tolerance:
        if _bridged(both(best), solid, tolerance) < tolerance:
            kept, gone = best
            parts[kept] = _joggled_hull(both(best))
            del parts[gone]
            gaps = {pair: rough_gap(pair) if kept in pair else gap for pair, gap in gaps.items() if gone not in pair}
    return [part.points for part in parts.values()]


def _joggled_hull(points: np.ndarray) -> ConvexHull:
    """One that exists even if the points are flat."""
    return ConvexHull(points, qhull_options="QJ")


def _coacd(solid: Surface, tolerance: float, remesh: str) -> list[np.ndarray]:
    """Nothing, if it gives up."""
    options = {"threshold": _THRESHOLD * tolerance, "real_metric": True, "preprocess_mode": remesh, **_SEARCH}
    arguments = pickle.dumps((solid.vertices, solid.triangles, options))
    result = subprocess.run([sys.executable, "-P", coacd_process.__file__], input=arguments, capture_output=True)
    return pickle.loads(result.stdout) if result.returncode == 0 and result.stdout else []
