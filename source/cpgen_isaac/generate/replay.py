"""Work on a finished dataset: replaying its actions in physics, filming it and rendering it again."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import batched
from pathlib import Path

import numpy as np

from cpgen_isaac.dataset.output import new_file
from cpgen_isaac.dataset.reader import open_dataset
from cpgen_isaac.dataset.records import Attempt, Simulator
from cpgen_isaac.dataset.writer import write_shard
from cpgen_isaac.generate.recorder import Recorder
from cpgen_isaac.generate.render import with_images
from cpgen_isaac.generate.video import write_video
from cpgen_isaac.progress import Report, ignore
from cpgen_isaac.robot.cell import Cell
from cpgen_isaac.robot.device import tensor
from cpgen_isaac.sim.build import build
from cpgen_isaac.task.registry import find_task
from cpgen_isaac.task.state import all_hold
from cpgen_isaac.task.task import Task

_BATCH = {"cpu": 64, "cuda": 1024}
_STILL_STEPS = 20  # For which a scene that had no plan is shown.


def run_actions(
    attempts: Sequence[Attempt], cell: Cell, simulator: Simulator, task: Task | None = None
) -> list[Attempt]:
    """The attempts as they come out when their stored actions run in their rebuilt scenes. A `task` judges success."""
    with build([attempt.scene for attempt in attempts], cell, simulator, contacts=task is not None) as env:
        start = env.observe()
        T_base_tool = np.hstack([start[key].cpu().numpy() for key in ("eef_pos", "eef_quat")])
        still = np.pad(T_base_tool, ((0, 0), (0, 1)))[:, None].repeat(_STILL_STEPS, 1)
        actions = [
            a.executed_actions if len(a.executed_actions) else idle for a, idle in zip(attempts, still, strict=True)
        ]
        lengths = [len(episode) for episode in actions]
        padded = np.stack(
            [np.pad(episode, ((0, max(lengths) - len(episode)), (0, 0)), "edge") for episode in actions], 1
        )
        recorder, success = Recorder(env), []
        for action in tensor(padded, env.device):
            recorder.step(action, action)
            if task:
                success.append(all_hold(task.success(env.measure())))
        episodes = recorder.episodes(lengths, {})
    return [
        replace(attempt, arrays=arrays, succeeded=bool(success and success[length - 1][index]))
        for index, (attempt, arrays, length) in enumerate(zip(attempts, episodes, lengths, strict=True))
    ]


def with_states(attempts: Sequence[Attempt], cell: Cell, simulator: Simulator) -> list[Attempt]:
    """Kept attempts have their stored states. Failed ones have none, so they run again."""
    failed = [attempt for attempt in attempts if attempt.failure]
    rerun = iter(run_actions(failed, cell, simulator) if failed else ())
    return [next(rerun) if attempt.failure else attempt for attempt in attempts]


def replay_demos(path: Path, demos: Sequence[int], device: str, report: Report = ignore) -> list[bool]:
    """Whether each demo's actions bring success on their last step."""
    succeeded: list[bool] = []
    with open_dataset(path) as dataset:
        task = find_task(dataset.run.settings["task"])
        for batch in batched(demos, _BATCH[device.partition(":")[0]]):
            report(f"replaying demo {len(succeeded) + 1} of {len(demos)}")
            succeeded += [
                each.succeeded
                for each in run_actions(
                    [*map(dataset.demo, batch)], dataset.run.cell, dataset.run.simulator(device), task
                )
            ]
    return succeeded


def film_attempts(
    path: Path, numbers: Sequence[int], video: Path, size: int, stride: int, device: str, report: Report = ignore
) -> None:
    report("filming")
    with open_dataset(path) as dataset:
        attempts, cell = [dataset.attempt(number) for number in numbers], dataset.run.cell
        simulator = dataset.run.simulator(device)
    write_video(video, with_states(attempts, cell, simulator), cell, simulator, size, stride)


def render_again(path: Path, output: Path, obs: str, cell: Cell, device: str, report: Report = ignore) -> None:
    """Copy a dataset, with the images of `obs` from the cameras of `cell` in place of its own."""
    with open_dataset(path) as dataset, new_file(output) as stream:

        def attempts() -> Iterator[Attempt]:
            numbers, size = dataset.column("number").tolist(), _BATCH[device.partition(":")[0]] // 4
            for index, batch in enumerate(batched(numbers, size)):
                report(f"rendering attempt {index * size + 1} of {len(numbers)}")
                rendered = with_images([*map(dataset.attempt, batch)], cell, obs, dataset.run.simulator(device))
                yield from sorted(rendered, key=lambda attempt: attempt.number)

        write_shard(stream, replace(dataset.run, settings=dataset.run.settings | {"obs": obs}, cell=cell), attempts())
