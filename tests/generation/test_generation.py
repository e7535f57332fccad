from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import torch

from cpgen_isaac.dataset.layout import Phase
from cpgen_isaac.generation.run.config import GenerationSettings
from cpgen_isaac.generation.run.wave import PLANNERS, run_attempts
from cpgen_isaac.geometry import pose
from cpgen_isaac.planning.curobo import CuroboPlanner
from cpgen_isaac.planning.curobo_install import has_curobo
from cpgen_isaac.robot.rates import CONTROL_DT
from cpgen_isaac.robot.robot_model import load_robot
from cpgen_isaac.rollout.replay import run_actions
from cpgen_isaac.task.registry import installed_tasks

PANDA = load_robot("panda")
ROOT = Path(__file__).parents[2]


def kept(settings, count, device):
    return [attempt for attempt in run_attempts(settings, range(count), 64, device) if not attempt.failure]


@pytest.fixture(scope="module")
def stacks(device):
    demos = kept(GenerationSettings("StackThreeG"), 8, device)
    assert len(demos) >= 7
    return demos


@pytest.mark.parametrize(
    "task",
    [
        name if task.vary_shapes else pytest.param(name, marks=pytest.mark.slow)
        for name, task in installed_tasks().items()
    ],
)
def test_every_task_generates_demos(task, device):
    assert len(kept(GenerationSettings(task), 3, device)) >= 2


def test_motion_is_smooth_and_within_the_frankas_limits(stacks):
    for demo in stacks:
        q = demo.arrays["states/articulation/robot/joint_position"][:, :7]
        assert (np.abs(np.diff(q, axis=0)) / CONTROL_DT < PANDA.arm.max_speed).all()
        assert (np.abs(np.diff(q, 2, axis=0)) / CONTROL_DT**2 < PANDA.arm.max_acceleration).all()
        assert (np.abs(np.diff(demo.arrays["actions"][:, 3:7], axis=0)) < 0.1).all()


def test_steps_are_labelled_in_order_and_end_in_a_hold(stacks):
    for demo in stacks:
        skill, phase = demo.arrays["skill"], demo.arrays["phase"]
        labels = list(dict.fromkeys(zip(skill.tolist(), phase.tolist(), strict=True)))
        assert labels == [(index, p) for index in range(4) for p in (Phase.TRANSIT, Phase.SKILL)] + [(3, Phase.HOLD)]


def test_the_arm_is_pushed_off_its_labels_in_free_space_only(stacks):
    pushes = [np.linalg.norm((demo.executed_actions - demo.arrays["actions"])[:, :3], axis=1) for demo in stacks]
    assert np.median([push.max() for push in pushes]) > 0.005
    for demo, push in zip(stacks, pushes, strict=True):
        gripper_moves = np.flatnonzero(np.diff(demo.arrays["actions"][:, 7] == -1))
        assert len(gripper_moves) == 4 and push[gripper_moves].max() < 1e-6
        reached = demo.arrays["obs/eef_pos"][1:] - demo.executed_actions[:-1, :3]
        assert np.linalg.norm(reached, axis=1).max() < 0.004


def test_a_stack_that_topples_fails_on_replay(stacks, device):
    settings, demo = GenerationSettings("StackThreeG"), stacks[0]
    actions = demo.executed_actions.copy()
    last_skill = demo.arrays["skill"] == 3
    actions[last_skill, 0] += np.minimum(np.arange(last_skill.sum()) * 0.004, 0.045)
    results = run_actions(
        [demo, replace(demo, arrays={"actions": actions})],
        settings.task.cell,
        settings.simulator(device),
        settings.task,
    )
    assert [result.succeeded for result in results] == [True, False]


def test_shapes_beyond_the_gripper_fail_with_their_cause(device):
    (attempt,) = run_attempts(GenerationSettings("LiftG", scale_ranges={"cube": (2.2, 2.3)}), [0], 1, device)
    assert (attempt.failure.cause, attempt.failure.skill) == ("too wide", 0)


def test_a_table_out_of_reach_fails_with_the_distance(device, tmp_path):
    (tmp_path / "cell.yaml").write_text("table: {position: [1.5, 0, -0.112]}")
    (attempt,) = run_attempts(GenerationSettings("Lift", cell_file=tmp_path / "cell.yaml"), [0], 1, device)
    assert attempt.failure.cause == "unreachable" and 0.3 < attempt.failure.amount < 1


