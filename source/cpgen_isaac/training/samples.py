"""The samples that a point policy is trained on: moments of expert motion, as flawed cameras would show them.

They are drawn from states, so a dataset needs no images. Each keeps a few kilobytes about its objects' points.
"""

import math
from dataclasses import replace

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import pad

from cpgen_isaac.policy import camera_geometry
from cpgen_isaac.policy.card import Card
from cpgen_isaac.policy.points import OUTLINE_CELLS, PROBES, ObjectPoints
from cpgen_isaac.policy.rotations import columns
from cpgen_isaac.policy.spectra import SPECTRUM_SIZE
from cpgen_isaac.raster.bodies import Bodies
from cpgen_isaac.raster.lenses import calibration_errors
from cpgen_isaac.raster.renderer import Renderer
from cpgen_isaac.robot.cell import Cell, Jitter
from cpgen_isaac.robot.kinematics import tool_pose
from cpgen_isaac.robot.sensors import DEPTH_MODULES
from cpgen_isaac.robot.tensors import tensor
from cpgen_isaac.sensor.depth import measured_depth
from cpgen_isaac.task.carrying import ROBOT_JOINTS
from cpgen_isaac.task.scene import Scene
from cpgen_isaac.training.clips import Clip
from cpgen_isaac.training.displacements import displaced
from cpgen_isaac.training.label_flaws import with_flaws_of_depth, with_label_flaws, with_room_mistaken
from cpgen_isaac.training.moments import Moments

# How far the cameras are from their calibration, and in what share of scenes, unless the cell has its own jitter.
_CALIBRATION_ERRORS = {
    None: 0.4,
    Jitter(position=0.0015, angle=0.3, vertical_fov=0.2): 0.4,
    Jitter(position=0.004, angle=0.8, vertical_fov=0.5): 0.2,
}
_LATE = 0.2  # The share of the images that are older than the arm's reading,
_LATEST = 0.7  # and by how many steps at most.
_CLEAN, _PARTLY_CLEAN = 0.12, 0.12  # Shares of the depth images. A real camera may be kinder than its model.
# With one placing of the cameras for each scene, a network would learn each scene's error by heart.
_SAMPLES_A_VIEW, _MOST_VIEWS = 10, 16
_MOST_AT_ONCE = 128  # Images, which bounds the memory.


def sample_type(card: Card) -> np.dtype:
    """Of one sample: the observations, what `ObjectPoints` found, the frames that it should see, and the actions."""
    things = 1 + len(card.sources[0].objects)
    shapes: dict[str, tuple[int, ...]] = {"eef_pos": (1, 3), "eef_quat": (1, 4), "joint_pos": (1, len(card.cell.home))}
    shapes |= {"gripper_width": (card.history, 1), "centres": (things, 3), "spreads": (things, 3, 3)}
    shapes |= {"holes": (things,), "frames": (1 + card.bodies, 4, 3), "actions": (card.horizon, 8)}
    return np.dtype(
        [
            *((name, np.float32, shape) for name, shape in shapes.items()),
            ("counts", np.int32, (things,)),
            ("points", np.float16, (things, PROBES, 3)),
            ("spectra", np.float16, (things, SPECTRUM_SIZE)),
            ("outlines", np.uint8, (things - 1, OUTLINE_CELLS**2)),
        ]
    )


