"""Where the hand and every body appear to be, from the spectra of their points and their outlines at the wrist.

A pose here is a *frame* (4, 3): an origin, and three axes that are each as long as the body's scale, seen from the
tool. It is where the front camera shows the thing, calibration error included. That error cannot be told from the
thing's points, but it is the same for neighbours, so it drops out of the offsets between them and from the hand.
"""

from collections.abc import Mapping

import torch
from torch import Tensor, nn
from torch.nn.functional import gelu, layer_norm, pad

from cpgen_isaac.policy.card import Card
from cpgen_isaac.policy.normalize import Normalizer
from cpgen_isaac.policy.points import OUTLINE_CELLS
from cpgen_isaac.policy.rotations import columns, near
from cpgen_isaac.policy.spectra import SPECTRUM_SIZE
from cpgen_isaac.policy.stacked import StackedLinear

WIDTH = 192  # Of each body's vector.
# m. Lengths are divided by these, or squeezed by `near`, so that what matters at each range is about 1.
FIT, OBJECT, REACH = 0.01, 0.04, 0.15
_INPUTS = SPECTRUM_SIZE + OUTLINE_CELLS**2 + 45  # The last are moments.
_BLOCKS = 2
_SPECTRUM_SPREAD = 0.5  # Of each input from a spectrum. They are many, and would drown out the others.
_LEAST_VARIATION = 0.02  # A wave that varies less than this is not magnified further.
_FAR_BELOW = 2.0  # m under the table. A distractor that a scene lacks is kept further down.
_PRECISE = 0.004  # m. Errors count in proportion up to about this, and by their logarithm beyond.


