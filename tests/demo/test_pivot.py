import numpy as np
import pytest

from cpgen_isaac.demo.pivot import find_pivot
from cpgen_isaac.geometry import pose

BOUNDS = np.array([(-0.05, -0.02, 0.0), (0.05, 0.02, 0.04)])


def turned_about(point):
    turns = pose.make(rotation=np.outer(np.linspace(0, 1, 6), (0, 1, 0)))
    return pose.compose(pose.make(point), turns, pose.make(np.negative(point)))


def test_a_box_that_is_tipped_and_then_lifted_turns_about_its_edge():
    tipped = turned_about((0.05, 0.0, 0.0))
    path = np.vstack([tipped, pose.compose(pose.make((0, 0, 0.1)), tipped[-1:])])
    assert find_pivot(path, BOUNDS) == pytest.approx((0.05, 0, 0), abs=1e-6)


def test_there_is_none_without_a_turn_or_on_a_wide_bend():
    assert find_pivot(pose.make(np.linspace((0, 0, 0), (0.1, 0, 0), 6)), BOUNDS) is None
    assert find_pivot(turned_about((0.3, 0.0, 0.0)), BOUNDS) is None
