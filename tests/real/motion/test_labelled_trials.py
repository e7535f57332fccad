"""A policy that reads each object's labels, through `real evaluate` and `real check`."""

import json
import sys
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from pathlib import Path

import h5py
import imageio.v2 as imageio
import numpy as np
import pytest
from scripted_policies import make_card

from cpgen_isaac.cli.main import main
from cpgen_isaac.errors import UserError
from cpgen_isaac.policy.checked import CheckedPolicy
from cpgen_isaac.policy.info import PolicyInfo
from cpgen_isaac.task.registry import find_task
from cpgen_isaac.task.sampling import source_scene
from cpgen_real.checklist import Checklist
from cpgen_real.labels.things import Unclear
from cpgen_real.operators import Terminal
from cpgen_real.perception import Perception, sample_at_rest
from cpgen_real.rehearsal.sim_operator import SimOperator, point_at_objects
from cpgen_real.rehearsal.simulation import open_rehearsal

MORE = ("front_fine_depth", "front_fine_labels", "wrist_labels")
MODULE = f"""
import torch
from cpgen_isaac.policy.info import PolicyInfo

class Still:
    info = PolicyInfo(n_obs_steps=2, n_image_steps=1, more_images={MORE})

    def __call__(self, obs):
        return torch.cat([obs["eef_pos"], obs["eef_quat"], torch.ones_like(obs["gripper_width"])], -1)
"""
WITH_DISTRACTORS = """
from dataclasses import replace
from cpgen_isaac.task.registry import find_task
from cpgen_isaac.task.task import Distractors

TASK = replace(find_task("StackThree"), distractors=Distractors(["cubeB", "cubeC"], (1, 1)))
"""


