"""A recording of an object on the board, as a hand-held D435 would make it, with that camera's faults."""

from collections.abc import Iterator
from itertools import product
from pathlib import Path

import cv2
import numpy as np

from cpgen_isaac.assets.surfaces import Probe
from cpgen_isaac.geometry import pose
from cpgen_isaac.geometry.surface import Surface
from cpgen_real.calibration.board import Board
from cpgen_real.camera.frame import Lens
from cpgen_real.camera.software import SoftwareCamera

COLOUR_LENS = Lens(width=848, height=480, fx=612.0, fy=611.5, cx=427.1, cy=243.6)
DEPTH_LENS = Lens(width=848, height=480, fx=425.0, fy=425.0, cx=421.8, cy=237.9)
T_COLOUR_DEPTH = pose.make((0.015, 0.0, 0.0), (0.002, -0.003, 0.004))
_BASELINE = 0.05  # m, between the two infrared imagers.
_DISPARITY_NOISE = {1.5: 0.08, 8.0: 0.06}  # Pixels, root mean square, by the width (pixels) over which it is alike.
_DEPTH_SCALE = 1.005  # An error of calibration.
_EDGE_WANDER = 0.6  # Pixels, root mean square.
_GRAZING = np.cos(np.radians(78))  # No depth comes back from a surface seen at a flatter angle.
_TABLE = (150, 135, 115)


def orbit(surface: Surface, rng: np.random.Generator) -> Iterator[np.ndarray]:
    """`T_board_camera` along three unsteady rounds of the board: low, high and nearly overhead."""
    for height, count in ((30, 20), (55, 16), (80, 6)):
        for heading in np.arange(count) * 360 / count + rng.normal(0, 2, count):
            tilt, roll = np.radians(rng.normal((90 - height, 0), (2.5, 4)))
            aim = rng.normal((0, 0, 0.3 * surface.bounds[1, 2]), 0.008)
            T_board_aim = pose.from_rpy(aim, np.pi + tilt, 0, np.radians(heading + 90))
            yield pose.compose(T_board_aim, pose.make((0, 0, -rng.uniform(0.36, 0.44)), (0, 0, roll)))


def write_recording(
    path: Path, surface: Surface, board: Board | None, seed: int = 0, frames: int | None = None
) -> None:
    """A .db3 file of `surface`, which is in the board's frame. `frames` cuts the orbit short."""
    rng, scene = np.random.default_rng(seed), _Scene(surface, board)
    with SoftwareCamera(COLOUR_LENS, depth_lens=DEPTH_LENS, T_colour_depth=T_COLOUR_DEPTH, record_to=path) as camera:
        for T_board_camera in list(orbit(surface, rng))[:frames]:
            depth = measured(*scene.depth(pose.compose(T_board_camera, T_COLOUR_DEPTH)), rng)
            grain = 3 * rng.standard_normal((*depth.shape, 1), np.float32)
            camera.push(
                (cv2.GaussianBlur(scene.colour(T_board_camera), None, 0.7) + grain).clip(0, 255).astype("B"), depth
            )
            camera.read()


def measured(depth: np.ndarray, facing: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """What stereo matching makes of a true `depth` (H, W). `facing` is the cosine of each ray's incidence."""

    def noise(width: float) -> np.ndarray:
        coarse = rng.standard_normal(np.ceil(np.divide(depth.shape, 2 * width)).astype(int), np.float32)
        smooth = cv2.resize(coarse, depth.shape[::-1], interpolation=cv2.INTER_CUBIC)
        return smooth / smooth.std()

    disparity = np.float32(DEPTH_LENS.fx * _BASELINE) / depth
    rows, columns = np.indices(depth.shape, np.float32)
    in_right_image = columns - disparity
    shadowed = in_right_image > np.minimum.accumulate(in_right_image[:, ::-1], axis=1)[:, ::-1] + 0.5
    lost = shadowed | (in_right_image < 0) | (facing < _GRAZING) | (noise(3) > 2.3)
    wander = columns + _EDGE_WANDER * noise(2), rows + _EDGE_WANDER * noise(2)
    disparity = cv2.remap(disparity, *wander, cv2.INTER_LINEAR)  # Blending across an edge leaves flying pixels.
    disparity += sum(size * noise(width) for width, size in _DISPARITY_NOISE.items()) / np.sqrt(facing.clip(0.2))
    disparity = np.rint(32 * disparity) / 32
    return np.where(lost | (disparity < 2), 0, _DEPTH_SCALE * DEPTH_LENS.fx * _BASELINE / disparity.clip(2))


class _Scene:
    """An object on an endless table, on which the board is painted."""

    def __init__(self, surface: Surface, board: Board | None) -> None:
        self._surface, self._probe, self._board = surface, Probe(surface), board
        self._rays = {lens: lens.rays(lens.grid).astype(np.float32) for lens in (COLOUR_LENS, DEPTH_LENS)}
        self._page = np.pad(board.image(100), 40, constant_values=255) * np.float32(0.75) + 30 if board else None

    def depth(self, T_board_camera: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Depth (H, W), and the cosine of each ray's incidence."""
        rays = self._rays[DEPTH_LENS]
        facing = np.maximum(-rays @ pose.to_matrix(T_board_camera)[2, :3].astype(np.float32), 1e-3)
        depth = np.float32(T_board_camera[2]) / facing
        window, hit, distance, slope = self._cast(DEPTH_LENS, T_board_camera)
        depth[window][hit], facing[window][hit] = distance, slope
        return depth, facing / np.sqrt(np.einsum("ijk,ijk->ij", rays, rays))

    def colour(self, T_board_camera: np.ndarray) -> np.ndarray:
        lens = COLOUR_LENS
        image = np.full((lens.height, lens.width, 3), _TABLE, np.float32)
        if self._board and self._page is not None:
            step, (rows, columns) = self._board.square / 100, self._page.shape
            from_page = [[step, 0, -step * (columns - 1) / 2], [0, -step, step * (rows - 1) / 2], [0, 0, 1]]
            to_image = lens.matrix @ pose.to_matrix(pose.inverse(T_board_camera))[:3, [0, 1, 3]] @ from_page
            doubled = (
                np.array([[2, 0, 0.5], [0, 2, 0.5], [0, 0, 1]]) @ to_image
            )  # Drawn at twice the size, then halved.
            page = cv2.warpPerspective(self._page, doubled, (2 * lens.width, 2 * lens.height), borderValue=-1)
            page = cv2.resize(page, (lens.width, lens.height), interpolation=cv2.INTER_AREA)
            image[page > 0] = page[page > 0, None]
        window, hit, _, slope = self._cast(lens, T_board_camera)
        image[window][hit] = 255 * np.outer(0.5 + 0.5 * slope, self._surface.colour)
        return image

    def _cast(
        self, lens: Lens, T_board_camera: np.ndarray
    ) -> tuple[tuple[slice, ...], np.ndarray, np.ndarray, np.ndarray]:
        """The window about the object, its pixels that show it, and for those the depth and |ray · normal|."""
        corners = np.array(list(product(*self._surface.bounds.T)))
        pixels = lens.project(pose.apply(pose.inverse(T_board_camera), corners)).clip(0).astype(int)
        window = tuple(slice(pixels[:, axis].min(), pixels[:, axis].max() + 2) for axis in (1, 0))
        directions = self._rays[lens][window] @ pose.to_matrix(T_board_camera)[:3, :3].T
        distance, _, normals = self._probe.cast(T_board_camera[:3], directions)
        hit = np.isfinite(distance)
        return window, hit, distance[hit], np.abs((directions[hit] * normals[hit]).sum(1))