class SampleMaker:
    def __init__(self, card: Card, device: str) -> None:
        self._card, self._device, self._finder = card, device, ObjectPoints(card).to(device)
        self._objects, self._robot = len(card.sources[0].objects), card.cell.robot_model
        fine = camera_geometry.with_fine_front(card.cell)
        self._table = camera_geometry.table_depth(fine).to(device)
        self._slopes = camera_geometry.front_rays(fine)[..., 2].abs().to(device)

    def of_demo(self, clip: Clip, rate: float, rng: np.random.Generator) -> np.ndarray:
        """About `rate` samples for each of a demo's steps."""
        counts = np.diff(np.floor(rng.random() + np.cumsum([0, *(rate * clip.weights)]))).astype(int)
        steps, horizon = np.repeat(np.arange(len(clip)), counts), self._card.horizon
        if self._card.recipe.displace and len(steps):
            return self(displaced(clip, steps, horizon, self._robot, rng), rng)
        return self(Moments.of(clip, steps, horizon), rng)

    def __call__(self, moments: Moments, rng: np.random.Generator) -> np.ndarray:
        """A sample of `sample_type` for each."""
        samples = np.empty(len(moments), sample_type(self._card))
        if len(moments):
            cell = self._cell_as_built(rng)
            views = math.ceil(len(moments) / _SAMPLES_A_VIEW) if cell.cameras.jitter else 1
            # A scene's jitter is seeded by its arm's start, which the states replace.
            scenes = [replace(moments.scene, arm=rng.random(len(cell.home))) for _ in range(min(views, _MOST_VIEWS))]
            renderer = Renderer(scenes, cell, self._device)
            errors = calibration_errors("front", cell, scenes, self._device)
            for first in range(0, len(moments), _MOST_AT_ONCE):
                rows = slice(first, first + _MOST_AT_ONCE)
                self._fill(samples[rows], moments[rows], renderer, errors, rng)
        return samples

    def _fill(
        self, samples: np.ndarray, moments: Moments, renderer: Renderer, errors: Tensor, rng: np.random.Generator
    ) -> None:
        card, device = self._card, self._device
        states = {path: tensor(values, device) for path, values in moments.states.items()}
        arm = states[ROBOT_JOINTS][:, :-2]
        T_base_tool = tool_pose(arm, self._robot)
        shown = self._a_little_earlier(moments, rng) if card.recipe.augment else states
        view = torch.arange(len(moments), device=device) % len(errors)
        depth, labels, wrist = (image[..., 0] for image in renderer.draw(shown, card.images, view).values())
        if card.recipe.augment:
            depth, labels, wrist = self._flawed(depth, labels, wrist, T_base_tool, rng)
        frames = self._frames(moments.scene, states, T_base_tool) @ errors[view, None]

        fields = self._finder(depth[..., None], labels[..., None], wrist[..., None], T_base_tool)
        fields |= {"eef_pos": T_base_tool[:, None, :3], "eef_quat": T_base_tool[:, None, 3:], "joint_pos": arm[:, None]}
        for name, values in (fields | {"frames": frames}).items():
            samples[name] = values.cpu().numpy()
        width, change = (each[ROBOT_JOINTS][:, -2:].sum(1, keepdims=True) for each in (moments.states, moments.changes))
        samples["gripper_width"][..., 0] = width + change * np.arange(1 - card.history, 1)
        samples["actions"] = moments.actions

    def _frames(self, scene: Scene, states: dict[str, Tensor], T_base_tool: Tensor) -> Tensor:
        """The true origin and scaled axes of the tool and of each body, as homogeneous rows (M, 1 + bodies, 4, 4)."""
        only_scene = T_base_tool.new_zeros(len(T_base_tool), dtype=torch.int64)
        T_base_body = Bodies([scene], self._robot, self._device).poses(states, only_scene)[:, -self._card.bodies :]
        T_base_all = torch.cat([T_base_tool[:, None], T_base_body], 1)
        scales = [scene.objects[body.partition(".")[0]].shape.scales for body in scene.bodies]
        axes = columns(T_base_all[..., 3:]) * tensor(np.array([(1, 1, 1), *scales]), self._device)[..., None]
        return torch.cat([pad(T_base_all[..., None, :3], (1, 0), value=1), pad(axes, (1, 0))], 2)

    def _cell_as_built(self, rng: np.random.Generator) -> Cell:
        cell = self._card.cell
        if cell.cameras.jitter or not self._card.recipe.augment:
            return cell
        jitter = [*_CALIBRATION_ERRORS][rng.choice(len(_CALIBRATION_ERRORS), p=[*_CALIBRATION_ERRORS.values()])]
        return cell.model_copy(update={"cameras": cell.cameras.model_copy(update={"jitter": jitter})})

    def _a_little_earlier(self, moments: Moments, rng: np.random.Generator) -> dict[str, Tensor]:
        """The states that the cameras took, for some samples part of a step before the arm was read."""
        delay = rng.uniform(0, _LATEST, (len(moments), 1)) * (rng.random((len(moments), 1)) < _LATE)
        earlier = {}
        for path, values in moments.states.items():
            change = delay * moments.changes[path]
            if path.endswith("root_pose"):
                change[:, 3:] = 0  # An object turns too little in that time to be worth the care that quaternions need.
            earlier[path] = tensor(values - change, self._device)
        return earlier

    def _only_what_is_read(self, labels: Tensor, T_base_tool: Tensor) -> Tensor:
        """The depth of the other pixels then needs no noise."""
        image, pixel, _ = self._finder.pixels_read(labels.flatten(1), T_base_tool)
        places = image * labels[0].numel() + pixel
        return torch.zeros_like(labels).put_(places, labels.take(places))

    def _flawed(
        self, depth: Tensor, labels: Tensor, wrist: Tensor, T_base_tool: Tensor, rng: np.random.Generator
    ) -> tuple[Tensor, Tensor, Tensor]:
        generator, camera = torch.Generator().manual_seed(int(rng.integers(2**62))), self._card.cell.cameras.front
        labels, wrist = (with_label_flaws(each, self._objects, generator) for each in (labels, wrist))
        labels, wrist = self._only_what_is_read(labels, T_base_tool), with_room_mistaken(wrist, generator)
        seeds, kind = rng.integers(2**30, size=len(depth)), rng.random(len(depth))
        wanted = (labels * tensor(kind[:, None, None] >= _CLEAN, self._device, torch.uint8)).bool()
        measured = measured_depth(depth, DEPTH_MODULES[camera.type], camera.vertical_fov, seeds, wanted)
        for row in np.flatnonzero(kind < _CLEAN + _PARTLY_CLEAN):
            strength = max(kind[row] - _CLEAN, 0) / _PARTLY_CLEAN
            measured[row] = depth[row] + (strength * (measured[row] - depth[row]) * (measured[row] > 0)).short()
        return measured, with_flaws_of_depth(labels, measured, self._table, self._slopes, generator), wrist
