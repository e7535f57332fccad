import numpy as np

from cpgen_isaac.geometry import pose
from cpgen_isaac.geometry.part import Part, box
from cpgen_isaac.planning import proxies


def test_boxes_hold_their_parts_and_a_box_gives_itself():
    rng = np.random.default_rng(0)
    sizes = [(0.04, 0.04, 0.04), (0.01, 0.2, 0.2), (0.3, 0.02, 0.1)]
    parts = [box(size, rng.normal(size=3), rng.normal(size=3)) for size in sizes]
    parts += [Part(rng.normal(size=(count, 3))) for count in (4, 8, 30, 4)]
    boxes = proxies.bounding_boxes(parts)
    for part, bounds in zip(parts, boxes, strict=True):
        assert np.all(np.abs(pose.apply(pose.inverse(bounds[:7]), part.vertices)) <= bounds[7:] / 2 + 1e-9)
    np.testing.assert_allclose(np.sort(boxes[:3, 7:]), np.sort(sizes), atol=1e-9)


def test_spheres_follow_a_hammer():
    parts = [box((0.2, 0.02, 0.02)), box((0.03, 0.09, 0.03), at=(0.1, 0, 0))]
    spheres = proxies.spheres(parts, 32)
    corners = np.concatenate([part.vertices for part in parts])
    assert spheres.shape == (32, 4) and spheres[:, 3].max() < 0.02
    assert (np.linalg.norm(corners[:, None] - spheres[:, :3], axis=2) - spheres[:, 3]).min(1).max() < 1e-9
