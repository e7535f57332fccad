"""Telling what a demo meant to do from its slips, second tries and idle motions."""

from collections.abc import Sequence

import numpy as np

from cpgen_isaac.annotate.acts import Act
from cpgen_isaac.annotate.outcome import Outcome
from cpgen_isaac.demo import ends
from cpgen_isaac.demo.recording import MOVED
from cpgen_isaac.geometry import pose

_SAME_SIDE_UP = np.cos(np.radians(20))


def purposeful(outcome: Outcome, acts: Sequence[Act]) -> list[Act]:
    """The acts without which the task would not be done."""
    kept: list[Act] = []
    for act in reversed([act for act in acts if act.start < outcome.end]):
        last = kept[0].start if kept else outcome.end
        if kept and act.stop > last:
            continue  # A body that is knocked while another is pushed.
        if not _could_go(outcome, act, last, kept) or outcome.needs(act.start, last):
            kept.insert(0, act)
    return kept


def _could_go(outcome: Outcome, act: Act, last: int, later: Sequence[Act]) -> bool:
    """`last` is the step at which the next act starts."""
    stage, body = outcome.stage, act.body
    if act.stop > last:
        return False
    track, (before, after) = stage.track(body), stage.T_world_body[body][[act.start, last]]
    if stage.bodies[body].link:
        return bool(np.linalg.norm(track[last] - track[act.start]) < MOVED)
    taken_later = any(other.body == body and other.grip is not None for other in later)
    if act.grip is None:
        return taken_later or bool(outcome.allows(body, before[None], contacts=False)[0])
    ups = pose.rotate(pose.inverse(np.stack([before, after])), ends.UP)
    if ups[0] @ ups[1] < _SAME_SIDE_UP:
        return False  # It was turned over, perhaps for a better grasp.
    taken_next = taken_later and later[0].body == body
    return taken_next or (np.linalg.norm(track[last] - track[act.start]) < 2 * MOVED and len(later) > 0)
