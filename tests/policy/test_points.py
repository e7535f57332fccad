"""From labelled images to each object's points, and the policy that reads them."""

import numpy as np
import pytest
import torch

import cpgen_isaac as cpgen
from cpgen_isaac.dataset.layout import BACKGROUND, FIRST_OBJECT, ROBOT
from cpgen_isaac.dataset.reader import open_dataset
from cpgen_isaac.policy import camera_geometry
from cpgen_isaac.policy.checkpoint import load_policy, new_policy, read_card
from cpgen_isaac.policy.points import ObjectPoints
from cpgen_isaac.policy.remote.request import read_observations
from cpgen_isaac.robot.cell import Jitter
from cpgen_isaac.training.clips import Clip
from cpgen_isaac.training.moments import Moments
from cpgen_isaac.training.samples import SampleMaker

STEPS = np.array([0, 30, 90])


@pytest.fixture(scope="module")
def card(stack_dataset, tiny_card):
    return tiny_card(stack_dataset, name="points")


@pytest.fixture(scope="module")
def demo(stack_dataset):
    with open_dataset(stack_dataset) as dataset:
        return dataset.demo(0, images=True)


@pytest.fixture
def seen(card, demo):
    """Observations (3, 2, ...) as a dataset stores them."""
    rows = np.maximum(STEPS[:, None] + [-1, 0], 0)
    return {name: torch.from_numpy(demo.arrays[f"obs/{name}"][rows]) for name in card.inputs}


def tool(seen):
    return torch.cat([seen["eef_pos"], seen["eef_quat"]], -1)[:, -1]


def find(card, seen):
    return ObjectPoints(card)(*(seen[name][:, -1] for name in card.images), tool(seen))


def test_each_objects_points_lie_on_it(card, demo, seen):
    found = find(card, seen)
    for index, (name, instance) in enumerate(demo.scene.objects.items(), 1):
        points = found["centres"][0, index] + found["points"][0, index, :, :3]
        radius = np.linalg.norm(instance.model.vertices, axis=1).max()
        assert (points - torch.tensor(demo.scene.poses[name][:3])).norm(dim=1).max() < radius + 0.002
        assert found["counts"][0, index] == (seen["front_fine_labels"][0, -1] == ROBOT + index).sum() > 0
        covered = (seen["wrist_labels"][1, -1] == ROBOT + index).float().mean()
        assert found["outlines"][1, index - 1].float().mean() / 255 == pytest.approx(covered, abs=1e-3)


def test_the_hands_points_are_the_robots_near_the_tool_and_need_depth(card, seen):
    found = find(card, seen)
    points = found["centres"][1:, :1] + found["points"][1:, 0, :, :3]
    assert (found["counts"][1:, 0] > 20).all() and (points - tool(seen)[1:, None, :3]).norm(dim=2).max() < 0.141
    seen["front_fine_depth"][seen["front_fine_labels"] == ROBOT] = 0
    blind = find(card, seen)
    assert not blind["counts"][:, 0].any() and blind["counts"][:, 1:].equal(found["counts"][:, 1:])


def test_a_samples_frames_are_where_a_miscalibrated_camera_shows_the_bodies(card, demo):
    cameras = card.cell.cameras.model_copy(update={"jitter": Jitter(position=0.02, angle=3, vertical_fov=3)})
    changes = {"cell": card.cell.model_copy(update={"cameras": cameras}), "recipe": card.recipe.changed(augment=False)}
    moments = Moments.of(Clip.of_demo(demo), np.zeros(40, int), card.horizon)
    samples = SampleMaker(card.model_copy(update=changes), "cpu")(moments, np.random.default_rng(0))
    name, cube = next(iter(demo.scene.objects.items()))
    origins, axes = samples["frames"][:, 1, :1], samples["frames"][:, 1, 1:]
    assert np.linalg.norm(origins - demo.scene.poses[name][:3], axis=2).min() > 0.01

    points = (samples["centres"][:, 1:2] + samples["points"][:, 1, :, :3] - origins) @ np.linalg.inv(axes)
    from_faces = (np.abs(points) - cube.shape.invert(cube.model.vertices).max(0)).max(2)
    assert np.abs(from_faces).max() < 0.002


