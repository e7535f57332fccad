"""Checking a skill against the task and the source demo, so that each mistake in an annotation is named."""

import numpy as np

from cpgen_isaac.demo.ends import stand_offs
from cpgen_isaac.demo.recording import Recording
from cpgen_isaac.demo.skills import GRIPPER, Skill
from cpgen_isaac.errors import UserError, spelt_as, unknown
from cpgen_isaac.geometry import pose

_GRASP_REACH = 0.03  # m from an object's bounding box.


def checked(recording: Recording, skill: Skill, previous_stop: int, grips: str | None) -> Skill:
    """The skill with its names as the task spells them. The one before it left the fingers closed on `grips`."""
    (start, stop), closed, bodies = skill.steps, recording.demo.closed, recording.bodies
    if not 0 <= start < stop - 1 < len(closed):
        raise UserError(
            f"steps {list(skill.steps)} are not a range of two or more within the demo's 0 to {len(closed)}"
        )
    reference = _named(recording, skill.reference, list(bodies))
    actor = _named(recording, skill.actor, [GRIPPER, *(name for name, body in bodies.items() if body.free)])
    if start < previous_stop - 1:
        raise UserError(f"it starts at step {start}, before the skill above it ends at {previous_stop}")
    if grips:
        require_kept_closed(closed, previous_stop - 1, start + 1)
    if actor == reference:
        raise UserError(f"the actor {actor} is its own reference")
    if actor not in (GRIPPER, grips):
        raise UserError(f"the actor {actor} is not in the hand: no skill before it picks it up")
    closings = np.flatnonzero(closed[1:] > closed[:-1]) + 1
    if not grips and bodies[reference].free:
        steps = skill.followed
        if not len(grasps := steps[1:][closed[steps[1:]] > closed[steps[:-1]]]):
            raise UserError(
                f"the gripper does not close on {reference} within these steps. It closes at {closings.tolist()}"
            )
        tool = pose.relative(recording.poses(reference, grasps), recording.demo.T_world_tool[grasps])[:, :3]
        if (gap := np.linalg.norm(stand_offs(tool, bodies[reference].bounds), axis=1).min()) > _GRASP_REACH:
            raise UserError(
                f"the gripper closes {1000 * gap:.0f} mm from {reference}. Is that the object that it grasps?"
            )
    return skill.model_copy(update={"reference": reference, "actor": actor})


def require_kept_closed(closed: np.ndarray, start: int, stop: int) -> None:
    for step in start + np.flatnonzero(~closed[start:stop]):
        raise UserError(f"the gripper lets go at step {step}, which is in no skill. Extend a skill past that step")


def _named(recording: Recording, name: str, choices: list[str]) -> str:
    found = spelt_as(name, choices)
    if found not in choices:
        raise UserError(unknown("object", name, choices))
    if found != GRIPPER:
        body, recorded = recording.bodies[found], recording.demo.T_world_object
        if body.owner not in recorded:
            raise UserError(
                f"the demo has no poses of {found}, only of: {', '.join(recorded)}. "
                f"Say which it is with `objects: {{{body.owner}: NAME}}`"
            )
        if body.link and found not in recording.joints:
            raise UserError(f"the demo has no joint positions of {found}")
    return found
