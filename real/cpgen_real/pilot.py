"""A policy with its eyes: from what the sensors gave, to a chunk of actions."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
import torch

from cpgen_isaac.errors import UserError
from cpgen_isaac.policy.policy import Policy
from cpgen_real.camera.frame import Frame
from cpgen_real.camera.observer import Observer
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
    T_base_tool = reading.arm.T_base_tool.astype(np.float32)
    return {"eef_pos": T_base_tool[:3], "eef_quat": T_base_tool[3:], "gripper_width": np.float32([reading.width])}


class Pilot:
    """It holds all that may take longer than a control period: the masks and the network."""

    def __init__(self, policy: Policy, rig: Rig, seed: int = 0) -> None:
        if policy.card.obs == "state":
            raise UserError("this policy reads objects' poses, which no camera gives. Train on depth_seg or rgb data")
        self._policy, self._rig, self.card = policy, rig, policy.card
        self._generator = torch.Generator(policy.signal.device).manual_seed(seed)
        self.observer = Observer(rig.cell, self.card.obs, {name: camera.lens for name, camera in rig.cameras.items()})

    def __call__(self, samples: Sequence[Sample]) -> Prediction:
        """`samples` are one control period apart, oldest first."""
        numbers = [low_dim(sample.reading) for sample in samples]
        images = [self.observer(sample.frames) for sample in samples[-self.card.image_history :]]
        stacked = {
            name: torch.from_numpy(np.stack([step[name] for step in steps]))[None]
            for steps in (numbers, images)
            for name in steps[0]
        }
        actions = self._policy(stacked, self._generator)[0].cpu().numpy().astype(float)
        return Prediction(samples[-1].reading.time, numbers[-1] | images[-1], actions)

    def at_rest(self) -> list[Sample]:
        """The samples of an arm that is standing still."""
        rig = self._rig
        frames = {name: camera.latest() for name, camera in rig.cameras.items()}
        return [Sample(frames, Reading(rig.clock.now(), rig.arm.read(), rig.gripper.width))] * self.card.history