class PoseEstimator(nn.Module):
    owners: Tensor  # (1 + bodies,): the thing whose points show each. A link has those of its whole object.
    cells: Tensor
    table: Tensor

    def __init__(self, card: Card) -> None:
        super().__init__()
        links = torch.tensor([0, *(joints for _, joints in card.sources[0].objects)])
        things, frames = len(links), 1 + card.bodies
        places = torch.linspace(-1, 1, OUTLINE_CELLS)
        y, x = torch.cartesian_prod(places, places).T
        self.register_buffer("cells", torch.stack([x**0, x, y, x * x, x * y, y * y], 1), persistent=False)
        self.register_buffer("owners", torch.arange(things).repeat_interleave(1 + links), persistent=False)
        self.register_buffer("table", torch.tensor(card.cell.table.position), persistent=False)
        self.scaler, self.first = Normalizer(things, 1, SPECTRUM_SIZE), StackedLinear(things, _INPUTS, WIDTH)
        self.blocks = nn.ModuleList(StackedLinear(frames, WIDTH, WIDTH) for _ in range(_BLOCKS))
        # It gives two frames, which are added: one along the tool's axes, and one along the base's.
        self.head = StackedLinear(frames, WIDTH, 24, gain=0)

    def forward(self, seen: Mapping[str, Tensor], T_base_tool: Tensor) -> tuple[Tensor, Tensor]:
        """Of what `ObjectPoints` found: a frame and a vector (1 + bodies, B, ...) for the hand and then each body."""
        with _exactly(T_base_tool):
            R_tool_base = columns(T_base_tool[:, 3:])
            centres = (seen["centres"] - T_base_tool[:, None, :3]) @ R_tool_base.mT
            centres, spectra = centres.transpose(0, 1), self.scaler(seen["spectra"].transpose(0, 1))
            outlines = pad(seen["outlines"].transpose(0, 1) / 255, (0, 0, 0, 0, 1, 0))  # The hand has none.
            moments = *self._front_moments(seen, centres, R_tool_base), *self._wrist_moments(outlines)
            inputs = torch.cat([spectra, outlines, *moments], 2)
        vectors = gelu(layer_norm(self.first(inputs), (WIDTH,))).index_select(0, self.owners)
        for block in self.blocks:
            vectors = vectors + gelu(block(vectors))
        with _exactly(T_base_tool):
            along_tool, along_base = self.head(vectors.float()).unflatten(2, (8, 3)).split(4, 2)
            shift, axes = (along_tool + along_base @ R_tool_base.mT).split([1, 3], 2)
            return torch.cat([centres[self.owners, :, None] + OBJECT * shift, axes], 2), vectors

    def loss(self, frames: Tensor, samples: Mapping[str, Tensor], T_base_tool: Tensor) -> Tensor:
        """How far these estimates put the origins, the axes and some of the points, of whatever a camera shows.

        Most points are near the tool, so the part of an object that is worked on counts most.
        """
        probes = pad(self._own_points(samples), (1, 0), value=1)
        errors = frames - frames_from_tool(samples["frames"], T_base_tool)
        origins, axes = errors[..., 0, :], errors[..., 1:, :]
        sizes = _robust(probes @ errors).mean(-1) + _robust(origins) / 2 + axes.abs().mean((-2, -1))
        return (sizes * self._in_view(samples)).mean()

    def fit(self, samples: Mapping[str, Tensor]) -> None:
        spectra = samples["spectra"].float()
        self.scaler.centre[:, 0] = spectra.mean(0)
        self.scaler.spread[:, 0] = (spectra.std(0, correction=0) + _LEAST_VARIATION) / _SPECTRUM_SPREAD

    def _in_view(self, samples: Mapping[str, Tensor]) -> Tensor:
        """(1 + bodies, B). Where the hand is hidden, the best guess is still worth learning."""
        objects = (samples["counts"][:, 1:] > 0) | (samples["outlines"].amax(2) > 0)
        return pad(objects, (1, 0), value=True).T[self.owners] & self.present(samples["frames"]).T

    def present(self, frames: Tensor) -> Tensor:
        """Whether (B, 1 + bodies) each true frame is in its scene. A wrong label may show one that is not."""
        return frames[..., 0, 2] > self.table[2] - _FAR_BELOW

    def _own_points(self, samples: Mapping[str, Tensor]) -> Tensor:
        """The points (1 + bodies, B, PROBES, 3) in each body's true frame, on its nominal shape."""
        points = samples["points"] + samples["centres"][:, :, None]
        origins, axes = samples["frames"].transpose(0, 1).split([1, 3], 2)
        return (points.transpose(0, 1)[self.owners] - origins) @ (axes / axes.square().sum(3, keepdim=True)).mT

    def _front_moments(self, seen: Mapping[str, Tensor], centres: Tensor, R_tool_base: Tensor) -> list[Tensor]:
        """Each thing's size and place. They are of all its pixels, so they are right to within a part of one."""
        spreads, counts = seen["spreads"].transpose(0, 1), seen["counts"].T[..., None]
        spreads = spreads / FIT / (spreads.diagonal(0, 2, 3).sum(2) + (FIT / 5) ** 2).sqrt()[..., None, None]
        rows, others = torch.triu_indices(3, 3, device=spreads.device)
        places = seen["centres"].transpose(0, 1) - self.table
        return [
            *(each[:, :, rows, others] for each in (spreads, R_tool_base @ spreads @ R_tool_base.mT)),
            *(centres / REACH, 2 * near(centres, OBJECT), 2 * near(centres, REACH), places / REACH),
            *(R_tool_base.flatten(1).expand(len(centres), -1, -1), counts.log1p() / 2 - 2, counts == 0),
            seen["holes"].T[..., None],
        ]

    def _wrist_moments(self, outlines: Tensor) -> list[Tensor]:
        """Each outline's area, middle and spread."""
        area, sums = (outlines @ self.cells).split([1, 5], -1)
        middle, squares = (sums / area.clamp(min=1e-3)).split([2, 3], -1)
        spread = squares - middle[..., [0, 0, 1]] * middle[..., [0, 1, 1]]
        size = (spread[..., :1] + spread[..., 2:] + 1e-3).sqrt()
        return [area.log1p() - 2, area.sqrt() / 4, area == 0, 4 * middle, 8 * spread / size, 4 * size]


def frames_from_tool(frames: Tensor, T_base_tool: Tensor) -> Tensor:
    """A batch's frames (B, n, 4, 3) in the base's frame, as (n, B, 4, 3) in the tool's."""
    return (frames.transpose(0, 1) - pad(T_base_tool[:, None, :3], (0, 0, 0, 3))) @ columns(T_base_tool[:, 3:]).mT


def _exactly(like: Tensor) -> torch.autocast:
    """The 8 bits of mixed precision would round positions to millimetres."""
    return torch.autocast(like.device.type, enabled=False)


def _robust(errors: Tensor) -> Tensor:
    return (errors.norm(dim=-1) / _PRECISE).log1p()
