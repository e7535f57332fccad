"""Fusing views into one closed surface, without the board and the table."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import open3d as o3d
from scipy import ndimage

from cpgen_isaac.assets.surfaces import level_surface
from cpgen_isaac.errors import UserError
from cpgen_isaac.geometry import pose
from cpgen_isaac.geometry.part import Colour
from cpgen_isaac.geometry.surface import Surface
from cpgen_real.calibration.board import Board
from cpgen_real.camera.frame import Lens
from cpgen_real.twin.views import View

_REACH = np.array([(-0.3, -0.3, 0.006), (0.3, 0.3, 0.5)])  # m, in the board's frame: where an object is looked for.
_COARSE = 0.006  # m, the cells in which it is.
_PITCH = 0.00125  # m, the voxels in which it is fused, unless there would be more than:
_MOST_VOXELS = 4e6
_TRUNCATION = 3.0  # Voxels. Any more, and the two faces of a mug's wall would push each other apart.
_BLOCK = 8  # Voxels along the side of one of Open3D's blocks.
_CUT = 0.003  # m. Below this the board's noise hides the object, whose outline is carried straight down.
_THICK = 4  # Voxels. Unseen space that is nowhere twice this thick lies in the shadow of something, not in it.
_MOST_UNSEEN = 0.3


@dataclass(frozen=True)
class Scan:
    surface: Surface  # In the board's frame.
    unseen: float  # The share of it, but for the base, that is a guess.


def fuse(views: Sequence[View], lens: Lens, board: Board) -> Scan:
    """Space that no view showed to be empty is taken to be solid, so the surface is always closed."""
    low, high, colour = _find_object(views, board)
    pitch = max(_PITCH, float(np.prod(high - low) / _MOST_VOXELS) ** (1 / 3))
    first, last = (np.floor(corner / pitch / _BLOCK).astype(int) for corner in (low, high))
    distances, seen = _integrate(views, lens, first, last + 1 - first, pitch)
    field = ndimage.median_filter(_completed(distances, seen, pitch), 3)

    cut = int(np.ceil(_CUT / pitch))
    field[..., :cut] = field[..., cut, None]
    labels, _ = ndimage.label(field < 0)
    sizes = np.bincount(labels[seen], minlength=2)[1:]
    solid = ndimage.binary_fill_holes(labels == 1 + sizes.argmax())
    field = ndimage.gaussian_filter(np.where(solid, -1, 1) * np.abs(field), 0.7)

    origin = first * _BLOCK * pitch
    surface = level_surface(field[..., 1:], origin + (0, 0, pitch), pitch)
    vertices = surface.vertices.copy()
    vertices[vertices[:, 2] < 0.999 * pitch, 2] = 0.0  # A flat base, on the board.
    unseen = _unseen_share(solid[..., cut:], seen[..., cut:])
    if unseen > _MOST_UNSEEN:
        raise UserError(
            f"{unseen:.0%} of the object's surface gave no depth. Add views, or make a dark, shiny or clear object "
            "matt with tape or scanning spray"
        )
    return Scan(replace(surface, vertices=vertices, colour=colour), unseen)


def _find_object(views: Sequence[View], board: Board) -> tuple[np.ndarray, np.ndarray, Colour]:
    """Two corners of a box about the largest thing that several views show on the board, and its colour."""
    votes = np.zeros(np.ceil(np.ptp(_REACH, axis=0) / _COARSE).astype(int) + 1, int)
    cells, colours = [], []
    for view in views:
        near = ((view.points > _REACH[0]) & (view.points < _REACH[1])).all(1)
        cells.append(((view.points[near] - _REACH[0]) / _COARSE).astype(int))
        colours.append(view.colours[near])
        votes[*cells[-1].T] += 1
    labels, _ = ndimage.label(votes >= 3, np.ones((3, 3, 3)))
    (x0, y0), (x1, y1) = (((side * board.size / 2 - _REACH[0, :2]) / _COARSE).astype(int).clip(0) for side in (-1, 1))
    sizes = np.bincount(labels[x0:x1, y0:y1].ravel(), minlength=2)[1:]
    if sizes.max() < 8:
        raise UserError(
            "nothing stands on the board. Make a dark, shiny or clear object matt with tape or scanning spray"
        )
    chosen = labels == 1 + sizes.argmax()
    own = np.argwhere(chosen)
    if (own[:, :2] == 0).any() or (own >= np.array(votes.shape) - 2).any():
        raise UserError(
            f"the object reaches over {_REACH[1, 0]:g} m from the board's middle, or {_REACH[1, 2]:g} m above it, "
            "or it touches something else. Clear the table round it"
        )
    low, high = _REACH[0] + _COARSE * (own.min(0) - 1), _REACH[0] + _COARSE * (own.max(0) + 2)
    colour = np.median(np.concatenate(colours)[chosen[*np.concatenate(cells).T]], axis=0) / 255
    return low * (1, 1, 0), high, tuple(colour.round(3).tolist())


def _integrate(
    views: Sequence[View], lens: Lens, first: np.ndarray, counts: np.ndarray, pitch: float
) -> tuple[np.ndarray, np.ndarray]:
    """Over `counts` (3,) blocks from block `first`: each voxel's truncated distance (m), and whether it was seen.

    Whole images go in, because the background is what shows the space beside the object to be empty.
    """
    blocks = o3d.core.Tensor((first + np.argwhere(np.ones(counts))).astype(np.int32))
    volume = o3d.t.geometry.VoxelBlockGrid(
        ("tsdf", "weight"), (o3d.core.float32,) * 2, (1, 1), pitch, _BLOCK, 2 * len(blocks)
    )
    matrix = lens.matrix
    matrix[:2, 2] += 0.5  # Open3D rounds pixel coordinates down.
    for view in views:
        extrinsic = o3d.core.Tensor(pose.to_matrix(view.T_camera_board))
        depth = o3d.t.geometry.Image(o3d.core.Tensor(view.depth))
        volume.integrate(blocks, depth, o3d.core.Tensor(matrix), extrinsic, 1.0, 10.0, _TRUNCATION)
    rows = volume.hashmap().find(blocks)[0].numpy()
    tsdf, weight = (  # Within a block, Open3D's order is z, y, x.
        volume.attribute(name).numpy()[rows].reshape(*counts, *[_BLOCK] * 3).transpose(0, 5, 1, 4, 2, 3)
        for name in ("tsdf", "weight")
    )
    return tsdf.reshape(counts * _BLOCK) * _TRUNCATION * pitch, weight.reshape(counts * _BLOCK) > 0


def _completed(distances: np.ndarray, seen: np.ndarray, pitch: float) -> np.ndarray:
    """An unseen voxel is solid if it is part of something thick. Otherwise it is like the nearest that was seen."""
    core = ndimage.distance_transform_edt(~seen | (distances < 0)) > _THICK
    thick = ndimage.distance_transform_edt(~core) <= _THICK
    nearest = ndimage.distance_transform_edt(~seen, return_distances=False, return_indices=True)
    return np.where(thick & ~seen, -_TRUNCATION * pitch, distances[*nearest])


def _unseen_share(solid: np.ndarray, seen: np.ndarray) -> float:
    skin = solid & ~ndimage.binary_erosion(np.pad(solid, ((0, 0), (0, 0), (1, 0)), "edge"))[..., 1:]
    return float((~seen[skin]).mean()) if skin.any() else 1.0
