"""One `generate` job from start to end: check its output, start its workers, run them, and describe the dataset."""

import time
from contextlib import ExitStack, closing
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from cpgen_isaac.dataset.output import check_output
from cpgen_isaac.dataset.reader import open_dataset
from cpgen_isaac.dataset.shards import open_shards, resumed_file
from cpgen_isaac.dataset.summary import summarise
from cpgen_isaac.devices import choose_device
from cpgen_isaac.generation.run.config import GenerationSettings
from cpgen_isaac.generation.run.coordinator import run_waves, start_ahead, write_preview
from cpgen_isaac.generation.run.resume import require_same_proposal, require_same_scenes, with_stored_defaults
from cpgen_isaac.generation.run.schedule import Goal
from cpgen_isaac.generation.run.workers import Worker, local_workers, ray_workers
from cpgen_isaac.progress import progress


@dataclass(frozen=True)
class Output:
    file: Path
    resume: bool = False
    overwrite: bool = False
    preview: bool = True

    @property
    def preview_file(self) -> Path:
        return self.file.with_suffix(".preview.mp4")

    def check(self, settings: GenerationSettings) -> None:
        """Raise `UserError` for a mistake in the settings, or a file that may not be written."""
        settings.check(self.file)
        may_exist = self.resume or self.overwrite
        check_output(self.file, may_exist, "--resume to extend it or --overwrite to replace it")
        if self.preview:
            check_output(self.preview_file, may_exist, "--no_preview or --overwrite")


@dataclass(frozen=True)
class Compute:
    """Where a job runs. None is the default that suits the machine."""

    device: str | None = None
    workers: int | None = None
    num_envs: int | None = None
    planner: str | None = None
    ray_address: str | None = None

    def make_workers(self, settings: GenerationSettings) -> tuple[GenerationSettings, list[Worker]]:
        """The workers, none of them started, and the settings with the one planner that all of them will use."""
        presets = settings.simulator("cpu")
        if self.ray_address:
            workers = ray_workers(self.ray_address, presets, self.device, self.workers)
            return settings.with_planner(self.planner, workers[0].simulator.device, runs_here=False), workers
        settings = settings.with_planner(self.planner, choose_device(self.device))
        return settings, local_workers(presets, self.device, self.workers, settings.planner)


def generate_dataset(settings: GenerationSettings, goal: Goal, output: Output, compute: Compute) -> dict[str, Any]:
    """Returns the dataset's summary, with the run's time and files."""
    started = time.monotonic()
    if output.resume and (earlier := resumed_file(output.file)):
        settings = with_stored_defaults(settings, earlier)
        require_same_proposal(settings, earlier)
    settings, workers = compute.make_workers(settings)
    with ExitStack() as stack:
        for worker in workers:
            stack.callback(worker.close)
        if not output.resume:
            start_ahead(settings, goal, workers, compute.num_envs)
        from cpgen_isaac.rollout.visibility import require_task_in_view  # Importing torch takes seconds.

        require_task_in_view(settings.task, settings.obs)
        run = settings.run(workers[0].simulator.device)
        shards = stack.enter_context(open_shards(output.file, run, output.resume, output.overwrite))
        if shards.files:
            require_same_scenes(settings, shards.files[0])
        settings.name_skills()
        show, demos_before = stack.enter_context(progress(goal.demos or goal.attempts)), sum(shards.kept.values())

        def watch(kept: int, attempts: int, status: str) -> None:
            show(f"{kept} kept of {attempts} attempts; {status}", kept if goal.demos else attempts)

        try:
            path = run_waves(settings, goal, shards, workers, compute.num_envs, watch)
        except BaseException as error:
            if kept := sum(shards.kept.values()):
                flag = "--resume in place of --overwrite" if output.overwrite else "--resume"
                error.add_note(f"\n{kept} finished demos are safe. To carry on, run the same command with {flag}.")
            raise
        with open_dataset(path) as dataset:
            summary, seconds = summarise(dataset), time.monotonic() - started
        has_preview = output.preview and summary["demos"] > 0
        if has_preview:
            show("recording the preview", goal.demos or goal.attempts)
            if compute.ray_address:  # Its nodes may not see the file.
                workers = [stack.enter_context(closing(local_workers(settings.simulator("cpu"), None, 1)[0]))]
            write_preview(path, output.preview_file, workers)
    return summary | {
        "seconds": seconds,
        "demos_per_hour": max(summary["demos"] - demos_before, 0) / seconds * 3600,
        "file": str(path),
        "preview": str(output.preview_file) if has_preview else None,
    }
