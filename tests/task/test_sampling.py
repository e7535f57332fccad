from dataclasses import replace
from itertools import combinations

import numpy as np
import pytest

from cpgen_isaac.errors import UserError
from cpgen_isaac.geometry import pose
from cpgen_isaac.task.registry import find_task, installed_tasks
from cpgen_isaac.task.sampling import sample_scene
from cpgen_isaac.task.scene import Scene
from cpgen_isaac.task.task import Placement
from cpgen_tasks.objects.wine_rack import RACK, TOP, channel


def factors(task, name, count=60):
    return np.array([sample_scene(task, 0, attempt).objects[name].shape.scales for attempt in range(count)])


@pytest.mark.parametrize("name", installed_tasks())
def test_scenes_lie_in_their_ranges_on_the_table_and_apart(name):
    task = find_task(name)
    for scene in (sample_scene(task, 0, attempt) for attempt in range(4)):
        solids = {}
        for key, instance in scene.objects.items():
            placement, T_table_object = task.placements[key], pose.relative(task.cell.table.pose, scene.poses[key])
            x, y = pose.relative(scene.poses.get(placement.relative_to, task.cell.table.pose), scene.poses[key])[:2]
            assert placement.x[0] - 1e-9 <= x <= placement.x[1] + 1e-9
            assert placement.y[0] - 1e-9 <= y <= placement.y[1] + 1e-9
            if not (instance.model.fixed or placement.relative_to):
                assert pose.apply(T_table_object, instance.model.vertices)[:, 2].min() == pytest.approx(0, abs=1e-9)
            if not task.vary_shapes:
                assert instance.shape.scales == task.base_scales.get(key, (1, 1, 1))
            solids[key] = [part.moved(T_table_object) for part in instance.model.parts_at_start[:30]]
        assert not any(
            a.overlaps(b) for first, second in combinations(solids.values(), 2) for a in first for b in second
        )
        assets = {instance.asset.digest: instance.asset for instance in scene.objects.values()}
        assert Scene.from_json(scene.to_json(), assets).to_json() == scene.to_json()


def test_a_scene_depends_on_the_seed_and_the_attempt_alone():
    task = find_task("HammerCleanupG")
    first, again, other_attempt, other_seed = (
        sample_scene(task, *key).to_json() for key in ((1, 5), (1, 5), (1, 6), (2, 5))
    )
    assert first == again and len({first, other_attempt, other_seed}) == 3


@pytest.mark.parametrize(
    ("apart", "keep_out", "cause"),
    [(0.06, 0.04, "nearer than the sum of their `keep_out` radii, 40 and 40 mm"), (0.01, 0.0, "in overlap in 20 of")],
)
def test_with_no_room_for_a_scene_the_pair_and_the_cause_are_named(monkeypatch, apart, keep_out, cause):
    monkeypatch.setattr("cpgen_isaac.task.sampling._MAX_SAMPLES", 20)
    task = find_task("StackThree")
    siblings = {
        name: Placement((0.1, 0.1), (y, y), keep_out=keep_out, relative_to="cubeA")
        for name, y in (("cubeB", 0.0), ("cubeC", apart))
    }
    with pytest.raises(UserError, match=f"cubeB and cubeC were {cause}"):
        sample_scene(replace(task, placements={**task.placements, **siblings}), 0, 0)


def test_factors_fill_their_range_and_keep_their_ties():
    blocks = factors(find_task("StackThreeG"), "cubeA")
    assert 0.6 <= blocks.min() < 0.63 and 1.37 < blocks.max() <= 1.4
    assert abs(np.corrcoef(blocks.T)[0, 1]) < 0.4
    nut, peg = (factors(find_task("SquareG"), name) for name in ("square_nut", "square_peg"))
    assert (nut[:, :2] >= peg[:, :2]).all()
    base, piece = (factors(find_task("AssemblyG"), name, 5) for name in ("base", "piece_2"))
    assert np.array_equal(base, piece) and (base[:, 0] == base[:, 1]).all() and (base[:, 0] != base[:, 2]).all()


def test_scale_ranges_can_be_replaced():
    assert factors(find_task("LiftG").with_scale_ranges({"cube": (1.5, 1.6)}), "cube", 5).min() >= 1.5
    with pytest.raises(UserError, match="unknown scale range 'cub'"):
        find_task("LiftG").with_scale_ranges({"cub": (1, 1)})


def test_twins_draw_mass_friction_and_grip_force():
    scenes = [sample_scene(find_task("MugHangingG"), 0, attempt) for attempt in range(20)]
    mugs = [scene.objects["mug"].model for scene in scenes]
    draws = np.array(
        [(mug.density * mug.volume, mug.friction, s.grip_force) for mug, s in zip(mugs, scenes, strict=True)]
    )
    assert (draws >= (0.25, 0.4, 30)).all() and (draws <= (0.45, 0.9, 70)).all()
    assert (np.ptp(draws, axis=0) > (0.1, 0.25, 20)).all()


def test_the_wine_racks_channel_is_no_wider_than_18_mm_for_270_degrees_and_no_line_leads_to_a_seat():
    def in_rack(points):
        points = np.concatenate([points[..., :2], np.broadcast_to((TOP - 0.001, 1), (*points.shape[:-1], 2))], -1)
        return np.any([(points @ part.planes.T).max(-1) <= 0 for part in RACK.parts[2:24]], axis=0)

    reach = np.arange(0, 0.06, 0.0001)[:, None]
    for degrees in range(15, 266, 10):
        across = np.array([-np.sin(np.radians(degrees + 30)), np.cos(np.radians(degrees + 30)), 0])
        width = sum(reach[in_rack(channel(degrees) + side * reach * across).argmax(), 0] for side in (-1, 1))
        assert 0.016 < width < 0.0183
    rays = np.exp(1j * np.radians(np.arange(0, 360, 5)))[:, None] * reach[::5, 0]
    assert in_rack(channel(0)[:2] + np.stack([rays.real, rays.imag], -1)).any(1).all()
