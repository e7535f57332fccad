"""Checking solved candidates for reach and collisions, and opening the fingers as far as there is room."""

from collections.abc import Sequence
from enum import IntEnum
from itertools import pairwise

import torch
from torch import Tensor

from cpgen_isaac.dataset.failures import Cause
from cpgen_isaac.dataset.records import Failure
from cpgen_isaac.demo.constraint import GripperSegment
from cpgen_isaac.generation.plan.limits import joints_at_limit
from cpgen_isaac.generation.plan.problem import EVERYTHING, NOTHING, Problem, SkillProblem
from cpgen_isaac.generation.plan.rows import where
from cpgen_isaac.generation.plan.skill_trajectory import (
    MAX_JOINT_STEP,
    OUT_OF_THE_WAY,
    SkillTrajectory,
    fits_opening,
    segment_spans,
)
from cpgen_isaac.planning.world import FREE, CollisionQuery
from cpgen_isaac.robot.tensors import tensor

REACH_TOLERANCE = 0.001  # m of `path_error`.

# m: the positions of each finger that are tried, before it is fully open.
_OPENINGS = (0.0, 0.004, 0.007, 0.010, 0.013, 0.016, 0.020, 0.024, 0.028, 0.032, 0.036)
_ON_THE_WAY = (0.010, 0.016, 0.024, 0.032)  # m: those at which moving fingers are checked. Each is thicker than a step.
_HALF_A_STEP = 0.002  # m. The object's surface lies between the first free opening and the one before it.
_LEAST_RELEASE = 0.003  # m by which open fingers must be wider than the grip that they take or leave.
_GRASP_MARGINS = 2  # A grasp leaves room to spare, since its fingers will come as near to where the object is put down.
_RESTING = -0.002  # m: the overlap allowed between a load and what it stands on.


class Verdict(IntEnum):
    """The first check that a candidate fails. They are in the order of the checks, so a higher one got further."""

    UNREACHABLE = 0
    ARM_HITS = 1
    TOO_WIDE = 2
    NOTHING_TO_GRIP = 3
    FINGERS_HIT = 4
    LOAD_HITS = 5
    PASSED = 6


