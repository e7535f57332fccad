"""The way in to a contact and the way out of it, as the few recorded steps to go through.

Where a straight lead-in or lead-out is free, nothing of the recorded way is needed. Elsewhere the recording is followed
until the actor is clear, and cut short wherever that loses no clearance. That rids it of tremor and overshoots.
"""

from collections.abc import Callable, Sequence
from itertools import pairwise

import numpy as np

from cpgen_isaac.annotation.demo_geometry import TOUCH, Actor, DemoGeometry, spaced_indices, transform_points
from cpgen_isaac.demo import ends
from cpgen_isaac.demo.recording import MOVED
from cpgen_isaac.demo.waypoints import coordinates, deviations
from cpgen_isaac.geometry import pose

CLEAR = 0.02  # m from everything that matters: from here a planner can take over.
_NEARLY_CLEAR = 0.01
_ROOMY = 0.008  # m: a short cut need keep no more clearance than this,
_GIVE = 0.0005  # and may lose this much of what the recording had.
_ON_LINE = 0.0007  # m: a path that strays less than this is straight.
_MOST_OF_LEAD = 0.7  # A recorded straight stretch of this share of a lead can stand in for it.
_LONGEST = 400  # Steps of 1.5 mm or more.
_FURTHEST_WAIT = 0.06  # m that the tool is followed while what it let go of comes to rest.


def approach_steps(
    geometry: DemoGeometry,
    actor: Actor,
    reference: str,
    centre: np.ndarray,
    earliest: int,
    change: int,
    contact: int,
    riders: Sequence[str] = (),
) -> list[int]:
    """Up to `contact`, from before step `change`. `centre` is that of the actor's keypoints.

    The reference may be a mere place, such as where a load lay at the start. The way starts clear of its `riders` too.
    """
    steps = np.array([contact, *range(change - 1, earliest - 1, -1)])
    if reference in actor.obstacles:
        T_world_reference, leaves = geometry.T_world_body[reference], [reference, *riders]
        T_reference_actor = pose.relative(T_world_reference[steps], actor.T_world_actor[steps])
        T = pose.compose(T_world_reference[contact], T_reference_actor)
        away = pose.rotate(pose.inverse(T_world_reference[contact]), actor.away(contact))
        start = ends.lead_in(
            T_reference_actor[:1], centre, geometry.recording.bounds(reference), away, along_path=False
        )
        length = float(np.linalg.norm(start[0, :3] - T_reference_actor[0, :3])) if len(start) else 0.0
    else:
        T, length = actor.T_world_actor[steps], ends.LIFT
        leaves = _bodies_near(geometry, actor, T[0], contact)
    lead = length * actor.away(contact)
    if _straight_is_free(geometry, actor, T[0], lead, leaves, contact):
        rows = [0, _along(T, lead) or 1]
    else:
        rows = _until_clear(geometry, actor, T, leaves, contact, least=1)
    return steps[rows[::-1]].tolist()


def retreat_steps(geometry: DemoGeometry, actor: Actor, contact: int, rest: int, latest: int) -> list[int]:
    """From `contact` on, and if the tool stays near, until step `rest`, by which what it let go of has come to rest."""
    T = actor.T_world_actor[contact : latest + 1]
    far = np.flatnonzero(np.linalg.norm(T[:, :3] - T[0, :3], axis=1) > _FURTHEST_WAIT)
    least = min(rest - contact, len(T) - 1)
    if len(far):
        least = min(least, far[0])
    near = _bodies_near(geometry, actor, T[0], rest)
    lead = actor.away(contact) * (ends.LIFT if actor.held else ends.RETREAT)
    if _straight_is_free(geometry, actor, T[0], lead, near if actor.held else [], rest):
        stop = max(least, _along(T, lead))
        rows = _short_cuts(T[: stop + 1], lambda T: geometry.gaps(actor.field, T, near, rest, 2 * _ROOMY))
    else:
        rows = _until_clear(geometry, actor, T, near, rest, least)
    return [contact + row for row in rows]


def clear_step(geometry: DemoGeometry, actor: Actor, body: str, steps: np.ndarray, clear: float = CLEAR) -> int:
    """The first of `steps`, in either order, at which the actor is clear of a body, or else furthest from it."""
    steps = steps[spaced_indices(coordinates(actor.T_world_actor[steps]), TOUCH)[:_LONGEST]]
    T = actor.T_world_actor
    gaps = _gaps_until(lambda some: geometry.gaps(actor.field, T[some], [body], some, clear), steps, clear)
    return int(steps[gaps.argmax()])


def leaves_out(T: np.ndarray, way: list[int], steps: np.ndarray, away: np.ndarray) -> bool:
    """Whether an actor's path (N, 7) goes anywhere during `steps` that `way`, with a lead along `away`, does not."""
    points, corners = coordinates(T[steps]), T[sorted(set(way))]
    led = pose.compose(pose.make(ends.RETREAT * away), corners[[0, -1]])
    line = coordinates(np.vstack([led[:1], corners, led[1:]]))
    return bool(np.min([deviations(points, *pair) for pair in pairwise(line)], axis=0).max(initial=0) > MOVED)


