"""A block, and where a reset puts one."""

from cpgen_isaac.geometry.model import ObjectModel
from cpgen_isaac.geometry.part import Colour, box
from cpgen_isaac.task.task import ANY_YAW, Placement

SCALE_RANGE = (0.6, 1.4)


def block(edge: float, colour: Colour) -> ObjectModel:
    return ObjectModel((box((edge, edge, edge), colour=colour),))


def anywhere(source: tuple[float, float, float]) -> Placement:
    return Placement(x=(-0.2, 0.2), y=(-0.2, 0.2), yaw=ANY_YAW, source=source)