def test_an_obstacle_in_the_cell_is_planned_around(device, tmp_path):
    (tmp_path / "cell.yaml").write_text("obstacles: [{position: [0.56, 0.13, 0], size: [0.6, 0.01, 0.224]}]")
    demos = kept(GenerationSettings("StackThree", cell_file=tmp_path / "cell.yaml", seed=3), 12, device)
    crossings = [d for d in demos if np.diff(d.arrays["obs/eef_pos"][:, 1] > 0.13).any()]
    assert crossings
    for demo in crossings:
        tool = demo.arrays["obs/eef_pos"]
        assert tool[np.abs(tool[:, 1] - 0.13) < 0.01, 2].min() > 0.112


@pytest.mark.slow
def test_longer_fingers_and_a_lower_table_need_no_new_demo(device):
    assert (
        len(kept(GenerationSettings("MugHangingG", cell_file=ROOT / "docs/examples/long_fingers.yaml"), 6, device)) >= 4
    )


@pytest.mark.slow
def test_the_baselines_see_the_same_scenes_and_only_ours_and_the_papers_follow_the_shape(device):
    tall = {"cubeA": (1.4, 1.4), "cubeB": (1.4, 1.4)}
    runs = {
        method: run_attempts(
            GenerationSettings("StackThreeG", method_name=method, scale_ranges=tall), range(4), 4, device
        )
        for method in ("cpgen", "paper", "demogen", "mimicgen")
    }
    assert len({tuple(attempt.scene.to_json() for attempt in attempts) for attempts in runs.values()}) == 1
    for method, attempts in runs.items():
        ran = next(attempt for attempt in attempts if attempt.arrays)
        release = np.flatnonzero(np.diff(ran.arrays["actions"][:, 7] == -1))[1]
        height = ran.arrays["actions"][release, 2] + 0.112
        assert (abs(height - 1.4 * 0.07) < 0.004) == (method in ("cpgen", "paper")), (method, height)


def test_several_sources_take_turns(device, tmp_path):
    folder = installed_tasks()["Lift"].folder
    (tmp_path / "slow.yaml").write_text((folder / "skills.yaml").read_text() + "    speed: 0.04\n")
    settings = GenerationSettings(
        "Lift", input_files=[folder / "source.hdf5"] * 2, skills_files=[folder / "skills.yaml", tmp_path / "slow.yaml"]
    )
    assert [(demo.arrays["phase"] == Phase.SKILL).sum() > 50 for demo in kept(settings, 4, device)] == [False, True] * 2


@pytest.mark.parametrize(("task", "name"), [("LiftG", "lift_teleop"), ("StackThreeG", "mimicgen_stack_three")])
def test_demos_from_elsewhere_generate_without_their_pauses(task, name, outside_data, device):
    settings = GenerationSettings(
        task, input_files=[outside_data(f"{name}.hdf5")], skills_files=[ROOT / f"docs/examples/{name}.yaml"]
    )
    demos = kept(settings, 8, device)
    assert len(demos) >= 7
    for demo in demos:
        tool = np.hstack([demo.arrays["obs/eef_pos"], demo.arrays["obs/eef_quat"]])
        motion = np.max(
            [*pose.distance(tool[:-1], tool[1:]), np.abs(np.diff(demo.arrays["obs/gripper_width"][:, 0]))], axis=0
        )
        idle = (motion < 2e-4) & (demo.arrays["phase"][:-1] != Phase.HOLD)
        assert np.convolve(idle, np.ones(5), "valid").max() < 5


@pytest.mark.skipif(not (has_curobo() and torch.cuda.is_available()), reason="needs cuRobo v2 and a CUDA device")
def test_curobo_plans_transits_that_are_kept(device, tmp_path, monkeypatch):
    planners = []
    monkeypatch.setitem(PLANNERS, "curobo", lambda world: planners.append(CuroboPlanner(world)) or planners[-1])
    (tmp_path / "cell.yaml").write_text("obstacles: [{position: [0.56, 0, -0.05], size: [0.6, 0.01, 0.124]}]")
    demos = kept(
        GenerationSettings("StackThree", method_name="paper", planner="curobo", cell_file=tmp_path / "cell.yaml"),
        32,
        device,
    )
    assert planners[0].counts["curobo"] >= 8
    assert any(np.diff(demo.arrays["obs/eef_pos"][:, 1] > 0).any() for demo in demos)