def test_an_anchor_is_where_the_tool_holds_a_cube(card, demo):
    clip = Clip.of_demo(demo)
    steps = np.arange(np.flatnonzero(demo.arrays["skill"] == 1)[-1], step=2)
    samples = SampleMaker(card, "cpu")(Moments.of(clip, steps, card.horizon), np.random.default_rng(0))
    policy = new_policy(card)
    policy.fit_scales({name: torch.from_numpy(samples[name].copy()) for name in samples.dtype.names})
    hand_on_first, _, hand_on_third = policy.encoder.anchors[:3, 0, 0, 1:].norm(dim=1)
    assert hand_on_first < 0.015 < hand_on_third


def test_an_image_gives_the_same_points_in_any_batch(card, seen):
    together = find(card, seen)
    alone = find(card, {name: values[2:] for name, values in seen.items()})
    torch.testing.assert_close({name: values[2:] for name, values in together.items()}, alone)


def test_training_sees_what_the_policy_is_shown(card, demo, seen):
    clean = card.model_copy(update={"recipe": card.recipe.changed(augment=False)})
    samples = SampleMaker(clean, "cpu")(Moments.of(Clip.of_demo(demo), STEPS, card.horizon), np.random.default_rng(0))
    shown = find(card, seen) | {"gripper_width": seen["gripper_width"], "joint_pos": seen["joint_pos"][:, -1:]}
    for name, values in shown.items():
        np.testing.assert_allclose(samples[name], values, atol=1e-4, err_msg=name)


def test_a_pixel_without_depth_keeps_its_place_in_the_image(card, seen):
    whole = find(card, seen)
    seen["front_fine_depth"][:, :, ::2] = 0
    holed = find(card, seen)
    assert (holed["counts"] == whole["counts"])[:, 1:].all() and 0.3 < holed["holes"][0, 1:].mean() < 0.7
    assert (holed["centres"] - whole["centres"])[0].norm(dim=1).max() < 0.005
    seen["front_fine_depth"][:] = 0
    assert (find(card, seen)["centres"][0, 1:, 2] - card.cell.table.position[2]).abs().max() < 1e-4


def test_labels_of_other_things_and_depth_beyond_the_workspace_change_nothing(card, seen):
    labels, whole = seen["front_fine_labels"], find(card, seen)
    enters, leaves = camera_geometry.workspace_depths(camera_geometry.with_fine_front(card.cell))
    labels[labels == BACKGROUND] = 200
    labels[:, :, 0, enters[0] >= leaves[0]] = FIRST_OBJECT
    torch.testing.assert_close(find(card, seen), whole)


def test_a_large_object_is_thinned_evenly_and_only_once(card, seen):
    finder, labels = ObjectPoints(card), torch.zeros_like(seen["front_fine_labels"][:, -1])
    labels[:, 60:140, 40:130] = FIRST_OBJECT
    image, pixel, _ = finder.pixels_read(labels.flatten(1), tool(seen))
    thinned = torch.zeros_like(labels.flatten(1)).index_put((image, pixel), labels.max())
    kept = thinned[0].view(168, 168).nonzero().float()
    assert 950 < len(kept) < 1100 and (kept.mean(0) - torch.tensor([99.5, 84.5])).abs().max() < 0.3
    assert finder.pixels_read(thinned, tool(seen))[1].equal(pixel)


def test_it_acts_with_no_object_in_view(card, seen):
    seen["front_fine_labels"][:], seen["wrist_labels"][:] = 0, 0
    assert new_policy(card).eval()(seen).isfinite().all()


def test_a_served_policy_takes_the_fine_image_and_needs_the_joints(card, seen):
    info, request = new_policy(card).info, {name: values.numpy() for name, values in seen.items()}
    assert read_observations(request, info)[0]["front_fine_depth"].shape == (3, 1, 168, 168, 1)
    del request["joint_pos"]
    with pytest.raises(cpgen.UserError, match="lacks joint_pos"):
        read_observations(request, info)


def test_it_is_the_default_for_depth_and_a_resumed_run_keeps_its_own_preset(stack_dataset, seen, tmp_path):
    cpgen.train(dataset=stack_dataset, output_dir=tmp_path / "new", steps=2, batch_size=8)
    policy = load_policy(tmp_path / "new")
    assert policy.card.sees_points and policy(seen).shape == (3, 16, 8)
    options = {"dataset": stack_dataset, "output_dir": tmp_path / "old", "batch_size": 8, "no_compile": True}
    cpgen.train(**options, steps=1, preset="small")
    assert cpgen.train(**options, steps=2, resume=True).steps == 2
    assert read_card(tmp_path / "old").recipe.preset == "small"
    with pytest.raises(cpgen.UserError, match="points sees depth_seg, not rgb"):
        cpgen.train(**options, preset="points", obs="rgb")
