"""Shortening a free joint polyline in place, as Warp functions. A path is the first `count` entries of its array."""

import warp as wp

from cpgen_isaac.planning.collision import Scene, move_is_free
from cpgen_isaac.robot.kinematics import Joints

wp.set_module_options({"enable_backward": False, "max_unroll": 0})

WEIGHTS = wp.constant(Joints(1.0, 1.0, 0.8, 0.8, 0.5, 0.5, 0.35))  # Turning the wrist disturbs less than the shoulder.

_PADDING = 0.001  # m. A shortcut is not worth grazing the margin for.
_WORTHWHILE = 0.03  # rad. Smaller gains are not tried.
_ROUNDS = 2
_CUTS = 12


@wp.func
def distance(a: Joints, b: Joints) -> float:
    return wp.length(wp.cw_mul(a - b, WEIGHTS))


@wp.func
def _bend_is_free(scene: Scene, row: int, before: Joints, corner: Joints, after: Joints) -> bool:
    if not move_is_free(scene, row, before, corner, _PADDING):
        return False
    return move_is_free(scene, row, corner, after, _PADDING)


@wp.func
def _prune(scene: Scene, row: int, path: wp.array[Joints], count: int) -> int:
    """Go from each waypoint straight to the furthest that it can reach. Returns the new count."""
    kept, at = wp.int32(1), wp.int32(0)
    while at < count - 1:
        to = count - 1
        while to > at + 1:
            if move_is_free(scene, row, path[at], path[to], _PADDING):
                break
            to -= 1
        path[kept] = path[to]
        kept += 1
        at = to
    return kept


@wp.func
def _cut(scene: Scene, row: int, path: wp.array[Joints], count: int, first: float, last: float) -> int:
    """Join the points at the fractional indices `first` < `last`, if that is free and pays. Returns the new count."""
    i, j = int(first), wp.min(int(last), count - 2)
    new_count = count + 2 - (j - i)
    if i >= j or new_count > path.shape[0]:
        return count
    a = path[i] + (path[i + 1] - path[i]) * (first - float(i))
    b = path[j] + (path[j + 1] - path[j]) * (last - float(j))
    length = distance(a, path[i + 1]) + distance(path[j], b)
    for k in range(i + 1, j):
        length += distance(path[k], path[k + 1])
    if length - distance(a, b) < _WORTHWHILE:
        return count
    if not move_is_free(scene, row, a, b, _PADDING):
        return count
    tail = count - j - 1
    for step in range(tail):
        k = wp.where(new_count > count, tail - 1 - step, step)
        path[i + 3 + k] = path[j + 1 + k]
    path[i + 1] = a
    path[i + 2] = b
    return new_count


@wp.func
def _straighten(scene: Scene, row: int, path: wp.array[Joints], trial: wp.array[Joints], count: int, j: int) -> None:
    """Let joint `j` turn steadily from start to goal while the others keep their course, if that is free and pays."""
    length, travel = wp.float32(0.0), wp.float32(0.0)
    for k in range(count - 1):
        length += distance(path[k], path[k + 1])
        travel += wp.abs(path[k + 1][j] - path[k][j])
    first, last = path[0][j], path[count - 1][j]
    if travel - wp.abs(last - first) < _WORTHWHILE:
        return
    covered = wp.float32(0.0)
    trial[0] = path[0]
    for k in range(1, count):
        covered += distance(path[k - 1], path[k])
        q = path[k]
        if k < count - 1:
            q[j] = first + (last - first) * covered / length
        trial[k] = q
    for k in range(1, count):
        if not move_is_free(scene, row, trial[count - k - 1], trial[count - k], _PADDING):
            return
    for k in range(1, count - 1):
        path[k] = trial[k]


@wp.func
def _tighten(scene: Scene, row: int, before: Joints, corner: Joints, after: Joints) -> Joints:
    """`corner`, with each joint that overshoots both neighbours drawn back, all the way or half, where that is free."""
    moved = Joints(corner)
    for attempt in range(2 * 7):
        j = 6 - attempt // 2
        overshoot = moved[j] - wp.clamp(moved[j], wp.min(before[j], after[j]), wp.max(before[j], after[j]))
        if wp.abs(overshoot) > _WORTHWHILE:
            trial = Joints(moved)
            trial[j] = moved[j] - overshoot * wp.where(attempt % 2 == 0, 1.0, 0.5)
            if _bend_is_free(scene, row, before, trial, after):
                moved = trial
    return moved


@wp.func
def shorten(scene: Scene, row: int, path: wp.array[Joints], scratch: wp.array[Joints], count: int, seed: int) -> int:
    """Take the detours out of `path`. `scratch` is at least as long. Returns the new count."""
    random = wp.rand_init(seed, 1)
    kept = _prune(scene, row, path, count)
    for _round in range(_ROUNDS):
        for j in range(6, -1, -1):
            _straighten(scene, row, path, scratch, kept, j)
        for _attempt in range(_CUTS):
            u, v = wp.randf(random) * float(kept - 1), wp.randf(random) * float(kept - 1)
            kept = _cut(scene, row, path, kept, wp.min(u, v), wp.max(u, v))
        for k in range(1, kept - 1):
            path[k] = _tighten(scene, row, path[k - 1], path[k], path[k + 1])
        kept = _prune(scene, row, path, kept)
    return kept
