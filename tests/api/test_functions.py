"""The public functions, called as a script or a notebook calls them."""

import json
import subprocess
import sys

import nbclient
import nbformat
import pytest
import torch

import cpgen_isaac
from cpgen_isaac.task.registry import find_task

# The task's success test is defined in the caller, so the workers can get it only by value.
PROGRAM = """
from dataclasses import replace
import cpgen_isaac as cpgen
from cpgen_isaac.task.predicates import lifted
from cpgen_isaac.task.registry import find_task

print("started")
HEIGHT = 0.01
task = replace(find_task("LiftG"), success=lambda state: lifted(state, "cube", HEIGHT), horizon=100)
summary = cpgen.generate(task=task, num_demos=2, obs="state", no_preview=True, workers=1, output_file="lift.hdf5")
run = cpgen.train(dataset="lift.hdf5", output_dir="runs/lift", steps=3, no_compile=True)
score = cpgen.evaluate(checkpoint=run.checkpoint, task=task, num_episodes=2)
print("results:", summary.demos, run.steps, score.episodes)
"""


@pytest.mark.slow
def test_a_script_needs_no_main_guard(tmp_path):
    (tmp_path / "script.py").write_text(PROGRAM)
    result = subprocess.run([sys.executable, "script.py"], cwd=tmp_path, capture_output=True, text=True)
    assert result.stdout == "started\nresults: 2 3 2\n", result.stderr


@pytest.mark.slow
def test_a_notebook_runs_them_too(tmp_path):
    notebook = nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(PROGRAM)])
    nbclient.NotebookClient(notebook, resources={"metadata": {"path": tmp_path}}).execute()
    assert "results: 2 3 2" in "".join(output.get("text", "") for output in notebook.cells[0].outputs)


def test_a_result_has_the_fields_of_the_commands_json(cpgen, stack_dataset):
    summary = cpgen_isaac.inspect(stack_dataset)
    printed = json.loads(cpgen("inspect", stack_dataset, "--json").stdout)
    assert json.loads(json.dumps({key: getattr(summary, key) for key in printed})) == printed
    assert summary.yield_ == summary["yield"] == summary.demos / summary.attempts


def test_a_task_folder_makes_an_environment(tmp_path, device):
    cpgen_isaac.new(tmp_path / "tidy")
    env = cpgen_isaac.make_env(tmp_path / "tidy", num_envs=2, obs="state", seed=0, device=device)
    try:
        obs = env.reset()[0]["policy"]
        keep_still = torch.cat([obs["eef_pos"], obs["eef_quat"], torch.ones_like(obs["gripper_width"])], 1)
        after, _, succeeded, timed_out, _ = env.step(keep_still)
        assert env.max_episode_length == find_task(tmp_path / "tidy").horizon
        assert not succeeded.any() and not timed_out.any()
        torch.testing.assert_close(after["policy"]["eef_pos"], obs["eef_pos"], atol=2e-3, rtol=0)
        assert not torch.equal(*obs["object"])
    finally:
        env.close()
