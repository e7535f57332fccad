"""From a source demo and its skills to constraints."""

from collections.abc import Sequence
from itertools import pairwise
from pathlib import Path

import numpy as np

from cpgen_isaac.demo import ends
from cpgen_isaac.demo.checks import checked, require_kept_closed
from cpgen_isaac.demo.constraint import GRIPPER_KEYPOINTS, Constraint, Stroke
from cpgen_isaac.demo.recording import Recording
from cpgen_isaac.demo.skills import GRIPPER, Skill, Skills
from cpgen_isaac.demo.source import SourceDemo, load_source
from cpgen_isaac.demo.waypoints import simplify
from cpgen_isaac.errors import UserError
from cpgen_isaac.geometry import pose
from cpgen_isaac.geometry.shape import Scale
from cpgen_isaac.schema import line_of, read_yaml
from cpgen_isaac.task.task import Task


class SkillError(UserError):
    """A skill does not agree with the task or the demo."""

    def __init__(self, index: int, skill: Skill, cause: UserError) -> None:
        super().__init__(f"skills[{index}] ({skill.title}): {cause}")
        self.index = index


def load_constraints(task: Task, input_file: Path, skills_file: Path, subtasks: bool = False) -> list[Constraint]:
    """With `subtasks`, as in MimicGen, each skill takes in the free motion round it and its actor is the gripper."""
    annotation = read_yaml(skills_file, Skills)
    return constraints_of(task, load_source(task, input_file, annotation), annotation, skills_file, subtasks)


def constraints_of(
    task: Task, demo: SourceDemo, annotation: Skills, skills_file: Path | None, subtasks: bool = False
) -> list[Constraint]:
    """`extract`, with each mistake's line in the file that the skills were read from."""
    try:
        return extract(task, demo, annotation.skills, subtasks)
    except SkillError as error:
        place = f"{skills_file}, line {line_of(skills_file, ('skills', error.index))}: " if skills_file else ""
        raise UserError(f"{place}{error}") from error


def extract(task: Task, demo: SourceDemo, skills: Sequence[Skill], subtasks: bool = False) -> list[Constraint]:
    recording, constraints, stop, grips = Recording(task, demo), [], 0, None
    for index, skill in enumerate(skills):
        try:
            skill, is_last = checked(recording, skill, stop, grips), index == len(skills) - 1
            constraints.append(_SkillMotion(recording, skill, is_last).constraint(grips))
            stop, grips = skill.steps[1], constraints[-1].strokes[-1].grips
            if grips and is_last and skill.via is None:
                require_kept_closed(demo.closed, stop, len(demo))
        except UserError as error:
            raise SkillError(index, skill, error) from error
    return _as_subtasks(recording, [each.skill for each in constraints]) if subtasks else constraints


def _as_subtasks(recording: Recording, skills: Sequence[Skill]) -> list[Constraint]:
    """The whole demo, cut between each two skills where the tool is highest, which suits a straight join best."""
    gaps = (np.arange(before.steps[1] - 1, after.steps[0] + 1) for before, after in pairwise(skills))
    cuts = [int(gap[recording.demo.T_world_tool[gap, 2].round(2).argmax()]) for gap in gaps]
    constraints, grips = [], None
    for skill, (start, last) in zip(skills, pairwise([0, *cuts, skills[-1].steps[1] - 1]), strict=True):
        subtask = skill.model_copy(
            update={"name": skill.title, "steps": (start, last + 1), "via": None, "actor": GRIPPER, "keypoints": None}
        )
        constraints.append(_SkillMotion(recording, subtask, trim=False).constraint(grips))
        grips = constraints[-1].strokes[-1].grips
    return constraints


