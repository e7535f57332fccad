"""From what the sensors gave to a chunk of actions: all that may take longer than a control period."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
import torch

from cpgen_isaac.policy.policy import Policy
from cpgen_real.camera.frame import Frame
from cpgen_real.camera.observer import Observer
from cpgen_real.masks.clicks import ask_clicks
from cpgen_real.masks.sam import sam_masks
from cpgen_real.rig import Rig
from cpgen_real.servo import Reading


class Sample(NamedTuple):
    """Both cameras' frames, and the arm as it was when they were taken."""

    frames: Mapping[str, Frame]
    reading: Reading


class Prediction(NamedTuple):
    time: float  # Of the newest sample, which row 0 is for.
    observation: dict[str, np.ndarray]  # The newest, as a dataset stores it.
    actions: np.ndarray  # (horizon, 8)


def low_dim(reading: Reading) -> dict[str, np.ndarray]:
    T_base_tool, width = reading.arm.T_base_tool.astype(np.float32), np.array([reading.width], np.float32)
    return {"eef_pos": T_base_tool[:3], "eef_quat": T_base_tool[3:], "gripper_width": width}


def sample_at_rest(rig: Rig) -> Sample:
    return Sample(rig.frames(), Reading(rig.clock.now(), rig.arm.read(), rig.gripper.width))


class Eyes:
    """The images of an observation. If `masks` is sam, SAM takes over from the fast masks at the first `prompt`."""

    def __init__(self, rig: Rig, obs: str, masks: str = "fast", device: str = "cpu") -> None:
        self._rig = rig
        self.observe = Observer(rig.cell, obs, {name: camera.lens for name, camera in rig.cameras.items()})
        self._trackers = sam_masks(device) if masks == "sam" and obs == "depth_seg" else {}

    def prompt(self) -> None:
        """Ask the operator what SAM should follow from now on."""
        for name, tracker in self._trackers.items():
            frame = self._rig.cameras[name].latest()
            tracker.prompt(frame, ask_clicks(name, frame.colour))
            self.observe.masks[name] = tracker


class Pilot:
    def __init__(self, policy: Policy, eyes: Eyes, seed: int = 0) -> None:
        self._policy, self.eyes, self.card = policy, eyes, policy.card
        self._generator = torch.Generator(policy.signal.device).manual_seed(seed)

    def __call__(self, samples: Sequence[Sample]) -> Prediction:
        """`samples` are one control period apart, oldest first. If there are too few, the first is repeated."""
        samples = [samples[0]] * (self.card.history - len(samples)) + list(samples)
        numbers = [low_dim(sample.reading) for sample in samples]
        images = [self.eyes.observe(sample.frames) for sample in samples[-self.card.image_history :]]
        stacked = {
            name: torch.from_numpy(np.stack([step[name] for step in steps]))[None]
            for steps in (numbers, images)
            for name in steps[0]
        }
        actions = self._policy(stacked, self._generator)[0].cpu().numpy().astype(float)
        return Prediction(samples[-1].reading.time, numbers[-1] | images[-1], actions)
