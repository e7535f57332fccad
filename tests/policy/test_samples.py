"""What a point policy is trained on."""

from dataclasses import replace

import numpy as np
import pytest
import torch

from cpgen_isaac.dataset.layout import FIRST_OBJECT, Phase
from cpgen_isaac.dataset.reader import open_dataset
from cpgen_isaac.geometry import pose
from cpgen_isaac.policy.point_encoder import PointEncoder
from cpgen_isaac.robot.kinematics import tool_pose
from cpgen_isaac.robot.robot_model import load_robot
from cpgen_isaac.task.carrying import ROBOT_JOINTS
from cpgen_isaac.task.registry import find_task
from cpgen_isaac.task.sampling import sample_scene
from cpgen_isaac.task.task import Distractors
from cpgen_isaac.training.clips import Clip
from cpgen_isaac.training.displacements import displaced
from cpgen_isaac.training.label_flaws import with_label_flaws, with_room_mistaken
from cpgen_isaac.training.moments import Moments
from cpgen_isaac.training.sample_file import SampleFile
from cpgen_isaac.training.samples import SampleMaker

PANDA = load_robot("panda")
CUBE = "rigid_object/cubeA/root_pose"


@pytest.fixture(scope="module")
def clip(stack_dataset):
    with open_dataset(stack_dataset) as dataset:
        return Clip.of_demo(dataset.demo(0))


def tools(states):
    return tool_pose(torch.tensor(states[ROBOT_JOINTS][:, :7]).float(), PANDA).numpy()


def with_and_without_displacement(clip, where):
    steps = np.repeat(np.flatnonzero(where), 8)
    return displaced(clip, steps, 16, PANDA, np.random.default_rng(0)), Moments.of(clip, steps, 16)


def test_the_carried_cubes_are_found_and_the_one_that_stays_is_not(clip):
    carried = clip.carried(tools(clip.states))
    first, base, second = (carried[f"rigid_object/cube{name}/root_pose"] for name in "ABC")
    assert first.any() and second.any() and not base.any()
    assert np.flatnonzero(first)[-1] < np.flatnonzero(second)[0]


def test_a_pushed_arm_is_steered_back_onto_the_demo(clip):
    empty = clip.approaching & (clip.actions[:, 7] > 0)
    moved, plain = with_and_without_displacement(clip, empty)
    off = pose.distance(tools(moved.states), tools(plain.states))[0]
    assert 0.5 < np.mean(off > 5e-4) < 0.8 and off.max() > 0.015
    assert (moved.states[CUBE] == plain.states[CUBE]).all()
    from_path = np.linalg.norm(moved.actions[:, 7:, None, :3] - plain.actions[:, None, :, :3], axis=-1).min(2)
    assert from_path.max() < 1e-6


def test_with_another_grasp_the_actions_still_take_the_load_along_its_path(clip):
    in_transit = clip.carried(tools(clip.states))[CUBE] & ~clip.approaching & (clip.phase == Phase.TRANSIT)
    both = with_and_without_displacement(clip, in_transit)
    grasps = [pose.relative(tools(each.states), each.states[CUBE]) for each in both]
    paths = [pose.compose(each.actions[..., :7], grasp[:, None]) for each, grasp in zip(both, grasps, strict=True)]
    assert pose.distance(*grasps)[0].max() > 0.005 and pose.distance(*paths)[0].max() < 5e-4


def test_only_an_empty_hands_fingers_are_changed_and_its_commands_are_not(clip):
    moved, plain = with_and_without_displacement(clip, clip.reaching & ~clip.approaching)
    changed = moved.states[ROBOT_JOINTS][:, -1] != plain.states[ROBOT_JOINTS][:, -1]
    assert 0.2 < changed.mean() < 0.4 and (moved.actions[..., 7] == plain.actions[..., 7]).all()
    assert set(np.sign(moved.changes[ROBOT_JOINTS][changed, -1])) == {-1, 0, 1}
    lifted = clip.states[CUBE][:, 2] > clip.states[CUBE][-1, 2] + 0.005
    moved, plain = with_and_without_displacement(clip, lifted)
    assert (moved.states[ROBOT_JOINTS][:, -2:] == plain.states[ROBOT_JOINTS][:, -2:]).all()