class _SkillMotion:
    """The recorded steps of one skill, in the frame of its reference."""

    def __init__(self, recording: Recording, skill: Skill, is_last: bool = False, trim: bool = True) -> None:
        self._recording, self._skill, self._is_last, self._trim = recording, skill, is_last, trim
        self._steps = steps = skill.followed
        self._closed, self._commands = recording.demo.closed[steps], recording.demo.gripper[steps]
        if skill.via is not None and self._closed[0] != recording.demo.closed[steps[0] + 1]:
            steps[0] = steps[1]  # It has no recorded approach, so the lead-in goes straight to the first `via`.
        self._events = (np.flatnonzero(np.diff(self._closed)) + 1).tolist()
        self._links = recording.moving_links(steps)
        self._travels = np.array([recording.travel(link, steps) for link in self._links]).reshape(-1, len(steps)).T
        self._bounds = recording.bodies[skill.reference].bounds

        # From the gripper's first event on, the reference is taken as still, or a lift would vanish in its frame.
        event = self._events[0] if self._events else len(steps) - 1
        self._T_reference_world = pose.inverse(recording.poses(skill.reference, steps, still_from=steps[event]))
        self._T_reference_tool = self._T_reference_actor = pose.compose(
            self._T_reference_world, recording.demo.T_world_tool[steps]
        )
        self._T_reference_rest = self._T_reference_tool[-1]
        self._keypoints, self._actor_shape = (
            GRIPPER_KEYPOINTS,
            Scale() if skill.actor == GRIPPER else recording.shape(skill.actor),
        )
        if skill.actor != GRIPPER:
            T = pose.compose(self._T_reference_world, recording.poses(skill.actor, steps))
            # Once it is released, the actor's keypoints go on with the hand.
            with_hand = pose.compose(
                self._T_reference_tool[event:], pose.relative(self._T_reference_tool[event], T[event])
            )
            self._T_reference_actor, self._T_reference_rest = np.vstack([T[:event], with_hand]), T[-1]
            low, high = recording.nominal[skill.actor].bounds
            self._keypoints = np.array([(x, y, low[2]) for x in (low[0], high[0]) for y in (low[1], high[1])])
        if skill.keypoints:
            self._keypoints = np.array(skill.keypoints)

    def constraint(self, grips: str | None) -> Constraint:
        """`grips` is what the fingers are closed on at the start."""
        recording, skill = self._recording, self._skill
        strokes: list[Stroke] = []
        pieces = []
        for first, last in pairwise([0, *self._events, len(self._steps) - 1]):
            if strokes:
                grips = skill.reference if self._closed[first] else None
            holds = bool(grips and recording.bodies[grips].free)
            pieces.append(self._waypoints(first, last, holds))
            start = strokes[-1].stop if strokes else 0
            command = float(self._commands[first if strokes else max(last - 1, 0)])
            strokes.append(Stroke(start, start + len(pieces[-1][0]), bool(self._closed[first]), command, grips, holds))
        T_reference_actor, travels = (np.vstack(arrays) for arrays in zip(*pieces, strict=True))
        carriers = [*self._links, *(stroke.grips for stroke in strokes if stroke.grips and stroke.holds)]
        return Constraint(
            skill=skill,
            keypoints=self._keypoints,
            T_reference_actor=np.vstack([T_reference_actor, self._T_reference_rest]),
            strokes=strokes,
            link_positions={
                link: recording.nominal_positions(link, travel)
                for link, travel in zip(self._links, travels.T, strict=True)
            },
            riders={rider: carrier for carrier in carriers for rider in recording.riders(carrier, self._steps)},
            bounds=self._bounds,
            reference_shape=recording.shape(skill.reference),
            actor_shape=self._actor_shape,
        )

    def _waypoints(self, first: int, last: int, holds: bool) -> tuple[np.ndarray, np.ndarray]:
        """The actor's poses and the links' travels along one stroke, which runs from step `first` to `last`."""
        T, travels = self._T_reference_actor[first : last + 1], self._travels[first : last + 1]
        away = pose.rotate(self._T_reference_world, ends.UP) if holds else pose.rotate(self._T_reference_tool, -ends.UP)
        before = after = np.zeros((0, 7))
        if first == 0:
            centre = self._actor_shape(self._keypoints).mean(0)
            start = ends.approach_start(pose.apply(T, centre), self._bounds) if self._trim else 0
            T, travels = T[start:], travels[start:]
            before = ends.lead_in(T, centre, self._bounds, away[start], along_path=holds)
        elif first == self._events[-1] and (holds or not self._closed[first]):
            stop = (
                len(T)
                if (holds and self._is_last) or not self._trim
                else ends.departure_stop(self._T_reference_tool[first:, :3])
            )
            T, travels = T[:stop], travels[:stop]
            after = ends.lead_out(T, away[first], ends.LIFT if holds else ends.RETREAT)
        travels = np.pad(travels, ((len(before), len(after)), (0, 0)), mode="edge")
        return simplify(np.vstack([before, T, after]), travels, cut_loops=first == 0 and bool(self._events))
