from dataclasses import replace

import numpy as np
import pytest

from cpgen_isaac.dataset.reader import open_dataset
from cpgen_isaac.demo.recording import Recording
from cpgen_isaac.demo.source import read_source
from cpgen_isaac.generation.run.config import GenerationSettings
from cpgen_isaac.geometry import pose
from cpgen_isaac.geometry.shape import Scale
from cpgen_isaac.task.registry import find_task, installed_tasks
from cpgen_isaac.viewer.draft import open_draft
from cpgen_isaac.viewer.episode import _spans_by_gripper, from_attempt
from cpgen_isaac.viewer.scene_motion import from_recording
from cpgen_isaac.viewer.sliders import rescaled
from cpgen_isaac.viewer.targets import Targets


def own_draft(name):
    task = find_task(name)
    return open_draft(task, task.folder / "source.hdf5", task.folder / "skills.yaml")


def miss(targets, span):
    """How near the recorded keypoints come to their targets at the waypoint of contact."""
    seen = targets.keypoints(targets.motion, np.arange(*span))
    wanted = targets.paths[targets.constraint.segments[0].stop - 1]
    return np.linalg.norm(seen - wanted, axis=-1).max(-1).min()


@pytest.mark.parametrize("name", [name for name, task in installed_tasks().items() if not task.vary_shapes])
def test_on_the_recorded_shapes_the_paths_are_where_the_source_demo_went(name):
    episode = own_draft(name).episode
    for constraint, span in zip(episode.constraints, episode.spans, strict=True):
        assert miss(Targets(constraint, episode.motion, span[0], {}), span) < 0.004, constraint.skill.title


@pytest.mark.parametrize("name", ["Pouring", "Sweeping"])
def test_the_whole_path_of_a_stroke_or_a_putting_back_is_where_the_source_demo_went(name):
    episode = own_draft(name).episode
    targets = Targets(episode.constraints[-1], episode.motion, episode.spans[-1][0], {})
    seen = targets.keypoints(episode.motion, np.arange(*episode.spans[-1])).mean(1)
    assert np.linalg.norm(targets.paths.mean(1)[:, None] - seen, axis=-1).min(1).max() < 0.01


def test_a_previewed_stroke_brings_its_block_to_a_goal_that_lies_elsewhere():
    episode = own_draft("Sweeping").episode
    constraint, (start, stop) = episode.constraints[-1], episode.spans[-1]
    goal, shift = constraint.skill.goal, np.array([0.12, 0.03, 0])
    T_base_object = dict(episode.motion.T_base_object)
    T_base_object[goal] = pose.compose(pose.make(shift), T_base_object[goal])
    preview = Targets(constraint, replace(episode.motion, T_base_object=T_base_object), start, {}).preview
    block, brush = (preview.poses(name, constraint.stroke.last)[:2] for name in ("block", "brush"))
    assert block == pytest.approx((episode.motion.poses("block", stop - 1)[:3] + shift)[:2], abs=0.004)
    assert np.linalg.norm(block - brush) < 0.05


def test_a_taller_bottle_is_previewed_back_where_it_stood():
    episode = own_draft("Pouring").episode
    taller = {"bottle": replace(episode.motion.objects["bottle"], shape=Scale((1, 1, 1.3)))}
    targets = Targets(episode.constraints[-1], episode.motion, episode.spans[-1][0], taller)
    assert targets.preview.poses("bottle", -1)[:3] == pytest.approx(episode.motion.poses("bottle", 0)[:3], abs=0.003)
    assert targets.names == ["bottle"]


def test_a_generated_demos_symmetry_is_found(small_dataset):
    with open_dataset(small_dataset) as dataset:
        episodes = [
            from_attempt(dataset.demo(index), dataset.run, GenerationSettings("LiftG").sources[0]) for index in range(3)
        ]
    for each in episodes:
        assert (
            miss(Targets(each.constraints[0], each.motion, each.spans[0][0], {}, each.turns[0]), each.spans[0]) < 0.004
        )
    assert any(each.turns[0] for each in episodes)


