"""The last stage of a run: the policy's episodes, shared among the cores that training has given back."""

from concurrent.futures import FIRST_COMPLETED, Future, wait
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from cpgen_isaac.evaluation.config import EvaluationSettings
from cpgen_isaac.evaluation.results import Outcome, summarise
from cpgen_isaac.generation.run.workers import Worker, local_workers
from cpgen_isaac.policy.checkpoint import read_card
from cpgen_isaac.progress import Report


def score(folder: Path, settings: EvaluationSettings, workers: list[Worker], report: Report) -> dict[str, Any]:
    """The figures that `evaluate` gives for the checkpoint in `folder`. Workers are added while there is room."""
    waiting, outcomes = settings.batches(), list[Outcome]()
    with ExitStack() as stack:
        added = local_workers(settings.simulator, "cpu", None)[len(workers) :]
        for worker in added:
            stack.callback(worker.close)
        idle = sorted([*workers, *added], key=lambda worker: not worker.started)
        running: dict[Future, Worker] = {}
        while waiting or running:
            while waiting and idle:
                worker = idle.pop(0)
                running[worker.submit("cpgen_isaac.learning.jobs:score", folder, settings, waiting.pop(0))] = worker
            report(next(iter(running.values())).status())
            for future in wait(running, timeout=0.25, return_when=FIRST_COMPLETED).done:
                outcomes += future.result()
                idle.insert(0, running.pop(future))
    outcomes.sort(key=lambda outcome: outcome[0].number)
    return summarise(outcomes, settings, read_card(folder), report)
