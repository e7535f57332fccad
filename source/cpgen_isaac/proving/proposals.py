"""A proposal with what became of it in each scene, and the changes to it that are most likely to help."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import combinations

import numpy as np

from cpgen_isaac.annotation.choices import LITERAL, Alternative, Choices, Topic, question
from cpgen_isaac.annotation.propose import Proposer
from cpgen_isaac.dataset.failures import Cause
from cpgen_isaac.dataset.records import Failure
from cpgen_isaac.demo.constraint import Constraint
from cpgen_isaac.demo.extract import SkillError, extract
from cpgen_isaac.demo.skills import Skill
from cpgen_isaac.errors import UserError

# What can mend a failure, the likeliest first.
_NO_PLAN = (Topic.KEEP, Topic.FREEDOM, Topic.CUT, Topic.REFERENCE, Topic.GOAL, Topic.JOIN, Topic.KEYPOINTS)
_MISHAP = (Topic.CUT, Topic.KEYPOINTS, Topic.FREEDOM, Topic.SPEED, Topic.JOIN, Topic.REFERENCE, Topic.GOAL, Topic.KEEP)
_MISSED = (Topic.KEEP, Topic.GOAL, Topic.KEYPOINTS, Topic.REFERENCE, Topic.JOIN, Topic.SPEED, Topic.FREEDOM, Topic.CUT)
_REMEDIES = {
    Cause.TOO_LONG: (Topic.SPEED, Topic.CUT),
    Cause.FINAL_CHECK: _MISSED,
    Cause.NOT_AT_REST: (Topic.SPEED, Topic.KEYPOINTS, Topic.FREEDOM, Topic.CUT),
    Cause.COLLISION: (Topic.CONTACT, *_NO_PLAN),
    **dict.fromkeys((Cause.UNREACHABLE, Cause.TOO_WIDE, Cause.NO_PATH), _NO_PLAN),
}
# A change is this much less likely to help for each place down its list of remedies, for each place down its
# question's answers, and for each skill between it and the failure.
_PER_REMEDY, _PER_ANSWER, _PER_SKILL = 0.8, 0.7, 0.5
_PAIRS = 60  # More than there is time to try.
_SEEN_LATE = (Cause.FINAL_CHECK, Cause.NOT_AT_REST, Cause.TOO_LONG)  # These do not show which skill is at fault.


@dataclass(eq=False)
class Proposal:
    answers: Mapping[str, str]  # Those that are not the likeliest.
    skills: list[Skill]
    constraints: list[Constraint]
    alternatives: list[Alternative]
    outcomes: dict[int, Failure | None] = field(default_factory=dict)  # By scene. None: it was kept.

    @property
    def kept(self) -> set[int]:
        return {scene for scene, failure in self.outcomes.items() if failure is None}

    @property
    def failures(self) -> dict[int, Failure]:
        return {scene: failure for scene, failure in sorted(self.outcomes.items()) if failure}

    def progress(self, scenes: Iterable[int]) -> int:
        """How far it gets in some scenes, counting 1 for each that it is planned in, and 1 for each that it does."""
        count, total = len(self.skills), 0.0
        for failure in map(self.outcomes.get, scenes):
            total += 2 * count if failure is None else max(failure.skill, 0) + count * (failure.step >= 0)
        return round(total / count)


class Proposals:
    """Makes each different proposal once."""

    def __init__(self, proposer: Proposer) -> None:
        self._proposer = proposer
        self._seen: list[list[Skill]] = []
        try:
            self.first = self._make({})
        except SkillError:  # The generator cannot follow it, so the likeliest one that it can follow comes first.
            proposer.skills(choices := Choices())
            others = sorted(choices.alternatives, key=lambda each: each.rank)
            if not (first := next(filter(None, (self.with_answers({e.question: e.answer}) for e in others)), None)):
                raise
            self.first = first
        self._seen.append(self.first.skills)

    def with_answers(self, answers: Mapping[str, str]) -> Proposal | None:
        """None if these give skills that were made before, or that cannot be followed."""
        try:
            proposal = self._make(answers)
        except UserError:
            return None
        if proposal.skills in self._seen:
            return None
        self._seen.append(proposal.skills)
        return proposal

    def changes_to(self, parent: Proposal) -> Iterator[Proposal]:
        """New proposals, the most promising first. Each differs from `parent` in one answer, or later in two.

        If the parent keeps nothing it may have many faults, so the proposal that is closest to the demo comes first.
        """
        literal = {question(topic): answer for topic, answer in LITERAL.items()}
        if not parent.kept and (child := self.with_answers({**parent.answers, **literal})):
            yield child
        faults = Counter((Cause(failure.cause), failure.skill) for failure in parent.failures.values())
        # A proposal that mostly works has shown that what it leaves out is needless. Putting that back helps by luck.
        mostly_works = len(parent.kept) > len(parent.failures)
        changes = [each for each in parent.alternatives if not (mostly_works and each.topic == Topic.KEEP)]
        promise = {each: _promise(each, parent.skills, faults) for each in changes}
        singles = [(each,) for each in sorted(promise, key=lambda each: -promise[each]) if promise[each]]
        pairs = [(a, b) for (a,), (b,) in combinations(singles, 2) if a.question != b.question and not mostly_works]
        for some in singles + sorted(pairs, key=lambda pair: -promise[pair[0]] * promise[pair[1]])[:_PAIRS]:
            if child := self.with_answers({**parent.answers, **{each.question: each.answer for each in some}}):
                yield child

    def _make(self, answers: Mapping[str, str]) -> Proposal:
        choices = Choices(answers)
        skills = self._proposer.skills(choices)
        return Proposal(
            answers, skills, extract(self._proposer.task, self._proposer.demo, skills), choices.alternatives
        )


def _promise(change: Alternative, skills: Sequence[Skill], faults: Mapping[tuple[Cause, int], int]) -> float:
    """In proportion to the number of failures that the change may be expected to mend."""
    total = 0.0
    for (cause, blamed), count in faults.items():
        changed = blamed if change.step is None else _skill_at(change.step, skills)
        remedies = _REMEDIES.get(cause, _MISHAP)
        if change.topic in remedies and (cause in _SEEN_LATE or changed <= blamed):
            between = 0 if cause in _SEEN_LATE or change.topic == Topic.KEEP else blamed - changed
            total += count * _PER_REMEDY ** remedies.index(change.topic) * _PER_SKILL**between
    return total * _PER_ANSWER**change.rank


def _skill_at(step: int, skills: Sequence[Skill]) -> int:
    return int(np.argmin([max(skill.steps[0] - step, step - skill.steps[1]) for skill in skills]))
