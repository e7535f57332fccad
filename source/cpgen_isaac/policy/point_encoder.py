"""From each thing's points to the vector that the denoiser reads, by way of an estimate of where every body is.

Everything is seen from the tool, so the denoiser need not learn to subtract positions or to turn vectors.
"""

import math
from collections.abc import Mapping

import torch
from torch import Tensor, nn
from torch.nn.functional import pad

from cpgen_isaac.policy.card import Card
from cpgen_isaac.policy.pose_estimator import FIT, OBJECT, REACH, WIDTH, PoseEstimator
from cpgen_isaac.policy.rotations import near
from cpgen_isaac.policy.stacked import StackedLinear

_SUMMARY = 48  # Numbers that the actions' loss may fill with what a pose does not say, such as a cube's turn.
_BODY_INPUTS, _PAIR_INPUTS = 15, 12
_ANCHOR_SAMPLES = 1500


class PointEncoder(nn.Module):
    """Its vector is `size` long.

    Careful work is slow, and is done in the same place each time. So for each pair of bodies, the hand among them, the
    place where the first is most often found on the second is kept as their *anchor*. The denoiser is given the way
    there, magnified so that millimetres show.
    """

    pairs: Tensor  # (2, pairs)
    anchors: Tensor  # (pairs, 1, 1, 4), to be multiplied by the second body's frame.

    def __init__(self, card: Card) -> None:
        super().__init__()
        frames = 1 + card.bodies
        self.estimator, self.summary = PoseEstimator(card), StackedLinear(frames, WIDTH, _SUMMARY)
        self.register_buffer("pairs", torch.triu_indices(frames, frames, 1), persistent=False)
        self.register_buffer("anchors", pad(torch.zeros(self.pairs.shape[1], 1, 1, 3), (1, 0), value=1))
        self.size = frames * _SUMMARY + card.bodies * _BODY_INPUTS + len(self.anchors) * _PAIR_INPUTS

    def forward(self, seen: Mapping[str, Tensor], T_base_tool: Tensor) -> tuple[Tensor, Tensor]:
        """Of what `ObjectPoints` found: the vector (B, size), and the estimated frames that it is made from."""
        estimates, vectors = self.estimator(seen, T_base_tool)
        summary = self.summary(vectors)
        with torch.autocast(T_base_tool.device.type, enabled=False):
            frames, (first, second) = estimates.detach(), self.pairs
            origins, axes = frames[1:, :, 0] - frames[:1, :, 0], frames[:, :, 1:]
            ways = self.anchors @ frames[second] - frames[first, :, :1]
            parts = [summary.float(), axes[1:], origins / REACH, 2 * near(origins, OBJECT), ways / REACH]
            parts += [2 * near(ways, FIT), 2 * near(ways, OBJECT), 2 * near(ways, 2 * FIT) @ axes[second].mT]
            return torch.cat([part.transpose(0, 1).flatten(1) for part in parts], 1), estimates

    def fit(self, samples: Mapping[str, Tensor]) -> None:
        """Find the anchors, in samples from all over the demos."""
        self.estimator.fit(samples)
        frames = samples["frames"][:: math.ceil(len(samples["frames"]) / _ANCHOR_SAMPLES)]
        present = self.estimator.present(frames)
        for anchor, (first, second) in zip(self.anchors, self.pairs.T, strict=True):
            if not len(both := frames[present[:, first] & present[:, second]]):
                continue
            offsets = both[:, first, :1] - both[:, second, :1]
            places = (offsets @ both[:, second, 1:].inverse())[:, 0]
            crowding = (-(torch.cdist(places, places) / FIT).square()).exp().sum(1)
            anchor[..., 1:] = places[crowding.argmax()]
