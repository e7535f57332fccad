"""The diffusion policy on each object's points."""

import torch
from torch import Tensor

from cpgen_isaac.policy.diffusion import DiffusionPolicy, Observations
from cpgen_isaac.policy.features import features, tool_poses
from cpgen_isaac.policy.point_encoder import PointEncoder
from cpgen_isaac.policy.points import ObjectPoints

_SEEING_WEIGHT = 0.05  # Of the bodies' estimates in the loss, beside the actions.


class PointPolicy(DiffusionPolicy):
    """It acts on images, and is trained on samples that hold what `ObjectPoints` found in theirs."""

    def fit_scales(self, samples: Observations) -> None:
        super().fit_scales(samples)
        self.encoder.fit(samples)

    def _add_encoders(self) -> int:
        self.finder, self.encoder = ObjectPoints(self.card), PointEncoder(self.card)
        return self.encoder.size

    def _encode(self, observations: Observations, precision: torch.dtype = torch.float32) -> tuple[Tensor, Tensor]:
        T_base_tool, is_sample = tool_poses(observations)[:, -1], "spectra" in observations
        if is_sample:
            seen = observations
        else:
            seen = self.finder(*(observations[name][:, -1] for name in self.card.images), T_base_tool)
        own = self.scaler(features(self.card, observations))
        with self._computing_in(precision):
            vector, estimates = self.encoder(seen, T_base_tool)
            condition = self.network.condition(torch.cat([own, vector], 1))
        if not is_sample:
            return condition, own.new_zeros(())
        return condition, _SEEING_WEIGHT * self.encoder.estimator.loss(estimates, seen, T_base_tool)