@pytest.fixture
def policy(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", [*sys.path, str(tmp_path)])
    Path("labelled.py").write_text(MODULE)
    yield "labelled:Still"
    sys.modules.pop("labelled", None)


@pytest.mark.slow
def test_a_rehearsed_run_is_pointed_at_once_and_logs_its_labels(policy, capfd, monkeypatch):
    pointings = []

    def counted(rehearsal, colour, objects):
        pointings.append(objects)
        return point_at_objects(rehearsal, colour, objects)

    monkeypatch.setattr("cpgen_real.rehearsal.rehearsed_run.point_at_objects", counted)
    arguments = "--task", "MugHangingG", "--rehearse", "--num_trials", "2", "--max_steps", "6", "--latency", "0.1"
    assert main(["real", "evaluate", "--policy", policy, "--output_dir", "out", *arguments]) == 0, capfd.readouterr()
    assert pointings == [["mug", "tree"]]
    for trial in Path("out").glob("*.hdf5"):
        with h5py.File(trial) as log:
            depth, labels, wrist = (log[f"predictions/obs/{name}"][0] for name in MORE)
        assert (depth.shape, depth.dtype) == ((180, 320, 1), np.int16)
        assert (labels.shape, labels.dtype, wrist.shape, wrist.dtype) == (depth.shape, np.uint8, (90, 160, 1), np.uint8)
        assert (labels == 2).sum() > 100 and (labels == 3).sum() > 100 and labels.max() == 3


@pytest.mark.slow
def test_distractors_are_all_set_out_once_and_then_come_and_go(policy, capfd):
    Path("stack").mkdir()
    Path("stack/task.py").write_text(WITH_DISTRACTORS)
    arguments = "--task", "stack", "--rehearse", "--num_trials", "3", "--max_steps", "4", "--latency", "0.1"
    assert main(["real", "evaluate", "--policy", policy, "--output_dir", "out", *arguments]) == 0, capfd.readouterr()
    assert "Warning" not in "".join(capfd.readouterr())
    shown = []
    for trial in Path("out").glob("*.hdf5"):
        with h5py.File(trial) as log:
            shown.append(np.bincount(log["predictions/obs/front_fine_labels"][0].ravel(), minlength=5)[2:] > 0)
    assert len(shown) == 3 and all(a and b != c for a, b, c in shown)


@pytest.mark.slow
def test_check_shows_the_labels(policy, capfd):
    main(["real", "check", "--policy", policy, "--task", "RealMugCleanup", "--rehearse", "--json"])
    checks = json.loads(capfd.readouterr().out)["checks"]
    assert {each["check"] for each in checks if each["result"] != "ok"} <= {"pipeline time"}, "which is the machine's"
    found = {each["check"]: each["finding"] for each in checks}
    assert "points of the cabinet" in found["labels"] and "points of the mug" in found["labels"]
    picture = imageio.imread(found["labels"].rpartition("See ")[2]).astype(int)
    assert (picture[..., 1] > picture[..., 0] + 100).mean() > 0.02


@pytest.mark.slow
def test_check_skips_an_empty_table_and_names_a_missing_object(policy):
    from labelled import Still

    task = find_task("MugHanging")

    def labels(rehearsal):
        with ExitStack() as stack:
            point = partial(point_at_objects, rehearsal)
            checklist = Checklist(stack, CheckedPolicy(Still()), "fast", "cpu", task, point)
            checklist.run(rehearsal.cell, rehearsal.clock, rehearsal.cameras)
        rehearsal.server.hang_up()
        return next(finding for finding in checklist.findings if finding.check == "labels")

    with open_rehearsal(task.cell) as rehearsal:
        _, result, finding = labels(rehearsal)
        assert result == "skipped" and "Place the mug and the tree" in finding
    with open_rehearsal(task.cell) as rehearsal:
        scene = source_scene(task)
        rehearsal.set(replace(scene, poses={**scene.poses, "mug": np.array([1.25, 0.5, 0.05, 0, 0, 0, 1])}), scene.arm)
        _, result, finding = labels(rehearsal)
        assert result == "FAILED" and "the mug" in finding


def test_a_policy_gets_only_what_it_asks_for_and_is_refused_what_the_robot_lacks(task, rig):
    plain = Perception.for_policy(rig, PolicyInfo(card=make_card(task.cell)), None, "fast", "cpu")
    assert list(plain(*sample_at_rest(rig))) == ["front_depth", "front_mask", "wrist_mask"] and not plain.labeller
    with pytest.raises(UserError, match="reads side_rgb, and the robot gives only"):
        Perception.for_policy(rig, PolicyInfo(obs="rgb", more_images=("side_rgb",)), task, "fast", "cpu")


@pytest.mark.slow
def test_a_checkpoints_card_names_the_objects_and_one_object_needs_no_pointing(task):
    info, scene = PolicyInfo(card=make_card(task.cell), more_images=("front_labels",)), source_scene(task)
    with open_rehearsal(task.cell) as rehearsal, rehearsal.rig(moving=False) as rig:
        perception = Perception.for_policy(rig, info, None, "fast", "cpu", point=None)
        assert not perception(*sample_at_rest(rig))["front_labels"].any()
        rehearsal.set(scene, scene.arm)
        assert perception.prompt() == []
        labels = perception(*sample_at_rest(rig))["front_labels"]
        true = rehearsal.true_labels("front")[1::3, 1::3] == 2
        assert labels.shape == (84, 84, 1) and ((labels[..., 0] == 2) & true).sum() > 0.75 * true.sum()
        rehearsal.set(None, scene.arm)
        assert perception.prompt() == ["the cube is missing"]


def refusing(times):
    calls = []

    def look():
        calls.append(None)
        if len(calls) <= times:
            raise Unclear("they touch")
        return ["the mug is missing"]

    return look, calls


def test_the_operator_may_try_again_and_then_sets_the_table_for_the_trial(task, monkeypatch, capsys):
    monkeypatch.setattr("sys.stdin.isatty", lambda: True)
    operator, asked, (look, calls) = Terminal(task.cell), [], refusing(2)
    monkeypatch.setattr(operator, "_ask", lambda question, *_: asked.append(question.split()[0]))
    operator.allow_trial(1, look)
    assert asked == ["Place"] * 4 + ["Stand"] and len(calls) == 4
    said = capsys.readouterr().err
    assert said.count("Try again: they touch") == 2 and said.count("Warning: the mug is missing") == 1


def test_the_simulated_operator_shows_the_objects_elsewhere_and_restores_the_scene(task, rehearsal):
    scene, told = source_scene(task), []
    operator = SimOperator(rehearsal, task, [scene], told.append)
    operator.allow_start(1)
    operator.allow_trial(1, refusing(2)[0])
    np.testing.assert_allclose(rehearsal.world.data.body("cube").xpos, scene.poses["cube"][:3], atol=0.002)
    assert told == ["Warning: the mug is missing."]
