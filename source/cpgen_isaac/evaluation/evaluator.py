"""An evaluation's episodes, a batch at a time."""

from typing import Any

from cpgen_isaac.dataset.records import Attempt
from cpgen_isaac.evaluation.closed_loop import roll_out
from cpgen_isaac.evaluation.config import EvaluationSettings
from cpgen_isaac.evaluation.push import Push
from cpgen_isaac.evaluation.results import Outcome, summarise
from cpgen_isaac.policy.card import Card
from cpgen_isaac.policy.checked import CheckedPolicy
from cpgen_isaac.progress import Report, ignore
from cpgen_isaac.rollout.visibility import require_task_in_view


def evaluate(policy: CheckedPolicy, settings: EvaluationSettings, report: Report = ignore) -> dict[str, Any]:
    require_task_in_view(settings.task, policy.info.shown)
    outcomes = [outcome for batch in settings.batches() for outcome in run_batch(policy, settings, batch, report)]
    return summarise(outcomes, settings, policy.info.card, report)


def run_batch(policy: CheckedPolicy, settings: EvaluationSettings, numbers: list[int], report: Report) -> list[Outcome]:
    scenes = Card.unseen_scenes(settings.task, settings.seed, numbers)
    episodes = [Attempt(number, scene) for number, scene in zip(numbers, scenes, strict=True)]
    diagnoses = roll_out(
        policy,
        settings.task,
        episodes,
        settings.simulator,
        hash((settings.seed, numbers[0])),
        lambda text: report(f"episodes {numbers[0] + 1}-{numbers[-1] + 1}, {text}"),
        settings.camera_noise,
        settings.constraints,
        push=Push(settings.push, settings.seed) if settings.push else None,
    )
    return list(zip(episodes, diagnoses, strict=True))
