"""How a run's minutes are shared out, from what its waves have taken so far. It knows no task."""

from dataclasses import dataclass
from typing import Literal

from cpgen_isaac.learning.wave_result import Tally

type Kind = Literal["demos", "practice"]

# Shares of the training time. Before the first, the policy is too poor for its mistakes to be worth relabelling. After
# the second, the learning rate is too low for new samples to count, so training takes the workers' cores too.
_PRACTICE_FROM, _COLLECT_UNTIL = 0.15, 0.85
_PRACTICE_SHARE = 0.45  # Of the workers' time.
# Scenes. A step of physics has a large fixed cost, so a small wave is mostly overhead. But training waits for the first
# wave, and sees the early ones too often if the next is slow to come. So waves start at this size, and grow.
_LEAST_WAVE = 32
_FULL_WAVES: dict[Kind, int] = {"demos": 128, "practice": 64}
_PRACTICE_PACE = 3.0  # The time of a practice episode over that of a demo, until it has been measured.
_SCORING_PACE = 0.6  # The time of a step in scoring, over that of a step of a demo with its samples.
_MOST_FOR_SCORING = 0.2  # Of the whole budget.


@dataclass(frozen=True)
class Wave:
    kind: Kind
    scenes: int


FIRST = Wave("demos", _LEAST_WAVE)


def scoring_seconds(demos: Tally, episodes: int, horizon: int, budget: float) -> float:
    """The time to keep back from a budget of so many seconds. One failure keeps its batch going to the horizon."""
    return min(_SCORING_PACE * demos.seconds / demos.steps * episodes * horizon, _MOST_FOR_SCORING * budget)


def next_wave(tallies: dict[Kind, Tally], elapsed: float, training: float, can_practise: bool) -> Wave | None:
    """What a free worker does after `elapsed` of the `training` seconds, if it is still worth doing anything."""
    practice, total = tallies["practice"].seconds, sum(tally.seconds for tally in tallies.values())
    practises = can_practise and elapsed > _PRACTICE_FROM * training and practice < _PRACTICE_SHARE * total
    kinds: list[Kind] = ["practice", "demos"] if practises else ["demos"]
    for kind in kinds:
        in_time = int((_COLLECT_UNTIL * training - elapsed) / _seconds_a_scene(tallies, kind))
        scenes = min(in_time, max(2 * tallies[kind].scenes, _LEAST_WAVE), _FULL_WAVES[kind])
        if scenes >= _LEAST_WAVE:
            return Wave(kind, scenes)
    return None


def _seconds_a_scene(tallies: dict[Kind, Tally], kind: Kind) -> float:
    if tallies[kind].scenes:
        return tallies[kind].seconds / tallies[kind].scenes
    return _PRACTICE_PACE * tallies["demos"].seconds / tallies["demos"].scenes
