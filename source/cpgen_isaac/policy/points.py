"""From labelled images to a summary of each object's points, alike in training, in simulation and on the robot."""

import torch
from torch import Tensor, nn
from torch.nn.functional import adaptive_avg_pool2d, pad

from cpgen_isaac.dataset.layout import BACKGROUND, FIRST_OBJECT, ROBOT
from cpgen_isaac.geometry import pose
from cpgen_isaac.policy import camera_geometry
from cpgen_isaac.policy.card import Card
from cpgen_isaac.policy.spectra import Spectra, even_scatter
from cpgen_isaac.robot.cell import CAMERA_RANGE

OUTLINE_CELLS = 14  # Along each side of the wrist image. The share of a cell that is covered places an edge finely.
PROBES = 8  # The points of each thing that are kept as they are. Training measures a pose's error at them.
_MOST_PIXELS = 1024  # Of one object. More would cost time, and hardly move their mean.
_POINTS = 384  # Of each thing, for its spectra.
_ROBOT_PIXELS = 0.2  # The share of them that is read.
_HAND_BEHIND_TOOL, _HAND_REACH = 0.04, 0.1  # m: the middle and the radius of the ball whose points are the hand's.
_NEAR_TOOL = 0.08  # m. Points within about this distance of the tool are preferred: a handle matters, not its cabinet.