def _bodies_near(geometry: DemoGeometry, actor: Actor, T: np.ndarray, step: int) -> list[str]:
    return [body for body in actor.obstacles if geometry.gaps(actor.field, T[None], [body], step)[0] < _NEARLY_CLEAR]


def _straight_is_free(
    geometry: DemoGeometry, actor: Actor, T: np.ndarray, lead: np.ndarray, leaves: list[str], step: int
) -> bool:
    """Whether the actor could move by `lead` from the pose `T` and hit nothing, and then be clear of `leaves`."""
    line = pose.compose(pose.make(np.linspace(0, lead, 2 + int(np.linalg.norm(lead) / (2 * TOUCH)))), T)
    heights = transform_points(line[[0, -1]], actor.field.points)[..., 2].min(1) - geometry.table
    gaps = geometry.gaps(actor.field, line, actor.obstacles, step, TOUCH)
    free = all(each.min() > min(each[0], 0) - 2 * _GIVE for each in (gaps, heights))
    return free and bool(geometry.gaps(actor.field, line[-1:], leaves, step)[0] > _NEARLY_CLEAR)


def _along(T: np.ndarray, lead: np.ndarray) -> int:
    """The row at which a path that keeps to the line of `lead` has covered it, or most of it. Else 0."""
    points = coordinates(T)
    length = np.linalg.norm(lead)
    far_end = points[0] + np.pad(3 * lead, (0, points.shape[1] - 3))
    on_line = np.logical_and.accumulate(deviations(points, points[0], far_end) < _ON_LINE)
    covered = np.minimum(np.linalg.norm(T[:, :3] - T[0, :3], axis=1) * on_line, length)
    return int(covered.argmax()) if covered.max() > max(_MOST_OF_LEAD * length, CLEAR) else 0


def _until_clear(
    geometry: DemoGeometry, actor: Actor, T: np.ndarray, bodies: list[str], step: int, least: int
) -> list[int]:
    rows = np.union1d(spaced_indices(coordinates(T), TOUCH / 2)[:_LONGEST], [least])
    gaps = _gaps_until(lambda some: geometry.gaps(actor.field, T[some], bodies, step, CLEAR), rows, CLEAR)
    rows = rows[rows <= max(rows[gaps.argmax()], least)]
    rows = rows[_short_cuts(T[rows], lambda T: geometry.gaps(actor.field, T, bodies, step, 2 * _ROOMY))]
    # What follows a corner that is all but clear is the way from somewhere else.
    outside = (geometry.gaps(actor.field, T[rows], bodies, step) >= _NEARLY_CLEAR) & (rows >= max(least, 1))
    return rows[: outside.argmax() + 1 if outside.any() else None].tolist()


def _gaps_until(measure: Callable[[np.ndarray], np.ndarray], rows: np.ndarray, clear: float) -> np.ndarray:
    """The gaps at the first rows, as far as one that is `clear`."""
    gaps = np.zeros(0)
    while len(gaps) < len(rows) and not (gaps >= clear).any():
        gaps = np.append(gaps, measure(rows[len(gaps) : len(gaps) + 16]))
    return gaps


def _short_cuts(T: np.ndarray, measure: Callable[[np.ndarray], np.ndarray]) -> list[int]:
    """Rows of a path such that going straight between them keeps the clearance that `measure` finds along it."""
    points, gaps = coordinates(T), measure(T)
    kept, spans = {0, len(T) - 1}, [(0, len(T) - 1)]
    while spans:
        first, last = spans.pop()
        some, room = points[first : last + 1], gaps[first : last + 1]
        errors = deviations(some, some[0], some[-1])
        if errors.max() < _ON_LINE:
            continue
        count = 3 + int(np.linalg.norm(some[-1] - some[0]) / TOUCH)
        line = pose.interpolate(T[first], T[last], np.linspace(0, 1, count)[1:-1, None])
        nearest = np.linalg.norm(coordinates(line)[:, None] - some, axis=2).argsort(1)[:, :3]
        if (measure(line) >= np.minimum(room[nearest].min(1), _ROOMY) - _GIVE).all():
            continue
        # The corner is where the path strays furthest. Of the steps about there, the roomiest has the least tremor.
        about = (np.linalg.norm(some - some[errors.argmax()], axis=1) < 2 * TOUCH) & (errors > errors.max() / 2)
        merit = room.clip(max=_ROOMY) + errors / 10  # Of the equally roomy, the furthest out.
        corner = first + int(np.where(about, merit, -np.inf).argmax())
        kept.add(corner)
        spans += [(first, corner), (corner, last)]
    return sorted(kept)
