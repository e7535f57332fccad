"""From a source demo and its skills to constraints."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise
from pathlib import Path

import numpy as np

from cpgen_isaac.demo.as_0_2_0 import OldRecording, OldSkillMotion
from cpgen_isaac.demo.checks import checked, require_kept_closed
from cpgen_isaac.demo.constraint import Constraint
from cpgen_isaac.demo.motion import SkillMotion
from cpgen_isaac.demo.recording import Recording
from cpgen_isaac.demo.side_effects import find_displaced
from cpgen_isaac.demo.skills import GRIPPER, Skill, Skills
from cpgen_isaac.demo.source import SourceDemo, load_source
from cpgen_isaac.errors import UserError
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
    task: Task,
    demo: SourceDemo,
    annotation: Skills,
    skills_file: Path | None,
    subtasks: bool = False,
    as_0_2_0: bool = False,
) -> list[Constraint]:
    """`extract`, with each mistake's line in the file that the skills were read from."""
    try:
        return extract(task, demo, annotation.skills, subtasks, as_0_2_0)
    except SkillError as error:
        place = f"{skills_file}, line {line_of(skills_file, ('skills', error.index))}: " if skills_file else ""
        raise UserError(f"{place}{error}") from error


def extract(
    task: Task, demo: SourceDemo, skills: Sequence[Skill], subtasks: bool = False, as_0_2_0: bool = False
) -> list[Constraint]:
    recording = (OldRecording if as_0_2_0 else Recording)(task, demo)
    motion, constraints, stop, grips = OldSkillMotion if as_0_2_0 else SkillMotion, [], 0, None
    for index, skill in enumerate(skills):
        try:
            skill, is_last = checked(recording, skill, stop, grips), index == len(skills) - 1
            constraints.append(motion(recording, skill, grips, max(stop - 1, 0), is_last).constraint())
            stop, grips = skill.steps[1], constraints[-1].segments[-1].grips
            if grips and is_last and skill.via is None:
                require_kept_closed(recording.demo.closed, stop, len(demo))
        except UserError as error:
            raise SkillError(index, skill, error) from error
    if subtasks:
        return _as_subtasks(recording, [each.skill for each in constraints], motion)
    for index, following in enumerate(skills[1:]):
        displaced = find_displaced(recording, constraints[index], following.steps[0])
        constraints[index] = replace(constraints[index], displaced=displaced)
    return constraints


def _as_subtasks(recording: Recording, skills: Sequence[Skill], motion: type[SkillMotion]) -> list[Constraint]:
    """The whole demo, cut between each two skills where the tool is highest, which suits a straight join best."""
    gaps = (np.arange(before.steps[1] - 1, after.steps[0] + 1) for before, after in pairwise(skills))
    cuts = [int(gap[recording.demo.T_world_tool[gap, 2].round(2).argmax()]) for gap in gaps]
    constraints, grips = [], None
    for skill, (start, last) in zip(skills, pairwise([0, *cuts, skills[-1].steps[1] - 1]), strict=True):
        subtask = skill.model_copy(
            update={"name": skill.title, "steps": (start, last + 1), "via": None, "actor": GRIPPER, "keypoints": None}
            | {"goal": None}
        )
        constraints.append(motion(recording, subtask, grips, start, trim=False).constraint())
        grips = constraints[-1].segments[-1].grips
    return constraints
