"""A training run: claim its folder, unpack the data, step until the budget is spent, and save as it goes."""

import fcntl
import math
import os
import shutil
import time
from collections.abc import Callable, Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from torch.utils.tensorboard import SummaryWriter

from cpgen_isaac.errors import UserError
from cpgen_isaac.policy.card import Card
from cpgen_isaac.policy.checkpoint import CARD, RESUME, WEIGHTS, read_tensors, save_policy, write_tensors
from cpgen_isaac.policy.corpus import Corpus, unpack
from cpgen_isaac.policy.learner import Learner
from cpgen_isaac.policy.policy import Policy
from cpgen_isaac.policy.team import Team

Watcher = Callable[[str, float], None]  # Is told what is happening, and the share of the budget that is spent.

_UNPACKED, _LOGS = ".unpacked", "logs"
_SCALE_SAMPLES = 50_000
_LOG_STEPS = 50
_SAVE_SECONDS, _SAVE_SHARE = 60.0, 0.02  # Saves are this far apart, or take this share of the time if that is longer.


@dataclass(frozen=True)
class Budget:
    """Of the whole run, resumed or not. It ends at whichever comes first; with neither, after the preset's epochs."""

    steps: int | None = None
    minutes: float | None = None

    def spent(self, steps: int, seconds: float) -> float:
        return max(steps / (self.steps or math.inf), seconds / 60 / (self.minutes or math.inf))


@dataclass(frozen=True)
class Job:
    paths: Sequence[Path]
    card: Card
    folder: Path
    budget: Budget
    resume: bool = False
    overwrite: bool = False
    compiled: bool = False


def train(job: Job, team: Team, watch: Watcher) -> dict[str, Any]:
    """Returns the run's figures. The time counts from this call."""
    started, recipe = time.monotonic(), job.card.recipe
    with ExitStack() as stack:
        team.decide(lambda: _prepare(job, stack, watch))
        corpus = Corpus(job.card, job.folder / _UNPACKED)
        torch.manual_seed(recipe.seed)
        policy = Policy(job.card)
        policy.fit_scales(corpus.spread_out(_SCALE_SAMPLES))
        learner = Learner(policy, team.device, job.compiled)
        if job.resume and (job.folder / RESUME).exists():
            state, notes = read_tensors(job.folder / RESUME)
            saved = Card.model_validate_json(notes["card"])
            learner.restore(state, saved.steps)
            started -= 60 * saved.minutes
        budget = job.budget
        if budget == Budget():
            budget = Budget(math.ceil(recipe.epochs * len(corpus) / recipe.batch_size / team.size))
        return _run(job, budget, learner, corpus, team, started, watch)


def _prepare(job: Job, stack: ExitStack, watch: Watcher) -> None:
    """Nothing of an earlier run is deleted until the data has proved sound."""
    folder, unpacked = job.folder, job.folder / _UNPACKED
    folder.mkdir(parents=True, exist_ok=True)
    lock = os.open(folder, os.O_RDONLY)
    stack.callback(os.close, lock)
    try:
        fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        raise UserError(f"another run is training in {folder}. Choose another --output_dir") from None
    earlier = [folder / name for name in (CARD, WEIGHTS, RESUME) if (folder / name).exists()]
    if earlier and job.resume:
        _require_same_run(job)
    elif earlier and not job.overwrite:
        raise UserError(f"{folder} holds a checkpoint. Pass --resume to train it further, or --overwrite to replace it")
    unpacked.mkdir(exist_ok=True)
    stack.callback(shutil.rmtree, unpacked)
    for path in (*unpacked.iterdir(), *folder.glob(".*.partial.*")):  # What a killed run left.
        path.unlink()
    unpack(job.paths, job.card, unpacked, lambda text: watch(text, 0))
    for path in (*earlier, *folder.glob(f"{_LOGS}/events.out.*")) if job.overwrite else ():
        path.unlink()


def _require_same_run(job: Job) -> None:
    if not (job.folder / RESUME).exists():
        raise UserError(f"{job.folder} has no {RESUME}, so it cannot be trained further")
    saved = Card.model_validate_json(read_tensors(job.folder / RESUME)[1]["card"])
    before, now = (
        {"obs": card.obs, "datasets": [each.model_dump(exclude={"name"}) for each in card.sources], "cell": card.cell}
        | card.recipe.model_dump(exclude={"design"})
        | card.recipe.design.model_dump()
        for card in (saved, job.card)
    )
    for key in (key for key in now if now[key] != before[key]):
        change = "" if key in ("datasets", "cell") else f": {before[key]}, not {now[key]}"
        raise UserError(f"cannot resume {job.folder}, which was trained with other `{key}`{change}")


def _run(
    job: Job, budget: Budget, learner: Learner, corpus: Corpus, team: Team, started: float, watch: Watcher
) -> dict[str, Any]:
    first_step, began = learner.steps, time.monotonic()
    losses, loss, waited, next_save = [], None, 0.0, began + _SAVE_SECONDS
    with ExitStack() as stack:
        batches = stack.enter_context(closing(corpus.batches(first_step, team.rank, team.device)))
        log = None if team.rank else stack.enter_context(SummaryWriter(job.folder / _LOGS, purge_step=first_step + 1))
        torch.manual_seed(hash((job.card.recipe.seed, team.rank, first_step)))
        done = team.decide(lambda: budget.spent(first_step, began - started if first_step else 0))
        while done < 1:
            asked = time.monotonic()
            batch = next(batches)
            waited += time.monotonic() - asked
            losses.append(learner.step(batch, done))
            done = team.decide(lambda: budget.spent(learner.steps, time.monotonic() - started))
            due = done >= 1 or time.monotonic() > next_save
            if due or len(losses) >= _LOG_STEPS:
                loss, losses = torch.stack(losses).mean().item(), []
                if not math.isfinite(loss):
                    raise UserError(f"the loss became NaN by step {learner.steps}. Lower --learning_rate")
                if log:
                    log.add_scalar("loss", loss, learner.steps)
                    log.add_scalar("waiting_for_data", waited / (time.monotonic() - began), learner.steps)
                    watch(f"step {learner.steps}, loss {loss:.4f}", done)
            if due:
                asked = time.monotonic()
                if log:
                    _save(job, learner, asked - started)
                next_save = asked + max(_SAVE_SECONDS, (time.monotonic() - asked) / _SAVE_SHARE)
    seconds = time.monotonic() - began
    return {
        "checkpoint": str(job.folder),
        "steps": learner.steps,
        "epochs": learner.steps * job.card.recipe.batch_size * team.size / len(corpus),
        "minutes": (time.monotonic() - started) / 60,
        "loss": loss,
        "steps_per_second": (learner.steps - first_step) / seconds,
        "waiting_for_data": waited / seconds,
    }


def _save(job: Job, learner: Learner, seconds: float) -> None:
    card = job.card.model_copy(update={"steps": learner.steps, "minutes": seconds / 60})
    write_tensors(job.folder / RESUME, learner.state(), {"card": card.model_dump_json()})
    save_policy(job.folder, card, learner.averaged())