def test_the_room_is_mistaken_for_an_object_but_no_object_for_another():
    labels = torch.zeros((200, 40, 40), dtype=torch.uint8)
    labels[:, 10:20, 10:20], labels[:, 20:30, 15:25] = FIRST_OBJECT, FIRST_OBJECT + 1
    changed = with_room_mistaken(labels, torch.Generator().manual_seed(0)) != labels
    assert 0.02 < changed.flatten(1).any(1).float().mean() < 0.15 and not labels[changed].any()


def test_a_wait_is_left_out_of_a_label_unless_the_fingers_are_yet_to_move(clip):
    """The gripper is told to close at step 2, its fingers move at steps 10 and 11, and the arm leaves at step 20."""
    steps = np.arange(24)
    actions = np.tile([0.5, 0, 0.1, 1, 0, 0, 0, 1.0], (24, 1))
    actions[2:, 7], actions[:, 2] = -1, 0.1 + 0.01 * (steps - 19).clip(min=0)
    joints = np.zeros((24, 9))
    joints[:, 7:] = 0.04 - 0.004 * (steps[:, None] - 9).clip(0, 2)
    first = replace(clip, states={ROBOT_JOINTS: joints}, actions=actions, phase=None).first_actions
    assert first.tolist() == [1, 1, *[2] * 8, 10, 11, *[19] * 8, 20, 21, 22, 23]


def test_label_flaws_strike_some_images_and_make_no_unknown_label():
    labels = torch.zeros((400, 40, 40), dtype=torch.uint8)
    labels[:, 10:20, 10:20], labels[:, 22:30, 15:25] = FIRST_OBJECT, FIRST_OBJECT + 1
    flawed = with_label_flaws(labels, 2, torch.Generator().manual_seed(0))
    assert 0.1 < (flawed != labels).flatten(1).any(1).float().mean() < 0.4
    assert flawed.max() == FIRST_OBJECT + 1 and not (flawed == FIRST_OBJECT).flatten(1).any(1).all()


def test_an_absent_distractor_has_no_points_and_is_no_anchor(clip, stack_dataset, tiny_card):
    card, rng = tiny_card(stack_dataset, name="points"), np.random.default_rng(0)
    card = card.model_copy(update={"recipe": card.recipe.model_copy(update={"augment": False, "displace": False})})
    lacking = sample_scene(replace(find_task("StackThreeG"), distractors=Distractors(["cubeC"], (0, 0))), 0, 0)
    away = {"rigid_object/cubeC/root_pose": np.tile(lacking.poses["cubeC"], (len(clip), 1))}
    maker = SampleMaker(card, "cpu")
    there, gone = (maker.of_demo(each, 0.1, rng) for each in (clip, replace(clip, states=clip.states | away)))
    assert there["counts"][:, -1].any() and not gone["counts"][:, -1].any() and not gone["outlines"][:, -1].any()

    both = np.concatenate([there, gone, gone])
    encoder = PointEncoder(card)
    encoder.fit({name: torch.tensor(both[name].copy()) for name in both.dtype.names})
    assert encoder.anchors[..., 1:].abs().max() < 1


def test_a_file_of_samples_grows_and_outlives_a_write_that_was_cut_off(clip, stack_dataset, tiny_card, tmp_path):
    card, path = tiny_card(stack_dataset, name="points"), tmp_path / "samples"
    samples = SampleMaker(card, "cpu").of_demo(clip, 0.25, np.random.default_rng(0))
    assert abs(len(samples) - len(clip) / 4) <= 1
    SampleFile(card, path).add(samples[:10])
    path.write_bytes(path.read_bytes() + b"cut off")
    file = SampleFile(card, path)
    file.add(samples[10:])
    assert path.read_bytes() == samples.tobytes()
    batch = next(file.batches(0, 0, torch.device("cpu")))
    assert batch["actions"].shape == (8, 16, 8) and all(values.isfinite().all() for values in batch.values())
