"""What the gripper does in a demo: its holds and its pushes."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from cpgen_isaac.annotation.demo_geometry import TOUCH, DemoGeometry
from cpgen_isaac.annotation.grasping import pad_contacts, width_between_pads
from cpgen_isaac.demo.recording import MOVED
from cpgen_isaac.demo.stroke import COASTS
from cpgen_isaac.demo.waypoints import coordinates
from cpgen_isaac.geometry import pose

_LEFT_GROUND = 0.0005  # m: a body that has risen this far is being lifted.
_CREEPING = 0.001  # m/s: a body that is slower stands still.
_SEATED = 0.001  # m: a body that will shift less than this in the fingers has settled in them.
_CARRIES_ON = 0.2  # s after a touch, in which what a body does is put down to that touch.
_LETTING_GO = 2  # Steps after the fingers are told to open, which belong to the hold.
_SAME_WIDTH = 0.0025  # m. Each face is found to 1 mm, so the pads may touch a body that seems this much narrower.
_ONE_PUSH = 0.03  # m: touches are one push unless the gripper gets this far from the body in between.


@dataclass(frozen=True)
class Interaction:
    """The gripper moves `body`. A hold starts as it closes and stops as it opens, or with the demo."""

    body: str
    start: int
    stop: int
    grip: int | None = None  # The step at which the fingers have settled on the body. None for a push.
    moves: bool = True  # False for a mere touch.
    by_chance: bool = False  # Whether nothing shows that a touch is meant.


def find_interactions(geometry: DemoGeometry) -> list[Interaction]:
    """In order. A grasp that misses grips nothing, so it is not among them."""
    movable = [name for name, body in geometry.bodies.items() if body.free or body.link]
    closings = true_spans(geometry.demo.closed)
    holds = [hold for span in closings if (hold := _hold(geometry, movable, *span) or _still_hold(geometry, *span))]
    pushes = [push for body in movable for push in _pushes(geometry, body, holds)]
    return sorted([*holds, *pushes], key=lambda interaction: interaction.start)


def true_spans(mask: np.ndarray) -> list[tuple[int, int]]:
    """The first step of each stretch that is true, and one past its last."""
    edges = np.flatnonzero(np.diff(mask.astype(int), prepend=0, append=0)).tolist()
    return list(zip(edges[::2], edges[1::2], strict=True))


def _hold(geometry: DemoGeometry, movable: list[str], start: int, stop: int) -> Interaction | None:
    """The body that is between the fingers after they have moved it further than closing on it could.

    Of several, such as nested cups, the pads touch only the widest. The others ride in it.
    """
    found: list[tuple[float, int, Interaction]] = []
    for body in movable:
        T_body_tool = pose.relative(geometry.T_world_body[body][start:stop], geometry.demo.T_world_tool[start:stop])
        track = geometry.track(body)[start:stop]
        moved = np.linalg.norm(track - track[0], axis=1)
        tool = coordinates(geometry.demo.T_world_tool[start:stop])
        carried = np.minimum(moved, np.linalg.norm(tool - tool[0], axis=1))
        if carried.max() < geometry.least_travel(body):
            continue
        # By this step, the tool and the body have both gone far enough to show that they go together.
        sure = int((carried >= min(3 * MOVED, carried.max())).argmax())
        # An object may be lifted by a handle on a joint. It comes before its links, and so wins a tie.
        is_lifted = geometry.bodies[body].free and np.ptp(track[:, 2]) > 2 * MOVED
        parts = [name for name, each in geometry.bodies.items() if name == body or (is_lifted and each.owner == body)]
        if spots := max(pad_contacts(geometry, part, start + sure) for part in parts):
            rise = moved - TOUCH if geometry.bodies[body].link else track[:, 2] - track[0, 2]
            slid = np.linalg.norm(tool[:, :2] - tool[0, :2], axis=1) > 3 * MOVED
            # The grasp is taken before the lift, from the first step at which the body lies in the fingers as then.
            last = np.flatnonzero((rise[: sure + 1] < _LEFT_GROUND) & ~slid[: sure + 1])[-1]
            in_body = coordinates(T_body_tool[: last + 1])
            grip = int((np.linalg.norm(in_body - in_body[-1], axis=1) < _SEATED).argmax())
            width = max(width_between_pads(geometry, part, max(start - 1, 0), start + sure) for part in parts)
            found.append((width, spots, Interaction(body, start, stop, start + grip)))
    widest = max((width for width, _, _ in found), default=0.0)
    touched = {hold: spots for width, spots, hold in found if width > widest - _SAME_WIDTH}
    return max(touched, key=touched.__getitem__, default=None)


def _still_hold(geometry: DemoGeometry, start: int, stop: int) -> Interaction | None:
    """The body that the fingers close on and keep between them, though it goes nowhere."""
    middle = (start + stop - 1) // 2
    spots = {body: min(pad_contacts(geometry, body, step) for step in (middle, stop - 1)) for body in geometry.bodies}
    body = max(spots, key=spots.__getitem__)
    return Interaction(body, start, stop, start) if spots[body] and start else None


def _pushes(geometry: DemoGeometry, body: str, holds: list[Interaction]) -> Iterator[Interaction]:
    moving, count = is_moving(geometry, body), len(geometry.demo)
    for hold, following in zip(holds, [*(hold.start for hold in holds[1:]), count - 1], strict=False):
        stop, track = hold.stop + _LETTING_GO, geometry.track(body)[hold.start : hold.stop + 1]
        was_moved = hold.body == body or np.ptp(track, axis=0).max() > geometry.least_travel(body)
        if was_moved and hold.stop < following:
            stop = _landing(geometry, body, hold.stop, following)
        moving[hold.start : stop] = False  # Neither what moves during a hold, nor its fall afterwards, is pushed.
    return strokes(
        geometry, body, np.flatnonzero(moving), lambda steps, reach: geometry.gripper_gaps(body, steps, reach)
    )


def coasts(geometry: DemoGeometry, body: str, leaves: int, rest: int) -> bool:
    """Whether a body that its pusher `leaves` at a step slides or rolls on until `rest`. A fall does not count."""
    *level, down = np.diff(geometry.T_world_body[body][[leaves, max(rest, leaves)], :3], axis=0)[0]
    return bool(np.linalg.norm(level) > COASTS + 2 * abs(down))


def is_moving(geometry: DemoGeometry, body: str) -> np.ndarray:
    """Whether (N,) a body moves from each step to the next."""
    return np.append(
        np.linalg.norm(np.diff(geometry.track(body), axis=0), axis=1) > _CREEPING / geometry.demo.rate, False
    )


def strokes(
    geometry: DemoGeometry, body: str, moving: np.ndarray, gaps: Callable[[np.ndarray, float], np.ndarray]
) -> Iterator[Interaction]:
    """The pushes among the steps at which a body is `moving`. `gaps` gives the pusher's distance at some steps."""
    track, spans = geometry.track(body), list[list[int]]()
    for step in moving[gaps(moving, 2 * TOUCH) < 1.5 * TOUCH].tolist():
        between = np.arange(spans[-1][1] if spans else step, step + 1)
        same = spans and len(set(geometry.demo.closed[between])) == 1
        if same and (len(between) < 3 or gaps(between, _ONE_PUSH).max() < _ONE_PUSH):
            spans[-1][1] = step
        else:
            spans.append([step, step])
    for (first, last), following in zip(spans, [*(span[0] for span in spans[1:]), len(track)], strict=False):
        # What is toppled or flicked goes on by itself, and what springs back ends where it began.
        stop = min(last + 2 + round(_CARRIES_ON * geometry.demo.rate), max(following, last + 2))
        if np.linalg.norm(track[first:stop] - track[first], axis=1).max() > geometry.least_travel(body):
            yield Interaction(body, first, last + 1)


def _landing(geometry: DemoGeometry, body: str, release: int, last: int) -> int:
    """The step at which the tool has left a body that it no longer holds, which may brush the fingers until then."""
    tool = geometry.demo.T_world_tool[release : last + 1, :3]
    left = np.flatnonzero(np.linalg.norm(tool - tool[0], axis=1) > 4 * MOVED)
    return geometry.rest(body, release, release + int(left[0]) if len(left) else last) + 1
