"""A rack of six seats. A glass's stem reaches each only by travelling 270° along a spiral channel 18 mm wide."""

from itertools import pairwise

import numpy as np

from cpgen_isaac.geometry import pose
from cpgen_isaac.geometry.model import ObjectModel
from cpgen_isaac.geometry.part import Part, box
from cpgen_isaac.geometry.solids import rod
from cpgen_tasks.objects.colours import CHARCOAL

TOP = 0.282
CHANNEL, _STRIP, _THICKNESS = 0.018, 0.005, 0.002
_PITCH = CHANNEL + _STRIP
_SEAT_RADIUS = 0.1
_BENDS = range(0, 631, 30)  # Degrees along the strip, which makes 1¾ turns.


def _spiral(degrees: float, offset: float) -> np.ndarray:
    """A point on the top, for a seat on +x. The channel's mouth, at 270°, faces away from the pole."""
    radius, angle = offset + _PITCH * degrees / 360, np.radians(degrees + 90)
    return np.array([_SEAT_RADIUS + radius * np.cos(angle), radius * np.sin(angle) - _PITCH / 2, TOP])


def channel(degrees: float) -> np.ndarray:
    """The middle of the first seat's channel, that far from the seat."""
    return pose.apply(_SEATS[0], _spiral(degrees, _PITCH / 2))


def _strip(start: np.ndarray, end: np.ndarray) -> Part:
    x, y, _ = end - start
    size = (np.hypot(x, y) + _STRIP / 4, _STRIP, _THICKNESS)
    return box(size, (start + end) / 2 - (0, 0, _THICKNESS / 2), (0, 0, np.arctan2(y, x)), CHARCOAL)


_SEATS = pose.make(rotation=np.radians(np.arange(30, 360, 60))[:, None] * (0, 0, 1))
_ARM = (
    _strip(np.array([0, 0, TOP]), _spiral(450, 0)),
    *(_strip(_spiral(start, 0), _spiral(end, 0)) for start, end in pairwise(_BENDS)),
)

RACK = ObjectModel(
    (
        box((0.2, 0.2, 0.015), (0, 0, 0.0075), colour=CHARCOAL),
        rod((0, 0, 0.015), (0, 0, TOP), 0.005, CHARCOAL, sides=8),
        *(part.moved(seat) for seat in _SEATS for part in _ARM),
    ),
    sites={f"seat {index}": tuple(pose.apply(seat, _spiral(0, _PITCH / 2))) for index, seat in enumerate(_SEATS)},
)
