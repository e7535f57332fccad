"""From recorded steps to waypoints: the path's shape stays, and its pauses, tremor and second thoughts go."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from cpgen_isaac.geometry import pose

LEVER = 0.1  # m: a turn of 1 rad counts as a move of this length.
_TOLERANCE = 0.0005
_LOOP_GAP = 0.003
_LEAST_RETURN = 0.005  # m. A path that goes back less far along its own line only trembles.
_SPACING = 0.015


@dataclass(frozen=True)
class Track:
    """N poses of a skill's actor, in its reference's frame, with what else goes with each."""

    T: np.ndarray  # (N, 7)
    travels: np.ndarray  # (N, J) m, of the bodies that the skill moves.
    places: np.ndarray  # (N,) among the steps that are followed.
    seconds: np.ndarray  # (N,) for which the demo has been moving.
    spots: np.ndarray  # (N, D) the tool's `coordinates` in the world.

    def __len__(self) -> int:
        return len(self.T)

    def __getitem__(self, rows: slice | np.ndarray) -> "Track":
        return Track(*(values[rows] for values in vars(self).values()))

    @classmethod
    def join(cls, parts: Sequence["Track"]) -> "Track":
        return cls(*(np.concatenate([vars(part)[name] for part in parts]) for name in vars(parts[0])))

    @property
    def points(self) -> np.ndarray:
        return coordinates(self.T, self.travels)

    def extended(self, before: np.ndarray, after: np.ndarray) -> "Track":
        """With more poses (n, 7) at its ends, at which nothing else moves."""
        padded = self[np.arange(-len(before), len(self) + len(after)).clip(0, len(self) - 1)]
        return replace(padded, T=np.vstack([before, self.T, after]))

    def simplified(self, longest_loop: float) -> "Track":
        """Its waypoints. Excursions that come back to where they left are cut out, up to `longest_loop` (m) long."""
        points = self.points
        kept = _without_loops(points, longest_loop) if longest_loop else np.arange(len(points))
        kept = kept[corners(points[kept])]
        first, second, fraction = _subdivide(points[kept])
        a, b = self[kept[first]], self[kept[second]]
        pairs = zip(vars(a).values(), vars(b).values(), strict=True)
        between = Track(*((start.T + fraction[:, 0] * (end - start).T).T for start, end in pairs))
        return replace(between, T=pose.interpolate(a.T, b.T, fraction))


def coordinates(T: np.ndarray, *travels: np.ndarray) -> np.ndarray:
    """Points (N, D) whose distances measure motion."""
    axes = pose.to_matrix(T)[:, :3, :3].reshape(-1, 9)
    return np.column_stack([T[:, :3], axes * LEVER / np.sqrt(2), *travels])


def _without_loops(points: np.ndarray, longest: float) -> np.ndarray:
    kept = [0]
    while (here := kept[-1]) < len(points) - 1:
        distances = np.linalg.norm(points[here + 1 :] - points[here], axis=1)
        near = np.flatnonzero((distances < _LOOP_GAP) & (np.maximum.accumulate(distances) <= longest))
        came_back = len(near) > 0 and near[-1] >= len(near)
        kept.append(here + 1 + (near[-1] if came_back else 0))
    return np.array(kept)


def deviations(points: np.ndarray, start: np.ndarray, end: np.ndarray) -> np.ndarray:
    """How far (N,) `points` lie from the segment between two others."""
    chord, arms = end - start, points - start
    along = (arms @ chord / max(chord @ chord, 1e-12)).clip(0, 1)
    return np.linalg.norm(arms - along[:, None] * chord, axis=1)


def corners(points: np.ndarray, tolerance: float = _TOLERANCE) -> np.ndarray:
    """The indices of a polyline that stays within `tolerance` of `points`, by Ramer, Douglas and Peucker's method.

    That alone would lose strokes to and fro along one line, as in dunking or sawing, so their ends are corners too.
    """
    kept, spans = {0, len(points) - 1}, [(0, len(points) - 1)]
    while spans:
        first, last = spans.pop()
        errors, allowed = deviations(points[first : last + 1], points[first], points[last]), tolerance
        if errors.max() <= allowed:
            errors, allowed = _setbacks(points[first : last + 1]), max(2 * tolerance, _LEAST_RETURN)
        if errors.max() > allowed:
            kept.add(worst := first + int(errors.argmax()))
            spans += [(first, worst), (worst, last)]
    return np.array(sorted(kept))


def _setbacks(points: np.ndarray) -> np.ndarray:
    """How far (N,) each point lies behind the furthest before it, on the way from the first to the last."""
    chord = points[-1] - points[0]
    along = points @ chord / max(np.linalg.norm(chord), 1e-12)
    return np.maximum.accumulate(along) - along


def _subdivide(points: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Waypoints at most 15 mm apart along a polyline, each as two indices and the fraction (W, 1) between them."""
    pieces = np.ceil(np.linalg.norm(np.diff(points, axis=0), axis=1) / _SPACING + 1e-9).astype(int)
    places = np.concatenate([[0], *(index + np.arange(1, n + 1) / n for index, n in enumerate(pieces))])
    return np.floor(places).astype(int), np.ceil(places).astype(int), (places % 1)[:, None]
