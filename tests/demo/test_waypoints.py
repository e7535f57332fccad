"""Simplifying a recorded path."""

import numpy as np
import pytest

from cpgen_isaac.demo.waypoints import corners


def through(*heights):
    """A vertical path, in ten steps from each height to the next."""
    return np.outer(np.interp(np.arange(10 * len(heights) - 9) / 10, range(len(heights)), heights), (0, 0, 1))


@pytest.mark.parametrize("heights", [(0.07, 0.01, 0.045, 0.01, 0.07), (0.0, 0.03, 0.01, 0.04, 0.02, 0.05)])
def test_strokes_to_and_fro_along_one_line_are_kept(heights):
    assert corners(through(*heights), 0.004).tolist() == list(range(0, 10 * len(heights), 10))


def test_a_tremor_along_the_way_is_not():
    assert corners(through(0.0, 0.03, 0.027, 0.06)).tolist() == [0, 30]
