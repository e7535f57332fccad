"""What a real segmenter does to clean labels (N, H, W). Each flaw strikes a share of the images."""

from collections.abc import Callable

import torch
from torch import Tensor

from cpgen_isaac.dataset.layout import BACKGROUND, FIRST_OBJECT

_PATCH = 0.06  # Of the image's side: the most that a wrong patch reaches from its middle.
_ROOM = 0.3  # The same, of a piece of the room.
_LOST_FOOT = 0.012  # m above the table.


def with_label_flaws(labels: Tensor, objects: int, generator: torch.Generator) -> Tensor:
    """Outlines too fat or too thin, patches that are lost or given to the wrong object, and missing objects."""
    labels = labels.clone()
    flaws: dict[Callable[[Tensor, int, torch.Generator], Tensor], float] = {
        _fattened: 0.06,
        _thinned: 0.06,
        _with_wrong_patch: 0.15,
        _with_object_missing: 0.03,
    }
    for flaw, share in flaws.items():
        if len(rows := _some(labels, share, generator)):
            labels[rows] = flaw(labels[rows], objects, generator)
    return labels


def with_room_mistaken(labels: Tensor, generator: torch.Generator) -> Tensor:
    """Labels that are made from colour give an object the background beside it, where that looks alike."""
    labels = labels.clone()
    for row in _some(labels, 0.1, generator).tolist():
        if found := _box_on_an_object(labels[row], _ROOM, generator):
            box, label = found
            box[box == BACKGROUND] = label
    return labels


def with_flaws_of_depth(
    labels: Tensor, depth: Tensor, table: Tensor, slopes: Tensor, generator: torch.Generator
) -> Tensor:
    """Labels that are made from depth lack its holes, and what is just above the table.

    `table` (H, W) is the table's depth in metres, and `slopes` how far each ray falls in a metre of depth.
    """
    rows = _some(labels, 0.15, generator)
    heights = (table - depth[rows] / 1000) * slopes
    foot = _LOST_FOOT * torch.rand((len(rows), 1, 1), generator=generator).to(labels.device)
    return labels.index_put((rows,), labels[rows] * ((depth[rows] > 0) & ~(heights < foot)))


def _some(images: Tensor, share: float, generator: torch.Generator) -> Tensor:
    return (torch.rand(len(images), generator=generator) < share).nonzero()[:, 0].to(images.device)


def _neighbours(labels: Tensor, generator: torch.Generator) -> Tensor:
    """Each pixel's neighbour in one random direction, so that only one side of an outline is wrong."""
    down, right = torch.randint(-1, 2, (2,), generator=generator).tolist()
    return labels.roll((down, right), (1, 2))


def _fattened(labels: Tensor, _: int, generator: torch.Generator) -> Tensor:
    return torch.where(labels < FIRST_OBJECT, _neighbours(labels, generator), labels)


def _thinned(labels: Tensor, _: int, generator: torch.Generator) -> Tensor:
    return torch.where(_neighbours(labels, generator) == labels, labels, BACKGROUND)


def _with_wrong_patch(labels: Tensor, objects: int, generator: torch.Generator) -> Tensor:
    """A box about a pixel of some object is lost, or is given to any object, whatever it shows."""
    for image in labels:
        if found := _box_on_an_object(image, _PATCH, generator):
            label = torch.rand((), generator=generator).item()
            found[0][:] = BACKGROUND if label < 0.5 else FIRST_OBJECT + int((2 * label - 1) * objects)
    return labels


def _box_on_an_object(image: Tensor, reach: float, generator: torch.Generator) -> tuple[Tensor, int] | None:
    """A view of a box about a random pixel of the objects, if there is one, and that pixel's label."""
    if not len(pixels := (image >= FIRST_OBJECT).nonzero()):
        return None
    which, down, right = torch.rand(3, generator=generator).tolist()
    y, x = pixels[int(which * len(pixels))].tolist()
    rows, columns = round(reach * len(image) * down**2), round(reach * image.shape[1] * right**2)
    return image[max(y - rows, 0) : y + rows + 1, max(x - columns, 0) : x + columns + 1], int(image[y, x])


def _with_object_missing(labels: Tensor, objects: int, generator: torch.Generator) -> Tensor:
    missing = torch.randint(objects, (len(labels), 1, 1), generator=generator).to(labels.device) + FIRST_OBJECT
    return torch.where(labels == missing, BACKGROUND, labels)
