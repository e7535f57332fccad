"""What a held object or the fingers touch along a skill's path, from the geometry alone."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from cpgen_isaac.demo.ends import UP, stand_offs
from cpgen_isaac.demo.recording import TABLE, Recording
from cpgen_isaac.geometry import pose
from cpgen_isaac.geometry.distance_field import DistanceField

CRAMPED = 0.005  # m. With less room than this, a motion is not left to the planner.
_TOUCHING = 0.0005  # m, as far as waypoints may be off the recorded path.
_FLAT = 0.8  # The mean of a contact's unit normals is at least this long if they are those of one surface.
_HEAD_ON = 0.5  # The cosine of the steepest angle to a surface's normal, at which it is met on purpose.
_SLIDES = 0.02  # m along a surface.
_NUDGE = 1e-4 * np.eye(3)  # m, to find a distance's gradient.


@dataclass(frozen=True)
class Touches:
    """Of a solid at n poses."""

    gaps: np.ndarray  # (n,) m to the nearest body, up to `CRAMPED`.
    normals: np.ndarray  # (n, 3) out of the nearest surfaces, in the world. Shorter where they face several ways.
    bodies: list[str | None]  # The nearest.

    @classmethod
    def of_nothing(cls, count: int) -> "Touches":
        return cls(np.full(count, CRAMPED), np.zeros((count, 3)), [None] * count)

    @property
    def cramped(self) -> np.ndarray:
        return self.gaps < CRAMPED

    def within(self, distance: float) -> list[str]:
        """The bodies that are ever the nearest, at less than this distance."""
        return sorted({body for body, gap in zip(self.bodies, self.gaps, strict=True) if body and gap < distance})


def find_touches(
    recording: Recording, solid: DistanceField, T_world_solid: np.ndarray, steps: np.ndarray, bodies: Iterable[str]
) -> Touches:
    """Between a solid at the poses (n, 7), and the table and the `bodies` as they are at the `steps` (n,)."""
    points = solid.points @ pose.rotate(T_world_solid[:, None], np.eye(3)) + T_world_solid[:, None, :3]
    touches = Touches.of_nothing(len(points))
    gaps, normals, nearest = touches.gaps, touches.normals, touches.bodies

    def note(row: int, name: str, gap: float, normal: np.ndarray) -> None:
        if gap < gaps[row] + _TOUCHING:
            is_level_with_it = nearest[row] and gap > gaps[row] - _TOUCHING
            normals[row] = (normals[row] + normal) / 2 if is_level_with_it else normal
            gaps[row], nearest[row] = min(gap, gaps[row]), name

    heights = points[..., 2].min(1) - recording.T_world_table[2]
    for row in np.flatnonzero(heights < CRAMPED).tolist():
        note(row, TABLE, heights[row], UP)
    centre, radius = solid.bounding_sphere
    for name in bodies:
        field, T_world_body = recording.field(name), recording.poses(name, steps)
        centres = pose.apply(pose.relative(T_world_body, T_world_solid), centre)
        is_near = np.linalg.norm(stand_offs(centres, field.bounds), axis=1) < radius + CRAMPED
        for row in np.flatnonzero(is_near).tolist():
            local = (points[row] - T_world_body[row, :3]) @ pose.rotate(T_world_body[row], np.eye(3)).T
            distances = field.distance(local, CRAMPED)
            if (gap := distances.min()) < CRAMPED - _TOUCHING:
                slopes = normals_at(field, local[distances < gap + _TOUCHING])
                note(row, name, gap, pose.rotate(T_world_body[row], slopes.mean(0)))
    return touches


def normals_at(field: DistanceField, points: np.ndarray) -> np.ndarray:
    """The directions (P, 3) out of a solid, at points (P, 3) near its surface."""
    slopes = field.distance(points[:, None] + _NUDGE) - field.distance(points[:, None] - _NUDGE)
    return slopes / np.linalg.norm(slopes, axis=1, keepdims=True).clip(min=1e-9)


def pressed_spans(
    recording: Recording, touches: Touches, positions: np.ndarray, still: Sequence[str], counts_last: bool
) -> list[slice]:
    """The stretches of a path (n, 3) along which a solid is pressed on one surface, of one of the `still` bodies.

    It must meet the surface head on, or slide along it. A touch with which the path ends is a press if it slides, or
    if `counts_last`. A loose body is only pressed from above, since it would give way to the side.
    """
    lengths = np.linalg.norm(touches.normals, axis=1)
    bears = [
        name in still and (name == TABLE or not recording.bodies[str(name)].free or normal @ UP > _FLAT)
        for name, normal in zip(touches.bodies, touches.normals, strict=True)
    ]
    edges = np.flatnonzero(np.diff((touches.gaps < _TOUCHING) & (lengths > _FLAT) & bears, prepend=0, append=0))
    spans = []
    for start, stop in edges.reshape(-1, 2).tolist():
        arrival = positions[start] - positions[max(start - 1, 0)]
        head_on = -arrival @ touches.normals[start] > _HEAD_ON * np.linalg.norm(arrival)
        slides = np.linalg.norm(np.ptp(positions[start:stop], axis=0)) > _SLIDES
        if (slides and (head_on or not start)) or (head_on and (stop < len(positions) or counts_last)):
            spans.append(slice(start, stop))
    return spans
