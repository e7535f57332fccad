import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial import ConvexHull

from cpgen_isaac.geometry import pose
from cpgen_isaac.geometry.model import ObjectModel
from cpgen_isaac.geometry.part import Part, box
from cpgen_isaac.geometry.shape import Scale
from cpgen_isaac.geometry.solids import tube
from cpgen_isaac.task.registry import find_task, installed_tasks

scales = st.tuples(*[st.floats(0.5, 2)] * 3).map(Scale)
seeded = settings(derandomize=True, max_examples=30, deadline=None)


@seeded
@given(scales, st.integers(0, 100))
def test_a_scaled_part_has_the_hull_of_its_vertices(shape, seed):
    part = Part(np.random.default_rng(seed).normal(0, 0.02, (12, 3))).mapped(shape)
    assert part.volume == pytest.approx(ConvexHull(part.vertices).volume, rel=1e-4)
    assert np.allclose((part.planes[:, :3] @ part.vertices.T + part.planes[:, 3:]).max(1), 0, atol=1e-6)
    assert np.linalg.det(part.vertices[part.triangles]).sum() / 6 == pytest.approx(part.volume, rel=1e-4)


def test_a_box_stays_one_unless_a_scale_skews_it():
    stretch = Scale((1, 2, 3))
    assert np.allclose(box((1, 1, 1), (1, 1, 1)).mapped(stretch).as_box[1], (1, 2, 3))
    assert box((1, 1, 1), rotation=(0, 0, 0.5)).mapped(stretch).as_box is None


def test_overlap():
    diamond = box((1, 1, 1), rotation=(0, 0, np.pi / 4))
    assert diamond.overlaps(box((1, 1, 1), (1.2, 0, 0)))
    assert not diamond.overlaps(box((1, 1, 1), (1.0, 1.0, 0)))


def test_a_tube_is_as_wide_inside_as_stated():
    walls = tube([(0.025, 0.03, 0), (0.025, 0.03, 0.05)])
    gaps = [(wall.planes @ (0, 0, 0.02, 1)).max() for wall in walls]
    assert np.allclose(gaps, 0.025, atol=1e-6)


@seeded
@given(scales)
def test_joints_follow_the_shape(shape):
    cabinet = find_task("MugCleanup").objects["cabinet"].reshaped(shape)
    assert cabinet.links["drawer"].limits == pytest.approx((-0.135 * shape.scales[1], 0))
    lid = find_task("Coffee").objects["coffee_machine"].reshaped(shape).links["lid"]
    hinge = shape(np.array([0, 0.0605, 0.106]))
    assert np.allclose(pose.apply(lid.pose_at(1.0), hinge), hinge)


def test_every_model_survives_json():
    for model in (model for task in installed_tasks().values() for model in task.objects.values()):
        copy = ObjectModel.from_json(model.to_json())
        assert copy.digest == model.digest
        assert np.array_equal(copy.vertices, model.vertices)
        assert max(len(part.vertices) for part in copy.parts_at_start) <= 64
