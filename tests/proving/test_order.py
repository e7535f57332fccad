"""What a proof spends its time on. A stand-in takes the place of physics."""

from types import SimpleNamespace

import pytest

from cpgen_isaac.dataset.failures import Cause
from cpgen_isaac.progress import ignore
from cpgen_isaac.proving.proposals import Proposal
from cpgen_isaac.proving.prover import _ProposalSearch
from cpgen_isaac.proving.proving_ground import DRAWN, OWN


class Ground:
    """It has time for so many `episodes`, and a proposal `fails` in the scenes given for it."""

    def __init__(self, episodes, fails):
        self.episodes, self._fails, self._waiting = episodes, fails, []

    def affords(self, _):
        return self.episodes

    def plan(self, proposal, numbers):
        new = [(proposal, number) for number in numbers if number not in proposal.outcomes]
        self._waiting += new
        self.episodes -= len(new)

    def run(self):
        for proposal, number in self._waiting:
            fails = number in self._fails.get(proposal, ())
            proposal.outcomes[number] = Cause.STRAY_CONTACT.at(0, "", 0.0) if fails else None


def searched(episodes, first_fails, mendable=True):
    """The first proposal, the best one, and the episodes for which there is still time."""
    first, sound = (Proposal({}, [None], [], []) for _ in range(2))
    changes, ground = iter([sound] * mendable), Ground(episodes, {first: first_fails})
    proposals = SimpleNamespace(first=first, changes_to=lambda _: changes)
    return first, _ProposalSearch(proposals, ground, ignore, 0.0).run(), ground.episodes


@pytest.mark.parametrize("fails", [OWN, DRAWN, DRAWN[::2]], ids=["its own scene", "every drawn one", "half of them"])
def test_a_proposal_that_fails_leaves_the_time_to_others(fails):
    first, best, left = searched(24, fails)
    assert len(first.outcomes) == 7 and best is not first and left >= 0


@pytest.mark.parametrize("fails", [(), DRAWN[::2], DRAWN])
def test_one_that_redoes_its_demo_and_stays_the_best_is_tried_in_every_scene(fails):
    first, best, _ = searched(24, fails, mendable=False)
    assert best is first and len(first.outcomes) == 22


def test_a_change_that_mends_the_demos_scene_and_spoils_the_others_is_passed_over():
    first, *harmful, sound = (Proposal({}, [None], [], []) for _ in range(5))
    changes = iter([*harmful, sound])
    ground = Ground(50, {first: OWN} | dict.fromkeys(harmful, DRAWN[::2]))
    proposals = SimpleNamespace(first=first, changes_to=lambda _: changes, with_answers=lambda _: None)
    assert _ProposalSearch(proposals, ground, ignore, 0.0).run() is sound
