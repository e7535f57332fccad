"""Proving a proposal, and searching for a better one while it fails.

The first proposal runs in the demo's own scene and a few drawn ones, and in the rest if it shows promise. While too
many fail, each round

1. tries the most promising changes to the best proposal so far, in a few of the scenes that it failed, and if it failed
   in very few, those that help also in some that it kept;
2. tries the change that mended most of them, and all that helped taken together, in every scene;
3. takes the better of those two as the best, if it is clearly better.
"""

import time
from collections import Counter
from pathlib import Path

from cpgen_isaac.annotation.propose import Proposer
from cpgen_isaac.annotation.sources import proposed_skills, read_demo_for
from cpgen_isaac.annotation.success_replay import NoSuccess
from cpgen_isaac.checking.finding import Fault
from cpgen_isaac.checking.source_check import demo_scene
from cpgen_isaac.dataset.reader import open_hdf5
from cpgen_isaac.dataset.records import Simulator
from cpgen_isaac.demo.source import Reading, SourceDemo
from cpgen_isaac.progress import Report, ignore
from cpgen_isaac.proving.proof import Proof
from cpgen_isaac.proving.proposals import Proposal, Proposals
from cpgen_isaac.proving.proving_ground import DRAWN, OWN, ProvingGround
from cpgen_isaac.task.task import Task

_BUDGET = 40.0  # s of CPU time, with the first proposal. With the start-up, the command then takes under a minute.
_ROUND = 32  # Episodes in which changes are tried at once,
_PROBES = 4  # each in this many scenes,
_FIRST_PROBES = 2  # or in this many while the demo's scene or every drawn one fails, as any success then stands out.
_FIRST_LOOK = [*OWN, *DRAWN[:5]]
_AMPLE = 2 * len(DRAWN[5:])  # Episodes: with time for these, the other scenes leave half of it for trying changes.
_LUCK = 1  # Drawn scenes that a sound proposal may fail, and that one may keep more than another, by chance.


def prove(task: Task, input_file: Path, reading: Reading, device: str = "cpu", report: Report = ignore) -> Proof:
    """The best skills that can be found for a demo. Raises `UserError` if none can be proposed."""
    deadline = time.process_time() + _BUDGET
    with read_demo_for(task, input_file, reading) as (demo, reading):
        proposer, doubt = _proposer(task, demo, input_file)
        ground = ProvingGround(task, demo_scene(task, demo, input_file), Simulator(device))
        search = _ProposalSearch(Proposals(proposer), ground, report, deadline)
        best = search.run()
        if doubt and not _redoes_demo(best):
            raise doubt
    return Proof(
        skills=proposed_skills(reading, best.skills),
        answers=dict(best.answers),
        redoes_demo=_redoes_demo(best),
        kept=len(best.kept & set(DRAWN)),
        scenes=len(best.outcomes) - len(OWN),
        proposals=search.tried,
        fault=_commonest_fault(best),
    )


def _proposer(task: Task, demo: SourceDemo, input_file: Path) -> tuple[Proposer, NoSuccess | None]:
    """If the file marks as a success a demo that does not look like one, physics decides, and the doubt is returned."""
    try:
        return Proposer(task, demo), None
    except NoSuccess as doubt:
        with open_hdf5(input_file) as file:
            if not file["data"][demo.name].attrs.get("success", False):
                raise
        return Proposer(task, demo, trusted=True), doubt


