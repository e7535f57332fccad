"""One body's geometry in a batch of scenes, as tensors. Every scene may have its own shape and number of parts."""

from collections.abc import Callable, Sequence
from functools import cached_property

import numpy as np
import torch
from torch import Tensor

from cpgen_isaac.geometry import pose
from cpgen_isaac.geometry.part import Part, centre_of
from cpgen_isaac.robot.tensors import tensor


class Solid:
    """Made from each scene's parts, which are in the body's frame. Short lists are padded by repeating themselves."""

    def __init__(self, parts: Sequence[Sequence[Part]], device: str) -> None:
        shapes = {tuple(map(id, each)): each for each in parts}  # Scenes that share their parts are measured once.
        rows = {key: row for row, key in enumerate(shapes)}
        self._shapes, self._rows = list(shapes.values()), [rows[tuple(map(id, each))] for each in parts]
        self._device = device

    @cached_property
    def corners(self) -> Tensor:
        """The vertices (B, V, 3) of its convex hull."""
        return self._for_each_scene(_hull_corners)

    @cached_property
    def centre(self) -> Tensor:
        """About its centre of mass (B, 3)."""
        return self._for_each_scene(centre_of)

    @cached_property
    def planes(self) -> Tensor:
        """(B, P, F, 4), as `Part.planes`."""
        faces = max(len(part.planes) for parts in self._shapes for part in parts)
        return self._for_each_scene(lambda parts: np.stack([np.resize(part.planes, (faces, 4)) for part in parts]))

    def gaps(self, T_frame_body: Tensor, points: Tensor) -> Tensor:
        """About how far (B, R) each of `points` (B, R, 3) is from it: never too much, and below zero inside."""
        return self._heights(pose.apply(pose.inverse(T_frame_body)[:, None], points)).amax(-1).amin(-1)

    def cast(self, T_frame_body: Tensor, origins: Tensor, directions: Tensor) -> Tensor:
        """The multiple (B, R) of each direction (B, R, 3) at which its ray enters the body, or infinity.

        `origins` is (B, R or 1, 3). A ray does not see a part that it starts in.
        """
        T_body_frame = pose.inverse(T_frame_body)[:, None]
        rates = torch.einsum("bpfk,brk->brpf", self.planes[..., :3], pose.rotate(T_body_frame, directions))
        crossings = -self._heights(pose.apply(T_body_frame, origins)) / rates.where(rates != 0, 1e-12)
        enters = crossings.where(rates < 0, -torch.inf).amax(-1)
        leaves = crossings.where(rates >= 0, torch.inf).amin(-1)
        return enters.where((enters > 0) & (enters <= leaves), torch.inf).amin(-1)

    def _for_each_scene(self, measure: Callable[[Sequence[Part]], np.ndarray]) -> Tensor:
        return tensor(_padded([measure(parts) for parts in self._shapes])[self._rows], self._device)

    def _heights(self, points: Tensor) -> Tensor:
        """Of points (B, R, 3) in the body's frame, over each face (B, R, P, F)."""
        return torch.einsum("bpfk,brk->brpf", self.planes[..., :3], points) + self.planes[:, None, ..., 3]


def _hull_corners(parts: Sequence[Part]) -> np.ndarray:
    hull = Part(np.concatenate([part.vertices for part in parts]))
    return hull.vertices[np.unique(hull.triangles)]


def _padded(arrays: Sequence[np.ndarray]) -> np.ndarray:
    longest = max(map(len, arrays))
    return np.stack([np.resize(array, (longest, *array.shape[1:])) for array in arrays])
