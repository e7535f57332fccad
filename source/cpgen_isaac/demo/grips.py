"""Grips that a demo's commands do not show: fingers that close only part of the way, or spread inside something."""

from collections.abc import Mapping
from dataclasses import replace
from itertools import pairwise

import numpy as np

from cpgen_isaac.demo.source import SourceDemo
from cpgen_isaac.demo.waypoints import coordinates
from cpgen_isaac.geometry import pose
from cpgen_isaac.geometry.distance_field import DistanceField
from cpgen_isaac.geometry.model import Body

_LIFTED = 0.02  # m. What rises this far with the tool is carried,
_SLIP = 0.01  # if it shifts less than this in the hand meanwhile.
_AT_THE_PADS = 0.003  # m from the point between them.


def with_every_grip(demo: SourceDemo, bodies: Mapping[str, Body]) -> SourceDemo:
    """The demo, `closed` wherever the fingers carry something. They close or spread fully then, to suit any size."""
    gripper, closed = demo.gripper.copy(), demo.closed.copy()
    edges = [0, *(np.flatnonzero(np.diff(demo.gripper)) + 1).tolist(), len(demo)]
    spans = [slice(*pair) for pair in pairwise(edges)]
    for index, span in enumerate(spans):
        if not index or demo.closed[span.start] or not (carried := _carried(demo, bodies, span)):
            continue
        body, tool = carried
        is_hollow = DistanceField(body.parts).distance(tool[None])[0] > _AT_THE_PADS
        spreads = is_hollow and demo.gripper[span.start] > demo.gripper[span.start - 1]
        if spreads:  # Shut fingers are then those that hold nothing.
            closed[spans[index - 1].start : spans[min(index + 1, len(spans) - 1)].stop] = False
        gripper[span], closed[span] = 1.0 if spreads else -1.0, True
    return demo if np.array_equal(closed, demo.closed) else replace(demo, gripper=gripper, gripping=closed)


def _carried(demo: SourceDemo, bodies: Mapping[str, Body], span: slice) -> tuple[Body, np.ndarray] | None:
    """The body that is lifted at the fingers during these steps, and where (3,) the tool is in it."""
    for name, body in bodies.items():
        if body.free and name in demo.T_world_object:
            T = demo.T_world_object[name][span]
            rise = T[:, 2] - T[0, 2]
            if rise.max() < _LIFTED:
                continue
            in_body = coordinates(pose.relative(T, demo.T_world_tool[span])[rise > _LIFTED / 4])
            is_at_it = np.linalg.norm(in_body[0, :3] - in_body[0, :3].clip(*body.bounds)) < _AT_THE_PADS
            if is_at_it and np.linalg.norm(in_body - in_body[0], axis=1).max() < _SLIP:
                return body, in_body[0, :3]
    return None
