"""A point cloud's spectrum: the mean, over its points, of the cosine and the sine of each of many plane waves.

It is a smooth function of a thing's pose and size, so a small network learns those from it in seconds. Every point
counts, yet training reads only the means, and pays nothing for the number of points.
"""

import torch
from torch import Tensor, nn

from cpgen_isaac.policy.rotations import columns

# The number of waves, and their least and greatest frequency (rad/m). Shorter waves than 6 cm would be mostly noise.
_WHOLE, _AT_TOOL = (128, 12.0, 100.0), (64, 15.0, 125.0)
SPECTRUM_SIZE = 2 * (_WHOLE[0] + _AT_TOOL[0])
_WINDOW = 0.08  # m: the standard deviation of the weights about the tool.
_FEW = 0.025  # Of a thing's points. With less than this share in the window, that spectrum fades to nothing.
_PLASTIC = 1.324717957244746


class Spectra(nn.Module):
    """Two of each thing. That of the whole, along the base's axes, suits what stands on the table. That of its part
    near the tool, along the tool's axes, suits what is in the hand.
    """

    whole: Tensor  # (3, waves)
    at_tool: Tensor

    def __init__(self) -> None:
        super().__init__()
        self.register_buffer("whole", _waves(*_WHOLE), persistent=False)
        self.register_buffer("at_tool", _waves(*_AT_TOOL), persistent=False)

    def forward(self, offsets: Tensor, centres: Tensor, T_base_tool: Tensor) -> Tensor:
        """(B, n, SPECTRUM_SIZE), of points that are at `offsets` (B, n, K, 3) from `centres` (B, n, 3)."""
        from_tool = (offsets + (centres - T_base_tool[:, None, :3])[:, :, None]) @ columns(T_base_tool[:, None, 3:]).mT
        window = (-from_tool.square().sum(3) / (2 * _WINDOW**2)).exp()
        window = window / (window.sum(2, keepdim=True) + _FEW * window.shape[2])
        evenly = torch.full_like(window, 1 / window.shape[2])
        return torch.cat([_spectrum(offsets, evenly, self.whole), _spectrum(from_tool, window, self.at_tool)], 2)


def even_scatter(rows: Tensor, across: Tensor) -> Tensor:
    """A number from 0 to 1 for each place in a grid. Those under any limit are spread evenly (the R2 sequence)."""
    return (rows.double() / _PLASTIC**2 + across.double() / _PLASTIC) % 1


def _waves(count: int, lowest: float, highest: float) -> Tensor:
    """Their directions cover half a sphere evenly, since a wave and its opposite say the same."""
    index = torch.arange(count) + 0.5
    z, azimuth = even_scatter(0 * index, index), 2 * torch.pi * even_scatter(index, 0 * index)
    radius = (1 - z * z).sqrt()
    directions = torch.stack([radius * azimuth.cos(), radius * azimuth.sin(), z]).float()
    return directions * lowest * (highest / lowest) ** (index / count)


def _spectrum(points: Tensor, weights: Tensor, waves: Tensor) -> Tensor:
    means = []
    for some, shares in zip(points.split(4), weights[:, :, None].split(4), strict=True):  # So many stay in the cache.
        phases = some @ waves
        means.append(torch.cat([shares @ phases.cos(), shares @ phases.sin_()], 3))
    return torch.cat(means)[:, :, 0]
