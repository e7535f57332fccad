"""Objects that a skill sets going and does not guide: what it knocks down, lets slide or pulls the support from."""

import numpy as np

from cpgen_isaac.demo.constraint import Constraint
from cpgen_isaac.demo.recording import Recording
from cpgen_isaac.demo.touches import find_touches
from cpgen_isaac.geometry import pose

_FAR = 0.04  # m. Steering makes up for less.
_SETS_OFF = 0.25  # s after the skill, by which a body must have begun to move,
_BEGUN = 0.003  # and by how much (m).


def find_displaced(recording: Recording, constraint: Constraint, until: int) -> dict[str, tuple[str, np.ndarray]]:
    """For each, the body that it has come to by step `until`, and its pose there."""
    demo, skill, last = recording.demo, constraint.skill, constraint.skill.steps[1] - 1
    if demo.closed[last] and constraint.segments[-1].grips:
        until = last  # A load could knock anything on its way to the next skill.
    until = last + int(np.logical_and.accumulate(demo.closed[last : until + 1] <= demo.closed[last]).sum()) - 1
    guided = {*constraint.moved, *constraint.riders, *(segment.grips for segment in constraint.segments)}
    soon, found = min(last + round(_SETS_OFF * demo.rate), until), {}
    for name in recording.recorded:
        if not recording.bodies[name].free:
            continue
        T = recording.poses(name, np.array([last if name in guided else skill.steps[0], soon, until]))
        begun, gone = np.linalg.norm(T[1:, :3] - T[0, :3], axis=1)
        if begun > _BEGUN and gone > _FAR:
            others = [other for other in recording.recorded if recording.bodies[other].owner != name]
            (on,) = find_touches(recording, recording.field(name), T[-1:], np.array([until]), others).bodies
            # With nothing to stop it, it ends at some distance from where it began.
            on, step = (on, until) if on in others else (name, skill.steps[0])
            found[name] = on, pose.relative(recording.poses(on, np.array([step]))[0], T[-1])
    return found
