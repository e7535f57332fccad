"""The CPU time of each part of a control step of `cpgen real evaluate`, inference included, on frames of 854x480."""

import argparse
import time
from collections import defaultdict
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from cpgen_isaac.policy.checked import CheckedPolicy
from cpgen_isaac.policy.checkpoint import load_policy
from cpgen_isaac.robot.rates import CONTROL_DT
from cpgen_isaac.task.registry import find_task
from cpgen_real.control_loop import ControlLoop
from cpgen_real.perception import Perception, sample_at_rest
from cpgen_real.rehearsal.flaws import Flaw
from cpgen_real.rehearsal.sim_operator import point_at_objects
from cpgen_real.rehearsal.simulation import open_rehearsal
from cpgen_real.runner import PolicyRunner


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--checkpoint", type=Path, required=True)
    parser.add_argument("--steps", type=int, default=200)
    args = parser.parse_args()
    policy = load_policy(args.checkpoint)
    card = policy.card
    (scene,) = card.unseen_scenes(find_task(card.task), 0, [0])
    spent: dict[str, np.ndarray] = defaultdict(lambda: np.zeros(args.steps + 10))

    with open_rehearsal(card.cell, size=(480, 854), flaws=list(Flaw)) as rehearsal, rehearsal.rig() as rig:
        rehearsal.set(scene, scene.arm)
        checked, point = CheckedPolicy(policy), partial(point_at_objects, rehearsal)
        perception, start = Perception.for_policy(rig, checked.info, None, "fast", "cpu", point), rehearsal.clock.now()
        perception.prompt()
        runner = PolicyRunner(checked, perception)
        runner.warm_up(sample_at_rest(rig))
        trial = ControlLoop(rig, runner)

        def timed(name: str, function: Callable[..., Any]) -> Callable[..., Any]:
            def call(*arguments: Any) -> Any:
                before = time.thread_time()
                result = function(*arguments)
                spent[name][int((rehearsal.clock.now() - start) / CONTROL_DT)] += 1000 * (time.thread_time() - before)
                return result

            return call

        def draw_frames() -> bool:
            """A rehearsal draws a frame when it is first read, which must not be timed."""
            for frame in rig.frames().values():
                frame.colour  # noqa: B018
            return False

        for camera in rehearsal.cameras.values():
            camera._next = timed("both cameras' frames, aligned", camera._next)
        trial.step = timed("blending, limits and log", trial.step)
        trial.servo._tick = timed("five ticks of the servo", trial.servo._tick)
        runner._infer = timed("from frames to actions", runner._infer)
        Perception.__call__ = timed("  of which the images and labels", Perception.__call__)
        if stop := trial.run(args.steps, draw_frames):
            raise stop

    rows = {name: times[1 : args.steps] for name, times in spent.items()}
    rows["all"] = sum(times for name, times in rows.items() if not name.startswith(" "))
    print(f"ms in each of {args.steps - 1} steps: median, 99th percentile, most")
    for name, times in rows.items():
        print(f"{name:35}", *(f"{value:5.2f}" for value in np.percentile(times[times > 0], [50, 99, 100])))


if __name__ == "__main__":
    main()
