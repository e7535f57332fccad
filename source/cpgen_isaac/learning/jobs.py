"""What the workers do while a policy trains: make demos, relabel the policy's own episodes, and at last score it."""

import io
import time
from collections.abc import Sequence
from dataclasses import replace
from itertools import groupby
from pathlib import Path

import numpy as np

from cpgen_isaac.dataset.records import Attempt
from cpgen_isaac.dataset.writer import write_shard
from cpgen_isaac.evaluation.closed_loop import roll_out
from cpgen_isaac.evaluation.config import EvaluationSettings
from cpgen_isaac.evaluation.evaluator import run_batch
from cpgen_isaac.evaluation.results import Outcome
from cpgen_isaac.generation.relabel import Correction, corrections
from cpgen_isaac.generation.run.config import GenerationSettings
from cpgen_isaac.generation.run.wave import run_attempts
from cpgen_isaac.learning.wave_result import WaveResult
from cpgen_isaac.policy.card import Card
from cpgen_isaac.policy.checked import CheckedPolicy
from cpgen_isaac.policy.checkpoint import load_policy
from cpgen_isaac.progress import Report
from cpgen_isaac.task.sampling import sample_scene
from cpgen_isaac.training.clips import Clip
from cpgen_isaac.training.moments import Moments
from cpgen_isaac.training.samples import SampleMaker, sample_type

_SAMPLES_A_DEMO = 100  # The steps of one demo are much alike, so further time is better spent on a new scene.
_RELABEL_STRIDE = 4  # Steps between the states that are relabelled. Nearer ones are much alike.
_PROBE_STRIDE = 4  # One in so many of those is tried first.
_LATER_STATES = 2  # Each correction is also sampled so many times further on,
_LATER_BY = 5.0  # by this many steps on average.
# Of a demo's length. A practice episode is cut off at the first, or when it has got to no new skill for the second.
_LONGEST_EPISODE, _PATIENCE = 1.8, 0.9


def demonstrate(
    settings: GenerationSettings, card: Card, numbers: Sequence[int], device: str, report: Report
) -> WaveResult:
    """Generate these attempts, and make samples of the demos."""
    started, shard = time.monotonic(), io.BytesIO()
    attempts = run_attempts(settings, numbers, len(numbers), device, report)
    write_shard(shard, settings.run(device), attempts)
    demos, maker, rng = [each for each in attempts if not each.failure], SampleMaker(card, device), _rng(card, numbers)
    report(f"drawing the points of {len(demos)} demos")
    samples = [maker.of_demo(Clip.of_demo(demo), _SAMPLES_A_DEMO / len(demo.steps), rng) for demo in demos]
    return _result(card, attempts, samples, started, shard.getvalue())


def relabel(
    settings: GenerationSettings, folder: Path, numbers: Sequence[int], demo_steps: float, device: str, report: Report
) -> WaveResult:
    """Run the policy in `folder` on these scenes, and make samples of what the generator would do where it went."""
    started, policy = time.monotonic(), load_policy(folder, device)
    card, rng = policy.card, _rng(policy.card, numbers)
    task = replace(settings.task, horizon=min(settings.task.horizon, round(_LONGEST_EPISODE * demo_steps)))
    episodes = [Attempt(number, sample_scene(task, settings.seed, number)) for number in numbers]
    roll_out(
        CheckedPolicy(policy),
        task,
        episodes,
        settings.simulator(device),
        numbers[0],
        report,
        camera_noise=True,
        constraints=settings.sources[0],
        patience=round(_PATIENCE * demo_steps),
    )
    report(f"relabelling {len(episodes)} episodes")
    steps = [episode.steps[rng.integers(1, 1 + _RELABEL_STRIDE) :: _RELABEL_STRIDE] for episode in episodes]
    maker, samples = SampleMaker(card, device), []
    for index, group in groupby(_corrections(settings, episodes, steps, device), lambda each: each.episode):
        visited = episodes[index].states_before_actions()
        samples.append(maker(Moments.join([_moments(each, visited, card.horizon, rng) for each in group]), rng))
    return _result(card, episodes, samples, started)


def score(folder: Path, settings: EvaluationSettings, numbers: list[int], device: str, report: Report) -> list[Outcome]:
    return run_batch(CheckedPolicy(load_policy(folder, device)), settings, numbers, report)


def _corrections(
    settings: GenerationSettings, episodes: Sequence[Attempt], steps: Sequence[range], device: str
) -> list[Correction]:
    """In the order of the episodes. A lost state is the slowest to give up on, so a few are tried before the others."""
    probes = corrections(settings, episodes, [each[::_PROBE_STRIDE] for each in steps], device)
    reach = (_PROBE_STRIDE - 1) * _RELABEL_STRIDE
    near = {(probe.episode, probe.step + gap) for probe in probes for gap in range(-reach, reach + 1) if gap}
    others = [[step for step in each if (index, step) in near] for index, each in enumerate(steps)]
    return sorted([*probes, *corrections(settings, episodes, others, device)], key=lambda each: each.episode)


def _moments(correction: Correction, visited: dict[str, np.ndarray], horizon: int, rng: np.random.Generator) -> Moments:
    """The policy's own state, and a few on the way back from it. The state before it shows how the fingers moved."""
    before = slice(correction.step - 1, correction.step)
    states = {path: np.concatenate([visited[path][before], values]) for path, values in correction.states.items()}
    clip = Clip(correction.scene, states, np.concatenate([correction.actions[:1], correction.actions]))
    steps = np.unique([1, *(1 + rng.geometric(1 / _LATER_BY, _LATER_STATES))])
    return Moments.of(clip, steps[steps < len(clip)], horizon)


def _rng(card: Card, numbers: Sequence[int]) -> np.random.Generator:
    return np.random.default_rng([card.recipe.seed, numbers[0]])


def _result(
    card: Card, attempts: Sequence[Attempt], samples: Sequence[np.ndarray], started: float, shard: bytes = b""
) -> WaveResult:
    lengths = [len(attempt.steps) for attempt in attempts if not attempt.failure]
    joined = np.concatenate([np.empty(0, sample_type(card)), *samples])
    return WaveResult(joined, shard, len(attempts), len(lengths), sum(lengths), time.monotonic() - started)
