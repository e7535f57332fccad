"""Objects that travel on another body: through a skill, or only up to it or on from it, as in pouring and scooping."""

from collections.abc import Sequence

import numpy as np

from cpgen_isaac.demo.ends import UP
from cpgen_isaac.demo.recording import Recording
from cpgen_isaac.demo.skills import Skill
from cpgen_isaac.geometry import pose
from cpgen_isaac.geometry.part import centre_of

_CARRIED = 0.04  # m that a load goes, by which it shows what rides on it.
_BORNE = 0.002  # m. The points of a load that are this near to a rider may bear it.
LEVEL = np.radians(10)  # A load that tips by less than this is level.


def find_riders(
    recording: Recording, skill: Skill, carriers: Sequence[str], grips: str | None
) -> tuple[dict[str, str], dict[str, tuple[str, np.ndarray]]]:
    """Each rider's carrier. And for one that gets on or off, the body that it ends on and its pose there.

    The fingers start closed on `grips`.
    """
    riders = {rider: carrier for carrier in carriers for rider in recording.riders(carrier, skill.followed)}
    if grips and skill.reference in carriers:  # A tool goes along with what it pushes, but neither rides on the other.
        riders = {rider: carrier for rider, carrier in riders.items() if rider not in (grips, skill.reference)}
    ends = {}
    if grips and recording.bodies[grips].free:
        first, last = skill.steps[0], skill.steps[1] - 1
        before = _riding(recording, grips, np.arange(first, -1, -1))
        after = riding_after(recording, grips, last)
        for rider in sorted((before | after) - riders.keys() - {skill.reference}):
            riders[rider], on = grips, grips if rider in after else skill.reference
            ends[rider] = on, pose.relative(*(recording.poses(body, np.array([last]))[0] for body in (on, rider)))
    return riders, ends


def stays_level(recording: Recording, load: str, first: int, last: int) -> bool:
    """Whether a load tips no further between two steps than it must, from its tilt at one to that at the other."""
    up = pose.rotate(pose.inverse(recording.poses(load, np.arange(min(first, last), last + 1))), UP)
    return bool(detours(up).max() < LEVEL)


def dangles(recording: Recording, rider: str, load: str, step: int) -> bool:
    """Whether a rider touches its load only above its own centre, so that it can swing."""
    T_world_rider, T_world_load = (recording.poses(name, np.array([step]))[0] for name in (rider, load))
    points = pose.apply(T_world_load, recording.field(load).points)
    touch = recording.field(rider).distance(pose.apply(pose.inverse(T_world_rider), points), 2 * _BORNE) < _BORNE
    centre = pose.apply(T_world_rider, centre_of(recording.bodies[rider].parts))
    return bool(recording.bodies[rider].free and touch.any() and points[touch, 2].min() > centre[2])


def riding_after(recording: Recording, load: str, step: int) -> set[str]:
    return _riding(recording, load, np.arange(step, len(recording.demo)))


def detours(up: pose.Array) -> pose.Array:
    """How far (..., n), in radians, the unit vectors (..., n, 3) stray from the way between the first and the last."""
    ends = up[..., :1, :], up[..., -1:, :]
    to_first, to_last, between = (_angle(a, b) for a, b in ((up, ends[0]), (up, ends[1]), ends))
    return (to_first + to_last - between) / 2


def _angle(a: pose.Array, b: pose.Array) -> pose.Array:
    cosine = (a * b).sum(-1).clip(-1, 1)
    return np.arccos(cosine) if isinstance(cosine, np.ndarray) else cosine.arccos()


def _riding(recording: Recording, load: str, steps: np.ndarray) -> set[str]:
    """What rides on a load over the first few centimetres of these steps, while the fingers stay closed."""
    steps = steps[: recording.demo.closed[steps].cumprod().sum()]
    if not len(steps):
        return set()
    positions = recording.poses(load, steps)[:, :3]
    far = np.flatnonzero(np.linalg.norm(positions - positions[0], axis=1) > _CARRIED)
    return set(recording.riders(load, steps[: far[0] + 1])) if len(far) else set()
