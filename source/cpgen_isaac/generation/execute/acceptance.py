"""The keep rule, and the cause of each failure in physics.

A demo is kept if success held for its last 10 steps, while released objects moved at under 5 mm/s; the arm stayed
within its joint position and speed limits; and in transit neither the robot nor its load touched anything else with
more than 1 N.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np
import torch

from cpgen_isaac.dataset.failures import Cause
from cpgen_isaac.dataset.layout import Phase
from cpgen_isaac.dataset.records import Failure
from cpgen_isaac.demo.waypoints import LEVER
from cpgen_isaac.generation.plan.problem import body_names, collision_world
from cpgen_isaac.geometry import pose
from cpgen_isaac.planning.world import CollisionQuery
from cpgen_isaac.robot.cell import Cell
from cpgen_isaac.robot.kinematics import tool_pose
from cpgen_isaac.robot.rates import CONTROL_DT
from cpgen_isaac.robot.tensors import tensor
from cpgen_isaac.rollout.episode_log import MAX_STRAY_FORCE, EpisodeLog
from cpgen_isaac.task.scene import Scene
from cpgen_isaac.task.success import SUCCESS_STEPS

type _Fault = tuple[int, Cause, str, float]  # The step, then a failure's cause, detail and amount.

_LAST_HELD_STEPS = 3  # A hold has failed if the object is in the fingers on none of these.
_MISSED = 0.025  # m from its planned place. A body that was let go above it, or slid a little, is nearer.
_LANDING_STEPS = 6  # After a skill, within which a body gets there.
_CHANGED = 0.1  # Of all that a condition's margin varies in an episode.
_NEARBY = (0.0, 0.002, 0.005, 0.01, 0.03)  # m. What was touched is looked for at each of these distances in turn.


@dataclass(frozen=True)
class PlannedEpisode:
    """An episode in physics, beside what its plan intended at each step (N,)."""

    log: EpisodeLog
    skill: np.ndarray
    phase: np.ndarray
    held: np.ndarray  # The index of the body in the fingers, or -1.
    subject: np.ndarray  # That of the body that the skill puts down or moves, or -1,
    T_base_subject: np.ndarray  # and (N, 7) where it should leave it.
    scene: Scene
    cell: Cell

    def why_not_kept(self) -> Failure | None:
        """The earliest thing that went wrong."""
        outcome = self.log.why_no_success(self.skill[-1])
        if outcome and outcome.cause == Cause.FINAL_CHECK:
            outcome = self._blamed(outcome)
        faults = [*self._broken_rules(), *(self._lost_grasps() if outcome else ())]
        if not faults:
            return outcome
        step, cause, detail, amount = min(faults)
        return cause.at(self.skill[step], detail, amount, step)

    def _blamed(self, outcome: Failure) -> Failure:
        """A final check's failure, laid on the first skill that leaves its body far from where it was planned to.

        If there is none, it goes to the skill in which the unmet condition last changed. If that never did, it goes to
        the last skill that neither takes nor leaves anything, such as a pour, since nothing here shows what that did.
        """
        ends = np.flatnonzero(np.diff(self.skill, append=-1))
        for end in ends[self.subject[ends] >= 0]:
            name = self.log.body_names[self.subject[end]]
            poses = self.log.T_base_body[end : end + _LANDING_STEPS, self.subject[end]].astype(float)
            lever = (
                LEVER if self.scene.bodies[name].link else 0.0
            )  # A loose body may have rolled, and still be in place.
            if (miss := pose.error(poses, self.T_base_subject[end], lever).min()) > _MISSED and end != ends[-1]:
                detail = f"{outcome.detail}, after {name} ended {1000 * miss:.0f} mm from its place"
                return replace(outcome, skill=int(self.skill[end]), detail=detail, step=int(end))
        unmet = self.log.margins[:, (self.log.margins[-SUCCESS_STEPS:] > 0).all(0).argmin()]
        changes = np.flatnonzero(np.abs(unmet - unmet[-1]) > _CHANGED * np.ptp(unmet))
        if len(changes):
            return replace(outcome, skill=int(self.skill[changes[-1]]))
        starts = np.append(0, ends[:-1] + 1)
        visits = ends[(self.subject[ends] < 0) & (self.held[starts] == self.held[ends])]
        return replace(outcome, skill=int(self.skill[visits[-1]])) if len(visits) else outcome

    def _broken_rules(self) -> Iterator[_Fault]:
        stray = self.log.stray_forces * (self.phase == Phase.TRANSIT)[:, None]
        for step, column in np.argwhere(stray > MAX_STRAY_FORCE)[:1]:
            force, who = stray[step, column], ("the arm or hand", "a finger", "the load")[column]
            yield step, Cause.STRAY_CONTACT, f"{who} touched {self._touched(step)} with {force:.1f} N", force
        for step, column in np.argwhere(self.log.over_limit > 0)[:1]:
            is_speed, joint = divmod(column, len(self.cell.home))
            excess, unit = self.log.over_limit[step, column], "rad/s" if is_speed else "rad"
            yield step, Cause.JOINT_LIMIT, f"joint {joint + 1} is {excess:.3f} {unit} over its limit", excess

    def _lost_grasps(self) -> Iterator[_Fault]:
        """Holds that ended with the object out of the fingers."""
        for start, stop in pairwise(np.flatnonzero(np.diff(self.held, prepend=-1, append=-1)).tolist()):
            body = self.held[start]
            owner = self.log.body_names[body]  # It may be held by one of its links.
            parts = [name.partition(".")[0] == owner for name in self.log.body_names]
            grasped = self.log.grasped[start:stop, parts].any(1)
            if body < 0 or grasped[-_LAST_HELD_STEPS:].any():
                continue
            seconds, name = grasped.sum() * CONTROL_DT, self.log.body_names[body]
            if grasped.any():
                detail = f"{name} slipped out of the fingers {seconds:.1f} s after they gripped it"
                yield start + int(np.flatnonzero(grasped)[-1]), Cause.SLIPPED, detail, seconds
            else:
                yield start, Cause.GRASP_MISSED, f"the fingers closed without gripping {name}", seconds

    def _touched(self, step: int) -> str:
        """The body nearest to the robot and its load after this step."""
        margins, held = tensor(_NEARBY, "cpu"), int(self.held[step])
        joints = tensor(self.log.joints[step], "cpu").expand(len(margins), -1)
        fixtures = [pose.IDENTITY] * len(self.cell.fixtures)
        T_base_body = tensor(np.array([*self.log.T_base_body[step], *fixtures]), "cpu").expand(len(margins), -1, 7)
        T_tool_held = pose.relative(tool_pose(joints[:, :-2], self.cell.robot_model), T_base_body[:, held])
        zero = torch.zeros(len(margins), dtype=torch.int32)
        query = CollisionQuery(zero, T_base_body, joints[:, -2], zero + held, T_tool_held, margins, zero, zero)
        hits = collision_world([self.scene], self.cell, "cpu").hits(query, joints[:, None, :-2])[:, 0].tolist()
        return next((body_names(self.scene, self.cell)[hit] for hit in hits if hit >= 0), "its own load")
