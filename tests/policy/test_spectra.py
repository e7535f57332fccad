"""The spectra of point clouds."""

import pytest
import torch

from cpgen_isaac.geometry import pose
from cpgen_isaac.policy.spectra import Spectra


def cloud(seed):
    generator = torch.Generator().manual_seed(seed)
    offsets, centres, tool = (
        torch.randn(shape, generator=generator) for shape in ((6, 2, 50, 3), (6, 2, 3), (2, 6, 3))
    )
    return 0.03 * offsets, 0.05 * centres, torch.as_tensor(pose.make(0.05 * tool[0], tool[1])).float()


def halves(*arguments):
    spectra = Spectra()
    return spectra(*arguments).split([2 * spectra.whole.shape[1], 2 * spectra.at_tool.shape[1]], 2)


@pytest.mark.parametrize("seed", range(3))
def test_neither_the_order_of_the_points_nor_their_number_matters(seed):
    offsets, centres, tool = cloud(seed)
    torch.testing.assert_close(
        halves(offsets.flip(2).repeat(1, 1, 3, 1), centres, tool), halves(offsets, centres, tool)
    )


@pytest.mark.parametrize("seed", range(3))
def test_a_thing_in_the_hand_keeps_its_spectrum_at_the_tool_wherever_it_is_carried(seed):
    offsets, centres, tool = cloud(seed)
    move = cloud(seed + 10)[2]
    moved = pose.rotate(move[:, None, None], offsets), pose.apply(move[:, None], centres), pose.compose(move, tool)
    (whole, at_tool), (whole_moved, at_tool_moved) = halves(offsets, centres, tool), halves(*moved)
    torch.testing.assert_close(at_tool_moved, at_tool, atol=1e-4, rtol=0)
    assert (whole - whole_moved).abs().max() > 0.1


def test_a_thing_far_from_the_tool_has_only_the_spectrum_of_its_whole():
    offsets, centres, tool = cloud(0)
    whole, at_tool = halves(offsets, centres + 1, tool)
    assert whole.equal(halves(offsets, centres, tool)[0]) and at_tool.abs().max() < 1e-6
