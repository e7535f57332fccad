"""`learn`, and the waves that it is made of."""

import json
import signal
import subprocess
import sys
import time
from dataclasses import replace

import h5py
import numpy as np
import pytest

import cpgen_isaac as cpgen
from cpgen_isaac.dataset.reader import open_dataset
from cpgen_isaac.policy.checkpoint import read_card
from cpgen_isaac.task.registry import find_task


def test_a_wrong_task_is_refused_before_anything_is_written(tmp_path):
    with pytest.raises(cpgen.UserError, match="LiftG"):
        cpgen.learn(task="LifftG", output_dir=tmp_path / "run")
    assert not (tmp_path / "run").exists()


@pytest.mark.slow
def test_relabelling_steers_a_policy_that_goes_nowhere_towards_its_object(stack_dataset, tiny_card, train, tmp_path):
    from cpgen_isaac.generation.run.config import GenerationSettings
    from cpgen_isaac.learning.jobs import relabel

    train([stack_dataset], tiny_card(stack_dataset, name="points"), tmp_path, 1)
    wave = relabel(GenerationSettings("StackThreeG"), tmp_path, range(1000, 1004), 20, "cpu", lambda _: None)
    assert (wave.scenes, wave.successes) == (4, 0) and len(wave.samples) > 20
    cube = wave.samples["frames"][:, 1, 0]
    now, later = wave.samples["eef_pos"][:, 0], wave.samples["actions"][:, -1, :3]
    assert np.mean(np.linalg.norm(later - cube, axis=1) < np.linalg.norm(now - cube, axis=1)) > 0.8


@pytest.mark.slow
def test_scoring_on_workers_gives_what_evaluate_does(stack_dataset, tiny_card, train, tmp_path):
    from cpgen_isaac.evaluation.config import EvaluationSettings
    from cpgen_isaac.evaluation.evaluator import evaluate
    from cpgen_isaac.learning.scoring import score
    from cpgen_isaac.policy.checked import CheckedPolicy
    from cpgen_isaac.policy.checkpoint import load_policy

    train([stack_dataset], tiny_card(stack_dataset, name="points"), tmp_path, 1)
    task, file = replace(find_task("StackThreeG"), horizon=12), tmp_path / "episodes.hdf5"
    settings = EvaluationSettings(task, num_episodes=5, num_envs=2, camera_noise=True, output_file=file)

    def stored_actions():
        with h5py.File(file) as episodes:
            found = {}
            episodes.visititems(lambda name, item: found.update({name: item[()]} if name.endswith("actions") else {}))
        return found

    shared, shared_actions = score(tmp_path, settings, [], lambda _: None), stored_actions()
    assert shared == evaluate(CheckedPolicy(load_policy(tmp_path)), settings)
    assert shared["failed_episodes"] == [0, 1, 2, 3, 4] and len(shared_actions) >= 5
    for name, actions in stored_actions().items():
        np.testing.assert_allclose(np.hstack(shared_actions[name]), np.hstack(actions), atol=1e-3)


@pytest.mark.slow
def test_a_stopped_run_keeps_its_demos_and_resumes_to_a_scored_checkpoint(cpgen, tmp_path):
    arguments = ["learn", "--task", "LiftG", "--output_dir", str(tmp_path), "--num_episodes", "4", "--json"]
    with subprocess.Popen([sys.executable, "-m", "cpgen_isaac", *arguments], stderr=subprocess.PIPE, text=True) as run:
        while not (tmp_path / "collected.json").exists() and run.poll() is None:
            time.sleep(0.1)
        run.send_signal(signal.SIGINT)
        assert "--resume" in run.stderr.read() and run.wait() == 130
    assert "holds a run" in cpgen(*arguments).stderr
    assert "seed is 0, not 1" in cpgen(*arguments, "--resume", "--seed", 1).stderr

    result = cpgen(*arguments, "--resume", "--max_minutes", 0.6)
    assert result.returncode == 0, result.stderr
    figures, card = json.loads(result.stdout), read_card(tmp_path)
    assert figures["episodes"] == 4 and figures["steps"] == card.steps > 0 and card.sees_points
    with open_dataset(tmp_path / "demos.hdf5") as demos, open_dataset(tmp_path / "episodes.hdf5") as episodes:
        assert len(demos) == figures["demos"] == card.sources[0].demos >= 24
        assert len(episodes.column("number")) == 4


@pytest.mark.slow
def test_a_task_that_gives_no_demo_ends_with_advice(tmp_path):
    with pytest.raises(cpgen.UserError, match="attempts gave a demo. `cpgen check`"):
        cpgen.learn(task=replace(find_task("LiftG"), horizon=12), output_dir=tmp_path)
