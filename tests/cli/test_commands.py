import json

import h5py
import imageio.v2 as imageio
import numpy as np
import pytest

from cpgen_isaac.dataset.reader import open_dataset
from cpgen_isaac.robot.tensors import tensor
from cpgen_isaac.sim.build import build


def test_generate_reports_its_yield_rate_and_paths_and_films_a_preview(stack_dataset):
    printed, preview = stack_dataset.with_suffix(".txt").read_text(), stack_dataset.with_suffix(".preview.mp4")
    assert all(text in printed for text in ("3 demos", "yield", "demos an hour", str(stack_dataset), str(preview)))
    frames = np.array(imageio.mimread(preview, memtest=False), float)
    assert len(frames) > 50 and np.abs(frames[0] - frames[-1]).mean() > 2
    assert sorted(path.suffix for path in stack_dataset.parent.iterdir()) == [".hdf5", ".mp4", ".txt"]


def test_the_file_has_the_documented_layout(stack_dataset):
    with h5py.File(stack_dataset) as file:
        assert dict(file.attrs) == {"format_version": 1, "cpgen_format": 1}
        assert set(file) == {"data", "run", "assets", "attempts"} and list(file["data"]) == [
            "demo_0",
            "demo_1",
            "demo_2",
        ]
        demo = file["data/demo_1"]
        steps = demo.attrs["num_samples"]
        widths = {"eef_pos": (3,), "eef_quat": (4,), "gripper_width": (1,), "joint_pos": (7,), "object": (30,)}
        widths |= dict.fromkeys(("front_depth", "front_mask", "wrist_mask"), (84, 84, 1))
        widths |= dict.fromkeys(("front_labels", "wrist_labels"), (84, 84, 1))
        widths |= dict.fromkeys(("front_fine_depth", "front_fine_labels"), (168, 168, 1))
        assert {key: value.shape for key, value in demo["obs"].items()} == {
            key: (steps, *w) for key, w in widths.items()
        }
        assert demo["actions"].shape == (steps, 8) and "mm" in demo["obs/front_depth"].attrs["units"]
        assert np.allclose(demo["obs/object"][0, 7:10], json.loads(demo.attrs["scene"])["scales"]["cubeA"])
        assert np.array_equal(demo["obs/object"][1:, :7], demo["states/rigid_object/cubeA/root_pose"][:-1])


def test_each_observation_is_what_a_replay_sees_before_that_action(stack_dataset, device):
    with open_dataset(stack_dataset) as dataset:
        demos, run = [dataset.demo(index, images=True) for index in (1, 2)], dataset.run
    errors, errors_if_late = [], []
    with build([demo.scene for demo in demos], run.cell, run.simulator(device), "depth_seg") as env:
        for t in range(60):
            seen = {key: value.cpu().numpy().astype(float) for key, value in env.observe().items()}
            for offset, found in enumerate((errors, errors_if_late)):
                found.append(
                    [
                        np.abs(seen[key] - [demo.arrays[f"obs/{key}"][t + offset] for demo in demos]).mean()
                        for key in seen
                    ]
                )
            env.step(tensor(np.array([demo.executed_actions[t] for demo in demos]), device))
    assert len(seen) == 8 and (np.mean(errors, 0) < 0.1 * np.mean(errors_if_late, 0)).all()


def test_inspect_and_tasks_print_only_json(cpgen, stack_dataset):
    summary = json.loads(cpgen("inspect", stack_dataset, "--json").stdout)
    assert (summary["task"], summary["demos"], summary["distinct_shapes"]) == ("StackThreeG", 3, 3)
    assert summary["attempts"] == 3 + sum(summary["failures"].values()) and summary["mean_steps"] > 100
    assert len(json.loads(cpgen("tasks", "--json").stdout)) == 32


def test_replayed_actions_succeed(cpgen, stack_dataset):
    assert json.loads(cpgen("replay", stack_dataset, "--actions", "--json").stdout) == {
        "demos": 3,
        "succeeded": 3,
        "failed_demos": [],
    }


@pytest.mark.slow
def test_render_changes_the_images_and_nothing_else(cpgen, stack_dataset, tmp_path):
    (tmp_path / "cell.yaml").write_text("cameras: {front: {width: 48, height: 32}, wrist: {width: 16, height: 16}}")
    result = cpgen(
        "render",
        stack_dataset,
        "--obs",
        "rgb",
        "--cell",
        tmp_path / "cell.yaml",
        "--output_file",
        tmp_path / "rgb.hdf5",
    )
    assert result.returncode == 0, result.stderr
    with open_dataset(stack_dataset) as before, open_dataset(tmp_path / "rgb.hdf5") as after:
        old, new = before.demo(2).arrays, after.demo(2, images=True).arrays
    assert new.keys() - old.keys() == {"obs/front_rgb", "obs/wrist_rgb"}
    assert all(np.array_equal(new[key], array) for key, array in old.items())
    assert new["obs/front_rgb"].shape[1:] == (32, 48, 3) and new["obs/front_rgb"].std(0).max() > 20


@pytest.mark.slow
def test_a_run_that_keeps_nothing_says_why_and_its_attempts_can_be_watched(cpgen, tmp_path):
    output = tmp_path / "lift.hdf5"
    result = cpgen(
        "generate",
        "--task",
        "LiftG",
        "--scale_range",
        "cube=2.2,2.3",
        "--num_demos",
        2,
        "--max_attempts",
        3,
        "--output_file",
        output,
    )
    assert result.returncode == 1 and "after 3 attempts" in result.stderr and "too wide" in result.stderr
    assert [path.name for path in tmp_path.iterdir()] == ["lift.failed.hdf5"]
    shown = cpgen(
        "replay", tmp_path / "lift.failed.hdf5", "--attempts", 1, "--size", 160, "--video", tmp_path / "1.mp4"
    )
    assert "Attempt 1: too wide" in shown.stdout and len(imageio.mimread(tmp_path / "1.mp4")) == 20


@pytest.mark.slow
def test_a_generated_demo_can_be_the_source_for_a_task_in_a_users_folder(cpgen, stack_dataset, tmp_path):
    with open_dataset(stack_dataset) as dataset:
        labels = dataset.demo(1).arrays
    skills = []
    for index, (reference, actor) in enumerate(
        [("cubeA", "gripper"), ("cubeB", "cubeA"), ("cubeC", "gripper"), ("cubeA", "cubeC")]
    ):
        steps = np.flatnonzero((labels["skill"] == index) & (labels["phase"] == 1))
        skills.append(
            {
                "steps": [int(steps[0]), int(steps[-1]) + 1],
                "reference": reference,
                "actor": actor,
                "symmetries": [{"order": 4}],
            }
        )
    (tmp_path / "skills.yaml").write_text(json.dumps({"demo": "demo_1", "skills": skills}))
    (tmp_path / "task.py").write_text("from cpgen_tasks.stack_three.task import TASK\n")
    arguments = (
        "--input_file",
        stack_dataset,
        "--skills",
        "skills.yaml",
        "--num_attempts",
        8,
        "--seed",
        5,
        "--obs",
        "state",
    )
    result = cpgen(
        "generate", "--task", ".", *arguments, "--output_file", "out.hdf5", "--no_preview", "--json", cwd=tmp_path
    )
    assert json.loads(result.stdout)["demos"] >= 7
    assert json.loads(cpgen("replay", tmp_path / "out.hdf5", "--json").stdout)["succeeded"] >= 7
