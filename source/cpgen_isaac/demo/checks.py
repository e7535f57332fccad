"""Checking a skill against the task and the source demo, so that each mistake in an annotation is named."""

import numpy as np

from cpgen_isaac.demo.ends import stand_offs
from cpgen_isaac.demo.recording import MOVED, TABLE, Recording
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
    reference = _named(recording, skill.reference, [*bodies, TABLE])
    goal = skill.goal and _named(recording, skill.goal, [*bodies, TABLE])
    actor = _named(recording, skill.actor, [GRIPPER, *(name for name, body in bodies.items() if body.free)])
    if start < previous_stop - 1:
        raise UserError(f"it starts at step {start}, before the skill above it ends at {previous_stop}")
    if grips:
        require_kept_closed(closed, previous_stop - 1, start + 1)
    if actor not in (GRIPPER, grips):
        raise UserError(f"the actor {actor} is not in the hand: no skill before it picks it up")
    if reference == TABLE:
        if actor == GRIPPER or goal not in (None, TABLE):
            raise UserError(
                "only a held object, with no `goal`, is moved relative to the table. Name it as the `actor`"
            )
        reference, goal = actor, TABLE  # It is put back, but to the spot of the table that the demo shows.
    elif goal and (goal in (reference, actor) or reference == grips) and (reference, goal) != (actor, TABLE):
        raise UserError(
            f"a skill with a goal starts at its reference, so {goal}, {reference} and the actor must differ"
        )
    if not grips and bodies[reference].free:
        _require_grasp_or_push(recording, reference, skill)
    may_touch = skill.may_touch and tuple(_named(recording, name, list(bodies)) for name in skill.may_touch)
    return skill.model_copy(update={"reference": reference, "actor": actor, "goal": goal, "may_touch": may_touch})


def _require_grasp_or_push(recording: Recording, reference: str, skill: Skill) -> None:
    """A skill that lists its steps, or says how it touches or waits, is taken to mean it if it moves nothing."""
    closed, steps = recording.demo.closed, skill.followed
    if len(set(closed[steps])) == 1 and (skill.via is not None or skill.press or skill.timing):
        return
    grasps = steps[1:][closed[steps[1:]] > closed[steps[:-1]]]
    pushes = len(set(closed[steps])) == 1 and np.ptp(recording.poses(reference, steps)[:, :3], axis=0).max() > MOVED
    if not len(grasps) and not pushes:
        closings = np.flatnonzero(closed[1:] > closed[:-1]) + 1
        raise UserError(
            f"the gripper does not close on {reference} within these steps. It closes at {closings.tolist()}"
        )
    contacts = steps if pushes else grasps
    tool = pose.relative(recording.poses(reference, contacts), recording.demo.T_world_tool[contacts])[:, :3]
    gaps = np.linalg.norm(stand_offs(tool, recording.bounds(reference)), axis=1)
    if pushes and closed[steps[0]] and gaps[0] == 0:
        raise UserError(f"the gripper is already closed on {reference} at step {steps[0]}. Start before it closes")
    if gaps.min() > _GRASP_REACH * (1 + pushes):
        does = "stays" if pushes else "closes"
        raise UserError(
            f"the gripper {does} {1000 * gaps.min():.0f} mm from {reference}. Is that the object that it moves?"
        )


def require_kept_closed(closed: np.ndarray, start: int, stop: int) -> None:
    for step in start + np.flatnonzero(~closed[start:stop]):
        raise UserError(f"the gripper lets go at step {step}, which is in no skill. Extend a skill past that step")


def _named(recording: Recording, name: str, choices: list[str]) -> str:
    found = spelt_as(name, choices)
    if found not in choices:
        raise UserError(unknown("object", name, choices))
    if found in recording.bodies:
        body, recorded = recording.bodies[found], recording.demo.T_world_object
        if body.owner not in recorded:
            raise UserError(
                f"the demo has no poses of {found}, only of: {', '.join(recorded)}. "
                f"Say which it is with `objects: {{{body.owner}: NAME}}`"
            )
        if body.link and found not in recording.joints:
            raise UserError(f"the demo has no joint positions of {found}")
    return found