class ObjectPoints(nn.Module):
    """What a policy keeps of its images, for each of n things: the hand, then the objects. In the base frame.

    - `centres` (B, n, 3): the mean of its points in the front camera, or the tool's position if there are none.
    - `spreads` (B, n, 3, 3): their covariance.
    - `counts` (B, n): their number.
    - `holes` (B, n): the share of them whose depth was missing.
    - `spectra` (B, n, SPECTRUM_SIZE): see `Spectra`. They are 0 if there are no points.
    - `points` (B, n, PROBES, 3): a few of them, from the centre.
    - `outlines` (B, n - 1, cells²): how much of each cell of the wrist image an object covers, from 0 to 255.
    """

    pixels: Tensor  # (H * W, 6): each one's ray, and its depths on entering the workspace, leaving it, and the table.
    ranks: Tensor  # (H * W,): a pixel with a low one is the last to be left out. 1 is outside the workspace.
    unread: Tensor  # (H * W,): the highest label that is not read there.
    origin: Tensor

    def __init__(self, card: Card) -> None:
        super().__init__()
        self._objects = len(card.sources[0].objects)
        self._things, self._spectra = 1 + self._objects, Spectra()
        cell = camera_geometry.with_fine_front(card.cell)
        enters, leaves = camera_geometry.workspace_depths(cell)
        table = camera_geometry.table_depth(cell).minimum(leaves).maximum(enters).clamp(max=CAMERA_RANGE[1])
        pixels = torch.dstack([camera_geometry.front_rays(cell), enters, leaves, table])
        self.register_buffer("pixels", pixels.flatten(0, 1), persistent=False)
        rows, across = (torch.arange(size) for size in enters.shape)
        ranks = torch.where(enters < leaves, even_scatter(rows[:, None], across), 1)
        self.register_buffer("ranks", ranks.float().flatten(), persistent=False)
        unread = torch.where(self.ranks < _ROBOT_PIXELS, BACKGROUND, ROBOT).byte()
        self.register_buffer("unread", unread, persistent=False)
        self.register_buffer("origin", torch.tensor(cell.cameras.front.position), persistent=False)

    def forward(self, depth: Tensor, labels: Tensor, wrist_labels: Tensor, T_base_tool: Tensor) -> dict[str, Tensor]:
        """Of images (B, H, W, 1) as a dataset stores them, and tool poses (B, 7)."""
        group, counts, points, missing = self._cloud(depth.flatten(1), labels.flatten(1), T_base_tool)
        tools = T_base_tool[:, :3].repeat_interleave(self._things, 0)
        centres = torch.where(counts[:, None] > 0, _means(points, counts), tools)
        offsets = points - centres.index_select(0, group)
        spreads = _means((offsets[:, :, None] * offsets[:, None]).flatten(1), counts)

        weights = 1 / ((points - tools.index_select(0, group)).square().sum(1) + _NEAR_TOOL**2)
        rows = _evenly_by_weight(weights, counts, _POINTS)
        chosen = pad(offsets, (0, 0, 0, 1))[torch.where(counts[:, None] > 0, rows, -1)]
        found = {"centres": centres, "spreads": spreads.view(-1, 3, 3), "counts": counts.int(), "points": chosen}
        found["holes"] = _means(missing.float(), counts)[:, 0]
        found = {name: values.unflatten(0, (-1, self._things)) for name, values in found.items()}
        spectra = self._spectra(found["points"], found["centres"], T_base_tool) * (found["counts"] > 0)[..., None]
        stride = _POINTS // PROBES
        probes = found["points"][:, :, stride // 2 :: stride]
        return found | {"points": probes.half(), "spectra": spectra.half(), "outlines": self._outlines(wrist_labels)}

    def pixels_read(self, labels: Tensor, T_base_tool: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """The things' pixels in front labels (B, H * W): each one's image, its place in that, and its group (P,).

        A group is one thing in one image. Of a large one, only an even scatter is read. Thinning it again would change
        nothing.
        """
        image, pixel = labels.maximum(self.unread).sub_(self.unread).nonzero().T.contiguous()
        index = labels.take(torch.add(pixel, image, alpha=labels.shape[1])).long().sub_(ROBOT)
        known = index < self._things
        robot = (index == 0).nonzero()[:, 0]
        rays, hands = self.pixels[pixel[robot], :3], (_hand(T_base_tool) - self.origin)[image[robot]]
        known[robot] = torch.linalg.cross(rays, hands).norm(dim=1) < _HAND_REACH * rays.norm(dim=1)
        group = index.clamp_(max=self._objects).add_(image, alpha=self._things)
        limits = (_MOST_PIXELS / group.bincount(known.float())).clamp(max=1)
        rows = (known & (self.ranks.take(pixel) < limits.take(group))).nonzero()[:, 0]
        return image.take(rows), pixel.take(rows), group.take(rows)

    def _cloud(self, depth: Tensor, labels: Tensor, T_base_tool: Tensor) -> tuple[Tensor, ...]:
        """The objects' pixels, by group: their groups (P,), the groups' sizes, points (P, 3), and lost depths (P, 1).

        Stereo cameras lose the depth of thin things, but their pixels still show their outline. So such a pixel is put
        at its object's mean depth, or else on the table. Depth outside the workspace counts as lost.
        """
        image, pixel, group = self.pixels_read(labels, T_base_tool)
        metres = depth[image, pixel][:, None] / 1000
        robot = (group == image * self._things).nonzero()[:, 0]
        points = torch.addcmul(self.origin, metres[robot], self.pixels[pixel[robot], :3])
        groups = len(labels) * self._things
        group[robot[(points - _hand(T_base_tool)[image[robot]]).norm(dim=1) > _HAND_REACH]] = groups
        counts = group.bincount(minlength=groups)[:groups]
        group, order = (each[: counts.sum()] for each in group.sort(stable=True))
        metres = metres.index_select(0, order)
        rays, enters, leaves, table = self.pixels.index_select(0, pixel.take(order)).split([3, 1, 1, 1], 1)

        measured = (metres >= enters) & (metres <= leaves)
        total, share = _means(torch.cat([metres * measured, measured], 1), counts).T
        typical = (total / share).index_select(0, group)[:, None]  # NaN if none of its pixels has depth.
        metres = torch.where(measured, metres, torch.where(typical.isnan(), table, typical))
        return group, counts, torch.addcmul(self.origin, metres, rays), ~measured

    def _outlines(self, labels: Tensor) -> Tensor:
        masks = (labels[..., 0] == FIRST_OBJECT + index for index in range(self._objects))
        shares = [adaptive_avg_pool2d(mask.view(torch.uint8).float(), OUTLINE_CELLS) for mask in masks]
        return (255 * torch.stack(shares, 1)).round().byte().flatten(2)


def _hand(T_base_tool: Tensor) -> Tensor:
    return pose.apply(T_base_tool, T_base_tool.new_tensor((0, 0, -_HAND_BEHIND_TOOL)))


def _means(values: Tensor, counts: Tensor) -> Tensor:
    """The mean (G, D) of `values` (P, D) in each group of `counts` consecutive rows, or 0 for an empty one."""
    return torch.segment_reduce(values, "sum", lengths=counts, unsafe=True) / counts.clamp(min=1)[:, None]


def _evenly_by_weight(weights: Tensor, counts: Tensor, size: int) -> Tensor:
    """`size` rows (G, size) of each group, whose rows are consecutive, at equal steps of their summed weight.

    Unlike a random choice, this leaves no part of an object out by chance.
    """
    summed = torch.cat([weights.new_zeros(1), weights]).double().cumsum(0)
    ends = counts.cumsum(0)
    shares = (torch.arange(size, device=weights.device) + 0.5) / size
    wanted = torch.lerp(summed[ends - counts, None], summed[ends, None], shares.double())
    return torch.searchsorted(summed, wanted) - 1