class Screening:
    """Screens R candidates at some of a skill's waypoints. Each check is made only on those that passed so far."""

    def __init__(
        self,
        problem: Problem,
        skill: SkillProblem,
        trajectory: SkillTrajectory,
        waypoints: Sequence[int],
        margin: float,
    ) -> None:
        self.trajectory = trajectory
        self.verdict = torch.full_like(trajectory.env, Verdict.PASSED)
        self._hit = torch.full_like(trajectory.env, FREE)  # The body that each candidate hit.
        self._problem, self._skill, self._margin = problem, skill, margin
        self._screens = problem.method.screening and skill.screened
        self._spans = segment_spans(skill.constraint, waypoints)
        self._may_touch = [problem.names.index(name) for name in skill.constraint.skill.may_touch or ()]
        travel = problem.robot.gripper.travel
        self._openings = tensor([*(each for each in _OPENINGS if each < travel), travel], problem.device)

    def run(self) -> Tensor:
        """Each candidate's `Verdict` (R,). It also sets `trajectory.finger`, even where the method does not screen."""
        if self._screens:
            self.verdict[self.trajectory.error > REACH_TOLERANCE] = Verdict.UNREACHABLE
            for segment, span in self._spans:
                self._require_free(Verdict.ARM_HITS, segment, span, self._margin)
        for (before, _), (segment, span) in pairwise(self._spans):
            if segment.closed:
                self._measure_grip(before, segment, span)
        for segment, span in self._spans:
            if fits_opening(self._problem, self._skill.constraint, segment):
                self._fit_opening(segment, span)
            elif self._screens:
                self._check_fingers(segment, span)
            if self._screens and segment.holds:
                self._check_load(segment, span)
        return self.verdict

    def failure(self, row: int, skill: int) -> Failure:
        """A rejected candidate's verdict, in words."""
        verdict, reference = Verdict(int(self.verdict[row])), self._skill.constraint.skill.reference
        if verdict == Verdict.UNREACHABLE:
            error = float(self.trajectory.error[row])
            detail = f"the nearest posture misses by {1000 * error:.0f} mm: {self._why_out_of_reach(row)}"
            return Cause.UNREACHABLE.at(skill, detail, error)
        if verdict == Verdict.TOO_WIDE:
            width = 2 * self._problem.robot.gripper.travel
            detail = f"{reference} does not fit between fingers open to {1000 * width:.0f} mm"
            return Cause.TOO_WIDE.at(skill, detail, width)
        if verdict == Verdict.NOTHING_TO_GRIP:
            return Cause.GRASP_MISSED.at(skill, f"the fingers would close to 0 mm without meeting {reference}", 0.0)
        who = {Verdict.ARM_HITS: "the arm or hand", Verdict.FINGERS_HIT: "a finger", Verdict.LOAD_HITS: "the load"}
        obstacle = self._problem.hit_name(int(self._hit[row]))
        detail = f"{who[verdict]} would come within {1000 * self._margin:.1f} mm of {obstacle}"
        return Cause.COLLISION.at(skill, detail, self._margin)

    def _why_out_of_reach(self, row: int) -> str:
        q, worst = self.trajectory.q[row], int(self.trajectory.errors[row].argmax())
        if at_limit := joints_at_limit(self._problem.robot, q[worst]):
            return at_limit
        jump, joint = (q[worst] - q[max(worst - 1, 0)]).abs().max(0)
        if len(q) == len(self._skill.constraint) and jump > MAX_JOINT_STEP:
            return f"joint {int(joint) + 1} would have to swing round"
        return "the arm is at full stretch, or two of its joints are in line"

    def _measure_grip(self, before: GripperSegment, segment: GripperSegment, span: slice) -> None:
        """The fingers will stop at about the narrowest opening at which they miss the reference."""
        rows = self._still_in()
        just_before_closing = slice(span.start - 1, span.start)
        reference = self._skill.constraint.skill.reference
        links = [name for name in self._skill.constraint.riders if name.partition(".")[0] == reference]
        all_but_reference = EVERYTHING - self._problem.mask([reference, *links])
        free = self._free_openings(rows, before, just_before_closing, 0.0, all_but_reference)
        if self._skill.constraint.spreads:  # Or at the widest, from inside.
            widest = (free.cumprod(1).sum(1) - 1).clamp(min=0)
            self.trajectory.finger[rows, span] = self._openings[widest, None]
            return
        grip = self._openings[free.int().argmax(1)]
        self.trajectory.finger[rows, span] = (grip[:, None] - _HALF_A_STEP).clamp(min=0)
        if self._screens:
            self.verdict[rows[(grip == 0) & segment.holds]] = Verdict.NOTHING_TO_GRIP
            self.verdict[rows[~free.any(1)]] = Verdict.TOO_WIDE

    def _fit_opening(self, segment: GripperSegment, span: slice) -> None:
        """Open fully if there is room. Otherwise take the middle of the openings that are free."""
        grazed = self._problem.mask(self._skill.constraint.grazed)
        rows, touches = self._still_in(), self._fingers_may_touch(segment) | grazed
        hits = self._hits(self.trajectory[rows], segment, span, self._margin, touches)
        blocked_at, blocker = self._first_obstruction(rows, segment, span, touches)
        hits = torch.where(hits == FREE, blocker, hits)
        rows, blocked_at, hits = rows[hits != FREE], blocked_at[hits != FREE], hits[hits != FREE]

        free = self._free_openings(rows, segment, span, self._margin, touches) & (self._openings < blocked_at[:, None])
        free &= self._openings > self._grip_beside(rows, span)[:, None] + _LEAST_RELEASE
        middle = (free.cumsum(1) > free.sum(1, keepdim=True) // 2).int().argmax(1)
        fits = free.any(1)
        self.trajectory.finger[rows[fits], span] = self._openings[middle[fits], None]
        if self._may_touch:  # With no room for them, they open as little as will do.
            cramped = rows[~fits]
            least = self._grip_beside(cramped, span) + 2 * _LEAST_RELEASE
            self.trajectory.finger[cramped, span] = least[:, None].clamp(max=self._problem.robot.gripper.travel)
            if self._screens:
                self._require_free(Verdict.FINGERS_HIT, segment, span, self._margin, finger_touches=touches)
        elif self._screens:
            self._reject(rows[~fits], Verdict.FINGERS_HIT, hits[~fits])

    def _first_obstruction(
        self, rows: Tensor, segment: GripperSegment, span: slice, touches: int
    ) -> tuple[Tensor, Tensor]:
        """The narrowest opening (R,) at which the fingers meet something on their way to or from a grip, and what (R,).

        Wider openings may well be free, as when the fingers would straddle the pot that they start in.
        """
        blocked_at, blocker = self._openings.new_full((len(rows),), torch.inf), torch.full_like(rows, FREE)
        openings = tensor(_ON_THE_WAY, self._problem.device)
        for waypoint in self._waypoints_beside(span):
            hits = self._hits_at(openings, rows, segment, slice(waypoint, waypoint + 1), 0.0, touches)
            outside_grip = openings > self.trajectory.finger[rows, waypoint, None] + _LEAST_RELEASE
            at, index = torch.where((hits != FREE) & outside_grip, openings, torch.inf).min(1)
            blocker = torch.where(at < blocked_at, hits.gather(1, index[:, None])[:, 0], blocker)
            blocked_at = blocked_at.minimum(at)
        return blocked_at, blocker

    def _grip_beside(self, rows: Tensor, span: slice) -> Tensor:
        """The wider (R,) of the grips just before and just after an open segment, or 0 if it has neither."""
        finger = self.trajectory.finger[rows]
        grip = torch.zeros_like(finger[:, 0])
        for waypoint in self._waypoints_beside(span):
            grip = grip.maximum(finger[:, waypoint])
        return grip

    def _waypoints_beside(self, span: slice) -> list[int]:
        return [each for each in (span.start - 1, span.stop) if 0 <= each < self.trajectory.finger.shape[1]]

    def _check_fingers(self, segment: GripperSegment, span: slice) -> None:
        margin = self._margin * _GRASP_MARGINS if segment.closed and self._skill.grasps else self._margin
        touches, grazed = self._fingers_may_touch(segment), self._problem.mask(self._skill.constraint.grazed)
        self._require_free(Verdict.FINGERS_HIT, segment, span, margin, finger_touches=touches | grazed)
        if grazed & ~touches:
            self._require_free(Verdict.FINGERS_HIT, segment, span, _RESTING, finger_touches=touches)

    def _fingers_may_touch(self, segment: GripperSegment) -> int:
        """Closed fingers may touch what they grip or move. Open ones may touch only what the skill pushes."""
        constraint = self._skill.constraint
        if segment.closed:
            return self._problem.mask([segment.grips, *constraint.moved])
        if any(other.grips for other in constraint.segments):
            return NOTHING
        return self._problem.mask(constraint.moved)

    def _check_load(self, segment: GripperSegment, span: slice) -> None:
        """With slack, the load can and must keep clear of everything. Without, it is meant to meet its reference."""
        constraint, skill = self._skill.constraint, self._skill.constraint.skill
        works_on_it = constraint.moved or constraint.pressed.any()
        picks_it_up = segment.grips == skill.reference and not skill.puts_back
        if skill.slack and self._problem.method.slack and not (picks_it_up or works_on_it):
            self._require_free(Verdict.LOAD_HITS, segment, span, self._margin, load_touches=NOTHING)
        else:
            touches = self._problem.mask([skill.reference, *constraint.riders, *constraint.moved])
            self._require_free(Verdict.LOAD_HITS, segment, span, _RESTING, load_touches=touches)

    def _still_in(self) -> Tensor:
        """The rows that have passed every check so far."""
        return where(self.verdict == Verdict.PASSED)

    def _reject(self, rows: Tensor, verdict: Verdict, hits: Tensor) -> None:
        self.verdict[rows], self._hit[rows] = verdict, hits

    def _require_free(
        self,
        verdict: Verdict,
        segment: GripperSegment,
        span: slice,
        margin: float,
        finger_touches: int = EVERYTHING,
        load_touches: int = EVERYTHING,
    ) -> None:
        """Give `verdict` to the candidates that hit anything along `span`."""
        rows = self._still_in()
        trajectory = self.trajectory[rows]
        if self._may_touch:  # But for the two ends, where the transits need room.
            trajectory.T_base_body[:, 1:-1, self._may_touch] = tensor(OUT_OF_THE_WAY, rows.device)
        hits = self._hits(trajectory, segment, span, margin, finger_touches, load_touches)
        self._reject(rows[hits != FREE], verdict, hits[hits != FREE])

    def _free_openings(
        self, rows: Tensor, segment: GripperSegment, span: slice, margin: float, finger_touches: int
    ) -> Tensor:
        """Whether (R, openings) each of `rows` is free along `span`, with its fingers at each of the openings."""
        return self._hits_at(self._openings, rows, segment, span, margin, finger_touches) == FREE

    def _hits_at(
        self, openings: Tensor, rows: Tensor, segment: GripperSegment, span: slice, margin: float, finger_touches: int
    ) -> Tensor:
        """What (R, openings) each of `rows` first hits along `span`, with its fingers at each of the `openings`."""
        copies = self.trajectory[rows.repeat_interleave(len(openings))]
        copies.finger[:, span] = openings.repeat(len(rows))[:, None]
        return self._hits(copies, segment, span, margin, finger_touches).view(-1, len(openings))

    def _hits(
        self,
        trajectory: SkillTrajectory,
        segment: GripperSegment,
        span: slice,
        margin: float,
        finger_touches: int,
        load_touches: int = EVERYTHING,
    ) -> Tensor:
        """What (R,) each trajectory first hits along `span`, or FREE. The masks are of bodies that may be touched."""
        finger = trajectory.finger[:, span]
        env = trajectory.env[:, None].expand(finger.shape).flatten().int()
        query = CollisionQuery(
            env=env,
            T_base_body=trajectory.T_base_body[:, span].flatten(0, 1),
            finger=finger.flatten(),
            held=torch.full_like(env, self._problem.held_body(segment)),
            T_tool_held=trajectory.T_tool_held[:, span].flatten(0, 1),
            margin=torch.full_like(finger, margin).flatten(),
            finger_touches=torch.full_like(env, finger_touches),
            load_touches=torch.full_like(env, load_touches),
        )
        hits = self._problem.world.hits(query, trajectory.q[:, span].flatten(0, 1)[:, None]).view(finger.shape)
        first = (hits != FREE).int().argmax(1, keepdim=True)
        return hits.gather(1, first)[:, 0].long()
