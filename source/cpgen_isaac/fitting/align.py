"""The first stage of a fit: where the other mesh stands, which way it faces, and the best factor for each axis."""

from dataclasses import dataclass

import numpy as np

from cpgen_isaac.fitting.cloud import Cloud, pairs
from cpgen_isaac.geometry import pose

_HEADINGS = pose.make(rotation=np.radians(np.arange(0, 360, 15))[:, None] * (0, 0, 1))
# Turns that stand up a mesh whose up axis is z, y, -y, x, -x or -z.
_UPS = pose.make(rotation=np.pi / 2 * np.array([(0, 0, 0), (1, 0, 0), (-1, 0, 0), (0, -1, 0), (0, 1, 0), (2, 0, 0)]))
_TIPPING_COST = 2.0  # A mesh is tipped over only if that fits this many times better,
_TURNING_COST = 1.1  # and turned only if that fits a little better, so that a symmetric one keeps its heading.
_COARSE, _FINE = 300, 1500  # Points.
_REFINED, _ITERATIONS = 3, 12
_SLIDING = 0.3  # The weight of a pair's distance along the surface, against that across it.


@dataclass(frozen=True)
class Alignment:
    """`scales` take the source's points onto the mesh, once that is moved by `T_source_mesh`."""

    T_source_mesh: np.ndarray
    scales: np.ndarray


def align(source: Cloud, mesh: Cloud, landmarks: np.ndarray, turn: bool = True) -> Alignment:
    """`landmarks` (2, L, 3) are points of the source and their places on the mesh. No `turn`: it is only shifted."""
    few = source[:_COARSE], mesh[:_COARSE]

    def best(starts: np.ndarray) -> tuple[float, Alignment]:
        guesses = sorted((_by_boxes(source, mesh, T) for T in starts), key=lambda guess: _cost(*few, landmarks, guess))
        guesses = [*guesses[:_REFINED], _by_boxes(source, mesh, starts[0])]
        found = [_refine(*few, landmarks, guess, turn) for guess in guesses]
        costs = [_cost(*few, landmarks, each) for each in found]
        costs[-1] /= _TURNING_COST
        return min(costs), found[int(np.argmin(costs))]

    if turn:
        (upright_cost, found), (tipped_cost, tipped) = (
            best(pose.compose(_HEADINGS, ups[:, None]).reshape(-1, 7)) for ups in (_UPS[:1], _UPS[1:])
        )
        found = tipped if _TIPPING_COST * tipped_cost < upright_cost else found
    else:
        found = _by_boxes(source, mesh, pose.IDENTITY)
    return _refine(source[:_FINE], mesh[:_FINE], landmarks, found, turn)


def _by_boxes(source: Cloud, mesh: Cloud, T_turned_mesh: np.ndarray) -> Alignment:
    """The alignment that makes the two bounding boxes one, after this turn."""
    turned = mesh.points @ pose.to_matrix(T_turned_mesh)[:3, :3].T
    scales = np.ptp(turned, axis=0) / np.ptp(source.points, axis=0)
    return Alignment(pose.compose(pose.make(scales * source.points.min(0) - turned.min(0)), T_turned_mesh), scales)


def _cost(source: Cloud, mesh: Cloud, landmarks: np.ndarray, alignment: Alignment) -> float:
    """The mean square gap between the surfaces and between the landmarks, and a little for unequal factors."""
    scaled, moved = source.scaled(alignment.scales), mesh.moved(alignment.T_source_mesh)
    gaps = np.concatenate([scaled.gaps(moved), moved.gaps(scaled)])
    misses = landmarks[0] * alignment.scales - pose.apply(alignment.T_source_mesh, landmarks[1])
    squares = (gaps**2).mean() + 0.1 * (misses**2).sum() / max(len(misses), 1)
    return float(squares / mesh.size**2 + 1e-5 + 1e-3 * np.log(alignment.scales).var())


def _refine(source: Cloud, mesh: Cloud, landmarks: np.ndarray, alignment: Alignment, turn: bool) -> Alignment:
    """Iterated closest points, from both sides, over the three factors, a shift and the heading."""
    T, scales = alignment.T_source_mesh, alignment.scales
    for _ in range(_ITERATIONS):
        moved = mesh.moved(T)
        own, other = pairs(source.scaled(scales), moved)
        starts = np.vstack([source.points[own], landmarks[0]]) * scales
        goals = np.vstack([moved.points[other], pose.apply(T, landmarks[1])])
        normals = moved.normals[other]
        metric = np.concatenate(
            [
                normals[:, :, None] * normals[:, None] + _SLIDING**2 * np.eye(3),
                np.tile(np.eye(3), (landmarks.shape[1], 1, 1)) * 0.02 * len(own),
            ]
        )
        swing = -np.cross((0, 0, float(turn)), goals)[..., None]
        jacobian = np.concatenate([starts[:, None] * np.eye(3), -np.tile(np.eye(3), (len(starts), 1, 1)), swing], 2)
        weighted = (metric @ jacobian).reshape(-1, 7)
        step = np.linalg.lstsq(weighted.T @ jacobian.reshape(-1, 7), weighted.T @ (goals - starts).ravel())[0]
        T, scales = pose.compose(pose.make(step[3:6], (0, 0, step[6])), T), scales * np.exp(step[:3])
    return Alignment(T, scales)
