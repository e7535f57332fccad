"""The two ends of a skill. However its steps were chosen, it starts and ends clear of its reference, but near it."""

import numpy as np

from cpgen_isaac.demo.recording import MOVED
from cpgen_isaac.geometry import pose

UP = np.array([0.0, 0.0, 1.0])
_LEAD_IN = 0.03  # m: a skill starts at least this far outside its reference,
_LONGEST_APPROACH = 0.055  # and what it does further out than this, or
_LONGEST_DEPARTURE = 0.1  # this far from its last contact, is free motion, which is left to the planner.
LIFT = 0.03  # It raises what it picks up by at least this much,
RETREAT = 0.05  # and backs off at least this far from what it lets go of.
_AS_NEAR = 0.003  # m. Of several touches, any may happen to be the nearest.
_SLIGHT = 0.002  # Not worth adding.


def stand_offs(points: np.ndarray, bounds: np.ndarray) -> np.ndarray:
    """The vectors (..., 3) to `points` from the nearest points of the box `bounds` (2, 3)."""
    return points - points.clip(*bounds)


def approach_start(centres: np.ndarray, bounds: np.ndarray, as_near: float = _AS_NEAR) -> int:
    """The step at which the actor's path (n, 3) starts the approach by which it first comes about as near as ever."""
    gaps = np.linalg.norm(stand_offs(centres, bounds), axis=1)
    far = np.flatnonzero(gaps[: np.argmax(gaps <= gaps.min() + as_near)] > gaps.min() + _LONGEST_APPROACH)
    return int(far[-1]) if len(far) else 0


def departure_stop(positions: np.ndarray) -> int:
    """One past the step at which the tool's path (n, 3) has left its start behind."""
    far = np.flatnonzero(np.linalg.norm(positions - positions[0], axis=1) > _LONGEST_DEPARTURE)
    return int(far[0]) + 1 if len(far) else len(positions)


def lead_in(T: np.ndarray, centre: np.ndarray, bounds: np.ndarray, away: np.ndarray, along_path: bool) -> np.ndarray:
    """No pose, or one (1, 7) to put before a path whose actor's `centre` starts too near for a planner to reach."""
    moved = np.flatnonzero(np.linalg.norm(T[:, :3] - T[0, :3], axis=1) > MOVED)
    if along_path and len(moved):
        away = T[0, :3] - T[moved[0], :3]
    shifts = np.arange(0, 0.2, 0.005)[:, None] * away / np.linalg.norm(away)
    clear = np.linalg.norm(stand_offs(pose.apply(T[0], centre) + shifts, bounds), axis=1) >= _LEAD_IN - _SLIGHT
    return pose.compose(pose.make(shifts[clear][:1]), T[0])[: int(not clear[0])]


def lead_out(T: np.ndarray, away: np.ndarray, distance: float) -> np.ndarray:
    """No pose, or one (1, 7) to put after a path that ends less than `distance` along `away` from its start."""
    missing = distance - (T[-1, :3] - T[0, :3]) @ away
    return pose.compose(pose.make(missing * away), T[-1:])[: int(missing > _SLIGHT)]