def test_a_failure_shows_its_stored_states_and_no_physics_runs(small_dataset):
    with open_dataset(small_dataset) as dataset:
        attempt = dataset.attempt(5)
    attempt.arrays["states/rigid_object/cube/root_pose"][20:, 1] = 0.3  # No run of its actions would do this.
    episode = from_attempt(attempt, dataset.run, GenerationSettings("LiftG").sources[0])
    assert np.allclose(episode.motion.poses("cube", -1)[1], 0.3) and episode.failure.step == 20
    assert episode.spans[0][0] < episode.spans[0][1] and episode.closed[-1] and not episode.closed[0]


def test_the_grippers_changes_tell_when_each_reference_is_in_place():
    draft = own_draft("StackThree")
    with open_dataset(draft.task.folder / "source.hdf5") as dataset:
        starts = [start for start, _ in _spans_by_gripper(dataset.demo(0), draft.episode.constraints)]
    assert starts[0] == 0
    assert all(skill.steps[0] < start < skill.steps[1] for skill, start in zip(draft.skills, starts[1:], strict=False))


@pytest.mark.parametrize("seed", range(5))
def test_a_previewed_block_is_stacked_on_a_reshaped_one_that_still_rests_on_the_table(seed):
    episode, factors = own_draft("StackThree").episode, np.random.default_rng(seed).uniform(0.5, 1.8, (2, 3))
    reshaped = {
        name: replace(episode.motion.objects[name], shape=rescaled(Scale(), scales))
        for name, scales in zip(("cubeA", "cubeB"), factors, strict=True)
    }
    preview = Targets(episode.constraints[1], episode.motion, episode.spans[1][0], reshaped).preview
    upper, lower = (pose.apply(preview.poses(name, -1), reshaped[name].model.vertices)[:, 2] for name in reshaped)
    assert upper.min() == pytest.approx(lower.max(), abs=0.001)
    assert lower.min() == pytest.approx(find_task("StackThree").cell.table.position[2], abs=0.001)


def test_a_demo_in_a_frame_of_its_own_is_set_on_the_table_with_the_fingers_on_the_block():
    task = find_task("Lift")
    demo, shift = read_source(task.folder / "source.hdf5"), pose.make((3, -2, 0.8))
    elsewhere = replace(
        demo,
        T_world_tool=pose.compose(shift, demo.T_world_tool),
        T_world_object={"cube": pose.compose(shift, demo.T_world_object["cube"])},
    )
    motion = from_recording(task, Recording(task, elsewhere))
    assert np.allclose(motion.poses("cube", 0)[:3], np.add(task.cell.table.position, (0, 0, 0.02)), atol=0.001)
    assert np.allclose(motion.fingers, np.where(demo.closed, 0.02, 0.04), atol=0.0015)


def test_keypoints_on_one_line_cannot_be_saved(tmp_path):
    draft = own_draft("Square")
    draft.change(1, keypoints=((0, 0, 0), (0.01, 0, 0), (0.02, 0, 0)))
    assert "not on one line" in draft.problem and len(draft.episode.constraints) == 2


@pytest.mark.parametrize("name", ["MugCleanup", "Kitchen", "Threading"])
def test_any_boundaries_give_a_preview_or_a_problem(name):
    draft, rng, sound = own_draft(name), np.random.default_rng(0), 0
    for _ in range(25):
        index = int(rng.integers(len(draft.skills)))
        steps = draft.skills[index].steps
        draft.change(index, steps=tuple(np.add(steps, rng.integers(-45, 45, 2) * rng.integers(2, size=2)).tolist()))
        if not draft.problem:
            episode, sound = draft.episode, sound + 1
            assert np.isfinite(
                Targets(episode.constraints[index], episode.motion, episode.spans[index][0], {}).paths
            ).all()
        draft.skills[index] = draft.skills[index].model_copy(update={"steps": steps})
    assert 0 < sound < 25
