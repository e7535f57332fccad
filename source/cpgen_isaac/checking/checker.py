"""A whole check. One batch runs the source scene, a sample and every range's ends; a second looks into what failed."""

import io
import time
from collections.abc import Iterator, Sequence
from dataclasses import asdict
from typing import Any

from cpgen_isaac.checking import camera_check, gripper_check, narrowing, room_check, shape_check, source_check
from cpgen_isaac.checking.finding import Finding, Level, faults
from cpgen_isaac.checking.spans import spans_of
from cpgen_isaac.checking.start_check import bad_starts
from cpgen_isaac.checking.trials import Trials, count_kept, is_poor
from cpgen_isaac.dataset.layout import IMAGES
from cpgen_isaac.dataset.records import Attempt
from cpgen_isaac.dataset.summary import wilson_interval
from cpgen_isaac.dataset.writer import write_shard
from cpgen_isaac.generation.run.config import GenerationSettings
from cpgen_isaac.progress import Report, ignore
from cpgen_isaac.rollout.render import render, with_images
from cpgen_isaac.task.registry import locator

_WATCHED = 12  # Scenes in which the start and the cameras are checked, and rendering is timed.
_TIMED_FRAMES, _TIMED_DEMOS = 6, 3  # In Isaac Lab, of each demo; with the rasteriser, whole ones.


class Check:
    """Runs when it is made. `sample` is the first `count` attempts that `generate` would make."""

    def __init__(self, settings: GenerationSettings, count: int, device: str, report: Report = ignore) -> None:
        self._settings, self._simulator, task = settings, settings.simulator(device), settings.task
        self.trials, self._spans = Trials(settings, device, report), spans_of(task)
        self._sample = [self.trials.sample(task) for _ in range(count)]
        paths = [files[0] for files in settings.source_files]
        self._sources = [
            self.trials.given(source_check.demo_scene(task, demo, path), index)
            for index, (demo, path) in enumerate(zip(settings.demos, paths, strict=True))
        ]
        report("watching the scenes start")
        self.findings = [
            *(finding for path in dict.fromkeys(paths) for finding in source_check.changed_objects(task, path)),
            *bad_starts(task, [trial.attempt for trial in self._sample[:_WATCHED]], self._simulator),
            *narrowing.add_ends(self.trials, self._spans),
        ]
        started = time.process_time()
        self.trials.run("trying the ranges")
        self._seconds_an_attempt = (time.process_time() - started) / len(self.trials.all)
        self._ends = {span: [self.trials.at(span, end) for end in span.ends] for span in self._spans}
        self.findings += self._diagnose()

        report("looking through the cameras")
        self._kept = [trial.attempt for trial in self._sample if trial.kept]
        ran = self._kept or [trial.attempt for trial in self.trials.all if trial.attempt.arrays]
        self._sightings = camera_check.sightings(settings, ran[:_WATCHED]) if IMAGES[settings.obs] else []
        self.findings += camera_check.blind_spots(self._sightings, task.cell)
        self.findings.sort(key=lambda finding: finding.level)
        self._seconds_a_frame = self._time_a_frame(self._kept[:_WATCHED]) if IMAGES[settings.obs] and self._kept else 0

    def summary(self, workers: int) -> dict[str, Any]:
        """`seconds_per_1000_demos` is for `generate` with this many workers."""
        demos, attempts = len(self._kept), len(self._sample)
        frames = sum(len(attempt.steps) for attempt in self._kept)
        seconds = attempts * self._seconds_an_attempt + frames * self._seconds_a_frame
        return {
            "task": locator(self._settings.task),
            "ok": not any(finding.level == "problem" for finding in self.findings),
            "source_scenes": [trial.kept for trial in self._sources],
            "demos": demos,
            "attempts": attempts,
            "planned": sum(bool(trial.attempt.arrays) for trial in self._sample),
            "yield": demos / attempts,
            "yield_interval": wilson_interval(demos, attempts),
            "obs": self._settings.obs,
            "device": self._simulator.device,
            "workers": workers,
            "seconds_per_1000_demos": 1000 * seconds / demos / workers if demos else None,
            "ranges": [
                {"name": span.name, "ends": span.ends, "kept": [*map(count_kept, ends)], "attempts": [*map(len, ends)]}
                for span, ends in self._ends.items()
            ],
            "cameras": [
                {"skill": each.skill.title, "scenes": each.scenes}
                | {name: each.seen(name) for name in camera_check.CAMERAS}
                for each in self._sightings
            ],
            "findings": [asdict(finding) for finding in self.findings],
        }

    def _diagnose(self) -> list[Finding]:
        """The gripper, bystanders, ranges and shapes first. The skills are blamed for a poor yield that is left."""
        settings, failed = self._settings, [trial for trial in self._sample if not trial.kept]
        poor = is_poor(self._sample)
        level: Level = "problem" if poor else "warning"
        attempts = [trial.attempt for trial in self._sample]
        misfits = [*gripper_check.misfits(settings, attempts, level, self._simulator.device)]
        misfits += room_check.crowding(settings, attempts, level, self._simulator.device)
        suspects = narrowing.add_sweeps(self.trials, self._spans)
        retried = shape_check.add_retries(self.trials, failed) if poor else {}
        self.trials.run("narrowing the ranges")
        ranges = narrowing.narrowed(self.trials, suspects, level)
        shapes = [*shape_check.bad_warps(retried), *shape_check.bad_meshes(self.trials, level)]
        swept = [trial for trial in self.trials.all if trial.pinned in ranges]
        rest = narrowing.within(swept, {span: each.narrowed or span.ends for span, each in ranges.items()})
        unexplained = poor and not (misfits or shapes) and is_poor(rest or self._sample)
        own_scene = [
            fault.as_finding("problem" if unexplained else "warning", "the demo's own scene fails")
            for fault in faults(settings, [trial.attempt for trial in self._sources])
        ]
        if unexplained and (wrong := [*self._wrong_skills()]):
            return wrong
        findings = [*misfits, *own_scene, *ranges.values(), *shapes]
        if unexplained and not own_scene:
            tried = rest or self._sample
            fault = faults(settings, [trial.attempt for trial in tried])[0]
            findings.append(fault.as_finding("problem", f"{fault.count} of {len(tried)} attempts fail"))
            if len(failed) > 0.9 * len(self._sample):
                findings += source_check.ranges_without_the_demo(settings.task, self._sources[0].attempt.scene)
        return findings

    def _wrong_skills(self) -> Iterator[Finding]:
        settings = self._settings
        for demo, annotation, (_, file) in zip(
            settings.demos, settings.annotations, settings.source_files, strict=True
        ):
            if file:  # Any others have just come from the proof.
                yield from source_check.wrong_skills(settings.task, demo, annotation.skills)

    def _time_a_frame(self, attempts: Sequence[Attempt]) -> float:
        """The seconds in which one demo's images of one step are made. What is drawn first loads kernels."""
        settings, times = self._settings, list[float]()

        def note_time(_: str) -> None:
            times.append(time.process_time())

        if self._simulator.draws(settings.images):
            steps = [attempt.steps[:: len(attempt.steps) // _TIMED_FRAMES] for attempt in attempts]
            render(attempts, steps, settings.task.cell, settings.obs, self._simulator, note_time)
            return (times[-1] - times[1]) / (len(times) - 2) / len(attempts)
        run, timed = settings.run(self._simulator.device), attempts[:_TIMED_DEMOS]
        write_shard(io.BytesIO(), run, with_images([timed[0], *timed], run, self._simulator.device, note_time))
        return (time.process_time() - times[1]) / sum(len(attempt.steps) for attempt in timed)
