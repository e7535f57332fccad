"""What the gripper does in a demo: its holds and its pushes."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from cpgen_isaac.annotate.pinch import pinched
from cpgen_isaac.annotate.stage import TOUCH, Stage, thinned
from cpgen_isaac.demo.recording import MOVED
from cpgen_isaac.demo.waypoints import coordinates
from cpgen_isaac.geometry import pose

_LEFT_GROUND = 0.0005  # m
_SEATED = 0.001  # m: a body that will shift less than this in the fingers has settled in them.
_ONE_PUSH = 0.03  # m: touches are one push unless the gripper gets this far from the body in between.


@dataclass(frozen=True)
class Act:
    """The gripper moves `body`. A hold starts as it closes and stops as it opens, or with the demo."""

    body: str
    start: int
    stop: int
    grip: int | None = None  # The step at which the fingers have settled on the body. None for a push.


def find_acts(stage: Stage) -> list[Act]:
    """In order. A grasp that misses moves nothing, so it is not among them."""
    movable = [name for name, body in stage.bodies.items() if body.free or body.link]
    holds = [hold for span in runs(stage.demo.closed) if (hold := _hold(stage, movable, *span))]
    pushes = [push for body in movable for push in _pushes(stage, body, holds)]
    return sorted([*holds, *pushes], key=lambda act: act.start)


def runs(mask: np.ndarray) -> list[tuple[int, int]]:
    """The first step of each stretch that is true, and one past its last."""
    edges = np.flatnonzero(np.diff(mask.astype(int), prepend=0, append=0)).tolist()
    return list(zip(edges[::2], edges[1::2], strict=True))


def _hold(stage: Stage, movable: list[str], start: int, stop: int) -> Act | None:
    """The body that is between the fingers after they have moved it further than closing on it could."""
    best, found = 0, None
    for body in movable:
        T_body_tool = pose.relative(stage.T_world_body[body][start:stop], stage.demo.T_world_tool[start:stop])
        track = stage.track(body)[start:stop]
        moved = np.linalg.norm(track - track[0], axis=1)
        tool = coordinates(stage.demo.T_world_tool[start:stop])
        carried = np.minimum(moved, np.linalg.norm(tool - tool[0], axis=1))
        if carried.max() < MOVED:
            continue
        sure = int((carried >= min(3 * MOVED, carried.max())).argmax())
        if (spots := pinched(stage, body, start + sure)) > best:
            rise = moved - TOUCH if stage.bodies[body].link else track[:, 2] - track[0, 2]
            slid = np.linalg.norm(tool[:, :2] - tool[0, :2], axis=1) > 3 * MOVED
            last = np.flatnonzero((rise[: sure + 1] < _LEFT_GROUND) & ~slid[: sure + 1])[-1]
            in_body = coordinates(T_body_tool[: last + 1])
            grip = int((np.linalg.norm(in_body - in_body[-1], axis=1) < _SEATED).argmax())
            best, found = spots, Act(body, start, stop, start + grip)
    return found


def _pushes(stage: Stage, body: str, holds: list[Act]) -> Iterator[Act]:
    track, count = stage.track(body), len(stage.demo)
    moving = np.append(np.linalg.norm(np.diff(track, axis=0), axis=1) > 0.001 / stage.demo.rate, False)
    for hold, following in zip(holds, [*(hold.start for hold in holds[1:]), count - 1], strict=False):
        falls = hold.body == body and hold.stop < following
        moving[hold.start : _landing(stage, body, hold.stop, following) if falls else hold.stop] = False
    touches = np.flatnonzero(moving)
    touches = touches[_gripper_gaps(stage, body, touches, 2 * TOUCH) < 1.5 * TOUCH].tolist()
    spans: list[list[int]] = []
    for step in touches:
        between = np.arange(spans[-1][1] if spans else step, step + 1)
        same = spans and len(set(stage.demo.closed[between])) == 1
        if same and (len(between) < 3 or _gripper_gaps(stage, body, between, _ONE_PUSH).max() < _ONE_PUSH):
            spans[-1][1] = step
        else:
            spans.append([step, step])
    for first, last in spans:
        if np.linalg.norm(track[last + 1] - track[first]) > MOVED:
            yield Act(body, first, last + 1)


def _landing(stage: Stage, body: str, release: int, last: int) -> int:
    """The step at which the tool has left a body that it let go of, which may brush the fingers until then."""
    tool = stage.demo.T_world_tool[release : last + 1, :3]
    left = np.flatnonzero(np.linalg.norm(tool - tool[0], axis=1) > 4 * MOVED)
    return stage.rest(body, release, release + int(left[0]) if len(left) else last) + 1


def _gripper_gaps(stage: Stage, body: str, steps: np.ndarray, reach: float) -> np.ndarray:
    """Steps at which the gripper has hardly moved against the body share one measurement."""
    gaps, openings = np.zeros(len(steps)), stage.demo.gripper[steps].round(1)
    for opening in np.unique(openings):
        some = steps[openings == opening]
        T_world_tool = stage.demo.T_world_tool[some]
        kept = thinned(coordinates(pose.relative(stage.T_world_body[body][some], T_world_tool)), TOUCH)
        measured = stage.gaps(stage.gripper(some[0]).volume, T_world_tool[kept], [body], some[kept], reach)
        gaps[openings == opening] = measured[np.searchsorted(kept, np.arange(len(some)), "right") - 1]
    return gaps
