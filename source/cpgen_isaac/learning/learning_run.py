"""One `learn` run from start to end: claim its folder, collect and train together, then score."""

import time
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch

from cpgen_isaac.dataset.shards import open_shards, resumed_file
from cpgen_isaac.errors import UserError
from cpgen_isaac.evaluation.config import EvaluationSettings
from cpgen_isaac.generation.run.config import GenerationSettings
from cpgen_isaac.generation.run.machine import usable_cores
from cpgen_isaac.generation.run.workers import Worker
from cpgen_isaac.learning import allotment
from cpgen_isaac.learning.collector import Collector
from cpgen_isaac.learning.scoring import score
from cpgen_isaac.policy.card import Card, DatasetInfo
from cpgen_isaac.policy.checkpoint import CARD, RESUME, WEIGHTS, read_card, write_card
from cpgen_isaac.policy.config import TrainingConfig
from cpgen_isaac.rollout.visibility import require_task_in_view
from cpgen_isaac.training import trainer
from cpgen_isaac.training.distributed import ProcessGroup
from cpgen_isaac.training.output_folder import choose_save_folder, claim_folder, saved_card

DEMOS, EPISODES = "demos.hdf5", "episodes.hdf5"


@dataclass(frozen=True)
class LearningSettings:
    generation: GenerationSettings
    recipe: TrainingConfig
    folder: Path
    minutes: float
    num_episodes: int
    device: str  # Where the network trains.
    relabel: bool = True
    resume: bool = False


def learn(settings: LearningSettings, workers: list[Worker], started: float, watch: trainer.Watcher) -> dict[str, Any]:
    """Returns the run's figures. Its minutes count from the time `started`, after those of any earlier run."""
    generation, folder = settings.generation, settings.folder
    require_task_in_view(generation.task, "depth_seg")
    run = generation.run("cpu")
    objects = tuple((name, len(model.links)) for name, model in generation.task.objects.items())
    source = DatasetInfo(
        name=DEMOS, task_name=generation.task.name, settings=run.settings, objects=objects, demos=0, steps=0
    )
    card = Card(obs="depth_seg", cell=run.cell, recipe=settings.recipe, sources=(source,))
    scoring = EvaluationSettings(
        generation.task,
        generation.simulator("cpu"),
        settings.num_episodes,
        generation.seed,
        camera_noise=True,
        output_file=folder.absolute() / EPISODES,
        constraints=generation.sources[0],
    )
    with ExitStack() as stack:
        stack.enter_context(claim_folder(folder))
        if not settings.resume and _holds_a_run(folder):
            raise UserError(f"{folder} holds a run. Pass --resume to carry on with it, or choose another --output_dir")
        choose_save_folder(folder, card, settings.resume, overwrite=False)
        shards = stack.enter_context(open_shards(folder / DEMOS, run, settings.resume, overwrite=False))
        collector = Collector(generation, card, folder, shards, workers)
        collector.wait_for_demos(lambda text: watch(text, 0))

        budget, horizon = 60 * settings.minutes, generation.task.horizon
        episodes_a_core = settings.num_episodes // min(len(scoring.batches()), usable_cores())
        seconds = budget - allotment.scoring_seconds(collector.tallies["demos"], episodes_a_core, horizon, budget)
        earlier = saved.minutes if (saved := saved_card(folder)) else 0.0
        collector.schedule(started - 60 * earlier, seconds, settings.relabel)

        def watch_training(text: str, done: float) -> None:
            watch(f"{text}; {collector.status()}", done * seconds / budget)

        job = trainer.Job((), card, folder, trainer.Budget(minutes=seconds / 60), settings.resume)
        trained = trainer.fit(
            job, folder, collector, ProcessGroup(torch.device(settings.device)), started, watch_training
        )
        collector.stop()

        demos, practice = collector.tallies["demos"], collector.tallies["practice"]
        source = source.model_copy(update={"demos": demos.successes, "steps": demos.steps})
        write_card(folder, read_card(folder).model_copy(update={"sources": (source,)}))
        shards.finish(folder / DEMOS, max(shards.kept))
        figures = score(folder.absolute(), scoring, workers, lambda text: watch(f"scoring: {text}", seconds / budget))
    return figures | {
        "checkpoint": str(folder),
        "minutes": earlier + (time.monotonic() - started) / 60,
        "steps": trained["steps"],
        "attempts": demos.scenes,
        "demos": demos.successes,
        "practice_episodes": practice.scenes,
        "samples": demos.samples + practice.samples,
        "relabelled_samples": practice.samples,
    }


def _holds_a_run(folder: Path) -> bool:
    return bool(resumed_file(folder / DEMOS)) or any((folder / name).exists() for name in (CARD, WEIGHTS, RESUME))
