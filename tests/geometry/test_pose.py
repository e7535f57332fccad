import numpy as np
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial.transform import RigidTransform, Rotation

from cpgen_isaac.geometry import pose

vectors = st.tuples(*[st.floats(-3, 3)] * 3).map(np.array)
poses = st.builds(pose.make, vectors, vectors)
seeded = settings(derandomize=True, max_examples=60, deadline=None)


def matrix(T):
    return RigidTransform.from_components(T[:3], Rotation.from_quat(T[3:])).as_matrix()


@seeded
@given(vectors, vectors)
def test_make_agrees_with_scipy(position, rotation):
    expected = RigidTransform.from_components(position, Rotation.from_rotvec(rotation)).as_matrix()
    assert np.allclose(pose.to_matrix(pose.make(position, rotation)), expected)


@seeded
@given(vectors)
def test_rpy_turns_about_fixed_axes(angles):
    assert np.allclose(
        matrix(pose.from_rpy((0, 0, 0), *angles))[:3, :3], Rotation.from_euler("xyz", angles).as_matrix()
    )


@seeded
@given(poses, poses, vectors)
def test_algebra_matches_matrices(a, b, point):
    assert np.allclose(matrix(pose.compose(a, b)), matrix(a) @ matrix(b))
    assert np.allclose(matrix(pose.relative(a, b)), np.linalg.inv(matrix(a)) @ matrix(b))
    assert np.allclose(pose.apply(a, point), (matrix(a) @ [*point, 1])[:3])
    assert np.allclose(matrix(pose.from_matrix(matrix(a))), matrix(a))


@seeded
@given(poses, poses)
def test_tensors_give_what_arrays_do(a, b):
    tensors = torch.tensor(a), torch.tensor(b)
    assert np.allclose(pose.relative(*tensors), pose.relative(a, b))
    assert np.allclose(pose.distance(*tensors), pose.distance(a, b))


@seeded
@given(poses, poses)
def test_interpolation_takes_the_short_way_whatever_the_sign(a, b):
    angle = (Rotation.from_quat(a[3:]).inv() * Rotation.from_quat(b[3:])).magnitude()
    middle = pose.interpolate(a, b * [1, 1, 1, -1, -1, -1, -1], np.array([0.5]))
    assert np.allclose(pose.distance(a, middle), (np.linalg.norm(a[:3] - b[:3]) / 2, angle / 2), atol=1e-6)


@seeded
@given(poses, st.integers(0, 1000))
def test_fit_is_the_least_squares_pose(T, seed):
    points, noise = np.random.default_rng(seed).normal(size=(2, 5, 3))
    targets = pose.apply(T, points) + 0.1 * noise
    expected, _ = Rotation.align_vectors(targets - targets.mean(0), points - points.mean(0))
    found = pose.fit(points, targets)
    assert np.allclose(matrix(found)[:3, :3], expected.as_matrix())
    assert np.allclose(pose.apply(found, points).mean(0), targets.mean(0))