class _ProposalSearch:
    def __init__(self, proposals: Proposals, ground: ProvingGround, report: Report, deadline: float) -> None:
        self._proposals, self._ground, self._report = proposals, ground, report
        self._best, self.tried = proposals.first, 1
        self._deadline = deadline

    def run(self) -> Proposal:
        self._report("trying the proposal in physics")
        self._ground.plan(self._best, _FIRST_LOOK)
        self._ground.run()
        if _is_sound(self._best) or (_works_at_all(self._best) and self._episodes_left() >= _AMPLE):
            self._try_widely([self._best])
        while not _is_sound(self._best) and (changes := self._probe_changes()):
            self._look_for_harm(changes)
            for finalist in self._try_widely(self._finalists(changes)):
                if _is_better(finalist, self._best):
                    self._best = finalist
        if _redoes_demo(self._best):  # Any time that is left makes its yield better known.
            self._try_widely([self._best])
        return self._best

    def _episodes_left(self) -> int:
        """How many more there is time for."""
        return self._ground.affords(self._deadline - time.process_time())

    def _probe_changes(self) -> list[Proposal]:
        """The next few changes to the best, as many as leave time to run them and to confirm one."""
        failed = [number for number in self._best.failures if number not in OWN[1:]]
        changes: list[Proposal] = []
        waiting = self._proposals.changes_to(self._best)
        probes = _PROBES if _works_at_all(self._best) else _FIRST_PROBES
        while len(changes) * probes < _ROUND and self._episodes_left() >= probes + len(_FIRST_LOOK):
            if not (change := next(waiting, None)):
                break
            self.tried += 1
            self._report(f"{len(self._best.failures)} scenes fail: trying proposal {self.tried}")
            self._ground.plan(change, failed[:probes])
            changes.append(change)
        self._ground.run()
        return changes

    def _look_for_harm(self, changes: list[Proposal]) -> None:
        """Almost any change mends one unlucky scene. The scenes that the best keeps show which of them do no harm."""
        kept = sorted(self._best.kept & set(DRAWN))
        for change in _helpful(changes)[: _ROUND // _PROBES]:
            if self._episodes_left() >= _PROBES + len(_FIRST_LOOK):
                self._ground.plan(change, kept[: _PROBES - len(change.outcomes)])
        self._ground.run()

    def _finalists(self, changes: list[Proposal]) -> list[Proposal]:
        helpful = _helpful(changes)
        if not (helpful or self._best.kept):  # It has two faults, and mending one would only let it get further.
            probes = list(changes[0].outcomes)
            furthest = max(changes, key=lambda change: change.progress(probes))
            return [furthest] * (furthest.progress(probes) > self._best.progress(probes))
        if len(helpful) < 2 or len(helpful[0].failures) == 0:
            return helpful[:2]
        together = {
            question: answer
            for change in reversed(helpful)  # Of two answers to one question, the more helpful stands.
            for question, answer in change.answers.items() - self._best.answers.items()
        }
        combined = self._proposals.with_answers({**self._best.answers, **together})
        self.tried += combined is not None
        return [helpful[0], combined or helpful[1]]

    def _try_widely(self, proposals: list[Proposal]) -> list[Proposal]:
        """The first in as many scenes as there is time for, and the others if there is time for all the scenes."""
        scenes = [*OWN, *DRAWN]
        proposals = proposals[: max(self._episodes_left() // len(scenes), 1)]
        count = max(self._episodes_left() + len(proposals[0].outcomes), len(_FIRST_LOOK)) if proposals else 0
        for proposal in proposals:
            self._ground.plan(proposal, scenes[:count])
        self._ground.run()
        return proposals


def _helpful(changes: list[Proposal]) -> list[Proposal]:
    """Those that keep a scene, the best first."""
    return sorted((change for change in changes if change.kept), key=_merit, reverse=True)


def _is_better(proposal: Proposal, best: Proposal) -> bool:
    """In the scenes that both were tried in."""
    if not (best.kept or proposal.kept):
        return proposal.progress(_FIRST_LOOK) > best.progress(_FIRST_LOOK)
    both = proposal.outcomes.keys() & best.outcomes.keys() & set(DRAWN)
    luck = _LUCK if best.kept & both else 0
    return (_redoes_demo(proposal), len(proposal.kept & both)) > (_redoes_demo(best), len(best.kept & both) + luck)


def _redoes_demo(proposal: Proposal) -> bool:
    return bool(proposal.kept & set(OWN))


def _works_at_all(proposal: Proposal) -> bool:
    return _redoes_demo(proposal) and bool(proposal.kept & set(DRAWN))


def _merit(proposal: Proposal) -> tuple[bool, int]:
    return _redoes_demo(proposal), len(proposal.kept & set(DRAWN))


def _is_sound(proposal: Proposal) -> bool:
    return _redoes_demo(proposal) and len(proposal.failures.keys() - OWN) <= _LUCK


def _commonest_fault(proposal: Proposal) -> str:
    """In the demo's own scene if that fails, and else in the drawn ones."""
    scenes = DRAWN if _redoes_demo(proposal) else OWN
    failures = {number: failure for number, failure in proposal.failures.items() if number in scenes}
    counts = Counter((failure.cause, failure.skill) for failure in failures.values())
    if not failures:
        return ""
    number, failure = max(failures.items(), key=lambda item: counts[item[1].cause, item[1].skill])
    skill = proposal.skills[failure.skill] if failure.skill >= 0 else None
    return Fault(number, failure, skill, counts[failure.cause, failure.skill]).words
