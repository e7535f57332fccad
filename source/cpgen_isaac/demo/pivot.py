"""The point that a gripped object turns about, as a bolt does in its guides or a box on its edge."""

import numpy as np

from cpgen_isaac.demo.ends import stand_offs
from cpgen_isaac.geometry import pose

_LEAST_TURN = np.radians(15)  # In all. With less, it matters little which point it turns about.
_TURNING = np.radians(1)  # Between two poses. Less shows no axis.
_WANDER = 0.005  # m by which a pivot may move across its axis for each radian, or lie outside the object.
_ONE_AXIS = 0.1  # Turns whose axes spread by less than this share leave the place along the axis open.


def find_pivot(T: np.ndarray, bounds: np.ndarray) -> np.ndarray | None:
    """The point (3,) of an object, in its frame, that stays on the axis of each turn along its path (W, 7).

    It may slide along the axis, and go anywhere between turns. Along a single axis, it is level with the middle of the
    object's box, `bounds`.
    """
    moves, middle = pose.relative(T[:-1], T[1:]), bounds.mean(0)
    angles = pose.distance(T[:-1], T[1:])[1]
    moves, turn = moves[angles > _TURNING], angles[angles > _TURNING].sum()
    if turn < _LEAST_TURN:
        return None
    axes = moves[:, 3:6] / np.linalg.norm(moves[:, 3:6], axis=1, keepdims=True)
    drifts = pose.apply(moves, middle) - middle
    drifts -= axes * (drifts * axes).sum(1, keepdims=True)
    levers = pose.to_matrix(moves)[:, :3, :3] - np.eye(3)
    offset = np.linalg.lstsq(levers.reshape(-1, 3), -drifts.ravel(), rcond=_ONE_AXIS)[0]
    wander = np.linalg.norm(drifts + levers @ offset, axis=1).sum() / turn
    return middle + offset if max(wander, np.linalg.norm(stand_offs(middle + offset, bounds))) < _WANDER else None
