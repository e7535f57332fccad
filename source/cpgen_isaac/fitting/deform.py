"""The second stage of a fit: a smooth flow that takes the scaled source onto the other mesh.

Coherent point drift (Myronenko and Song, 2010) finds which points match. It has to account for every point of the
source, so a handle finds a handle that is far from it, where closest points alone would press it onto the body. Its map
may fold and has no inverse, so a `Flow` is fitted to the matches, and then tightened on closest points.
"""

from dataclasses import replace

import numpy as np
from biocpd import ConstrainedDeformableRegistration

from cpgen_isaac.fitting.cloud import Cloud, pairs
from cpgen_isaac.geometry.warp import Flow

# Lengths are shares of the object's size.
_DRIFT_POINTS, _DRIFT_NORMALS = 900, 0.3
_DRIFT = {"alpha": 50, "beta": 0.6, "sigma2": 0.02, "max_iterations": 40, "tolerance": 1e-7, "e_alpha": 1e-4}
_CENTRES, _REACH, _STEPS = 120, 0.2, 6
_STIFFNESS = 1e-4
_ROUNDS, _DAMPING = 8, 0.7
_SLIDING = 0.3  # How much a closest point pulls along the surface, against across it.
_LANDMARK_SHARE = 0.02  # Of the surface's weight, for each.
_STEEPEST = 0.7  # The most that one step of the flow may change a length by. It could fold at 1.


def deform(source: Cloud, mesh: Cloud, landmarks: np.ndarray) -> Flow:
    """`landmarks` (2, L, 3) are points of the source, and where they must go."""
    goals = mesh.points[:_DRIFT_POINTS]
    starts = _drift(source[:_DRIFT_POINTS], mesh[:_DRIFT_POINTS], landmarks)
    centres = np.vstack([source.points[:_CENTRES], mesh.points[:_CENTRES], landmarks.mean(0)]).round(5)
    flow = Flow(centres, np.zeros_like(centres), round(_REACH * mesh.size, 5), _STEPS)
    for _ in range(_ROUNDS):
        flow = _towards(flow, starts, goals, np.ones(len(starts)), landmarks)
    for _ in range(_ROUNDS):
        flow = _towards(flow, source.points, *_closest(source.mapped(flow), mesh), landmarks)
    steps = int(np.ceil(_steepest(flow, np.vstack([source.points, mesh.points])) / _STEEPEST))
    return replace(flow, weights=flow.weights.round(8), steps=max(_STEPS, steps))


def _drift(source: Cloud, mesh: Cloud, landmarks: np.ndarray) -> np.ndarray:
    """Where (N, 3) the mesh's points lie on the source. Normals count as three more coordinates."""

    def coordinates(cloud: Cloud, marks: np.ndarray) -> np.ndarray:
        normals = np.vstack([cloud.normals, np.zeros_like(marks)])
        return np.hstack([np.vstack([cloud.points, marks]) / source.size, _DRIFT_NORMALS * normals])

    marked = np.arange(landmarks.shape[1])
    registration = ConstrainedDeformableRegistration(
        X=coordinates(source, landmarks[0]),
        Y=coordinates(mesh, landmarks[1]),
        target_id=len(source.points) + marked,
        source_id=len(mesh.points) + marked,
        use_kdtree=False,
        low_rank_method="pivoted_cholesky",
        num_eig=200,
        dtype=np.float64,
        **_DRIFT,
    )
    return registration.register()[0][: len(mesh.points), :3] * source.size


def _closest(moved: Cloud, mesh: Cloud) -> tuple[np.ndarray, np.ndarray]:
    """Where (N, 3) closest points, from both sides, draw each point of `moved`, and how many (N,) do."""
    own, other = pairs(moved, mesh)
    offsets, normals = mesh.points[other] - moved.points[own], mesh.normals[other]
    across = (offsets * normals).sum(1, keepdims=True) * normals
    pulls, counts = np.zeros_like(moved.points), np.bincount(own)
    np.add.at(pulls, own, across + _SLIDING * (offsets - across))
    return moved.points + pulls / counts[:, None], counts


def _towards(flow: Flow, starts: np.ndarray, goals: np.ndarray, counts: np.ndarray, landmarks: np.ndarray) -> Flow:
    """A step to the flow that would take `starts` nearest to `goals`, if they passed through the places they do now."""
    points, goals = np.vstack([starts, landmarks[0]]), np.vstack([goals, landmarks[1]])
    shares = np.concatenate([counts / counts.sum(), np.full(landmarks.shape[1], _LANDMARK_SHARE)])
    travel, basis = goals - points, np.zeros((len(points), len(flow.centres)))
    for _ in range(flow.steps):
        basis += (here := flow.basis(points))
        points = points + here @ flow.weights / flow.steps
    basis /= flow.steps
    weighted, roughness = basis.T * shares, flow.basis(flow.centres) + 1e-6 * np.eye(len(flow.centres))
    weights = np.linalg.solve(weighted @ basis + _STIFFNESS * roughness, weighted @ travel)
    return replace(flow, weights=flow.weights + _DAMPING * (weights - flow.weights))


def _steepest(flow: Flow, surfaces: np.ndarray) -> float:
    """The largest norm of the velocity's gradient, on `surfaces` (N, 3) and a lattice round them. It fades beyond."""
    axes = np.linspace(surfaces.min(0) - flow.reach, surfaces.max(0) + flow.reach, 16).T
    points = np.vstack([surfaces, np.stack(np.meshgrid(*axes), -1).reshape(-1, 3)])
    return float(np.linalg.norm(flow.gradient(points), 2, axis=(1, 2)).max())
