"""What a demo meant to do, as against its slips, second tries and idle motions."""

from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import replace

import numpy as np

from cpgen_isaac.annotation.choices import Choices
from cpgen_isaac.annotation.demo_geometry import TOUCH, DemoGeometry
from cpgen_isaac.annotation.hold import Hold
from cpgen_isaac.annotation.interactions import Interaction, true_spans
from cpgen_isaac.annotation.placing import nearest_body, supports
from cpgen_isaac.annotation.recorded_state import ELSEWHERE
from cpgen_isaac.annotation.success_replay import SuccessReplay
from cpgen_isaac.demo import ends
from cpgen_isaac.demo.recording import MOVED, TABLE
from cpgen_isaac.demo.skills import GRIPPER
from cpgen_isaac.geometry import pose
from cpgen_isaac.geometry.part import centre_of

_SAME_SIDE_UP = np.cos(np.radians(20))
_SLIP = 0.05  # m. A knock or a fumble moves a body less far than this.
_SAME_PLACE = 0.025  # m from where it lay, a body has been put back.
_LANDING = 0.5  # s after it is let go, by which an object has landed.
_LAST_STRETCH = 0.03  # m of the hand's way that are followed, where it matters only where it ends.
_TIES = 2  # Of the bodies against which success measures another, this many are tried as its reference.


def needed_interactions(
    success: SuccessReplay, interactions: Sequence[Interaction], choices: Choices, works: Callable[[Interaction], bool]
) -> list[Interaction]:
    """All but those that look like slips, which physics may ask for back. `works` says if a hold does any work."""
    kept: list[Interaction] = []
    for interaction in reversed([each for each in interactions if each.start < success.end]):
        last = kept[0].start if kept else success.end
        if kept and interaction.stop > last:
            continue  # A body that is knocked while another is pushed.
        is_slip = _is_dispensable(success, interaction, last, kept) and not success.needs(interaction.start, last)
        if not is_slip or works(interaction) or choices.keeps(interaction.start, likely=False):
            kept.insert(0, interaction)
    return kept


def touches(success: SuccessReplay, interactions: Sequence[Interaction]) -> Iterator[Interaction]:
    """Where the empty hand moves little or nothing, and yet is at a body: success may need that."""
    geometry, idle = success.geometry, np.ones(len(success.geometry.demo), bool)
    for each in interactions:
        idle[each.start : each.stop + 1] = False
    found = [
        Interaction(_place_of_hand(geometry, event.places - {GRIPPER}, event.start), event.start, event.stop)
        for event in success.events
        if GRIPPER in event.movers
    ]
    by_chance, busy = bool(found or interactions) and not success.is_opaque, ~idle
    for hold in success.holds:  # What is let go may fall against the fingers.
        busy[hold.stop : hold.stop + round(_LANDING * geometry.demo.rate)] = True
    steps = np.flatnonzero(~busy)
    for body in geometry.bodies:
        in_touch = busy.copy()  # So that a touch which adjoins an interaction is taken as part of that.
        in_touch[steps] = geometry.gripper_gaps(body, steps, 2 * TOUCH) < TOUCH
        found += [Interaction(body, first, stop - 1, by_chance=by_chance) for first, stop in true_spans(in_touch)]
    for touch in [*found, *_last_move(success, interactions)]:
        closed = geometry.demo.closed[touch.start : touch.stop + 1]
        last = touch.start + int(np.logical_and.accumulate(closed == closed[0]).sum()) - 1
        if idle[max(touch.start - 1, 0) : last + 2].all():
            idle[touch.start : last + 1] = False
            yield replace(touch, stop=last, moves=False)


def _last_move(success: SuccessReplay, interactions: Sequence[Interaction]) -> Iterator[Interaction]:
    """The end of the empty hand's way, if success asks for more than that it backs off."""
    geometry, T = success.geometry, success.geometry.demo.T_world_tool
    free_from = max((each.stop for each in interactions if each.start < success.end), default=0)
    backed_off = pose.compose(T[free_from : free_from + 1], pose.make(-ends.RETREAT * ends.UP))
    if free_from + 2 < success.end and not success.allows({GRIPPER: backed_off})[0]:
        arrival = success.best_step(free_from + 3, success.end)
        far = np.flatnonzero(np.linalg.norm(T[:arrival, :3] - T[arrival, :3], axis=1) > _LAST_STRETCH)
        start = int(np.clip(max(far, default=0), free_from + 2, arrival - 1))
        yield Interaction(_place_of_hand(geometry, success.ties(GRIPPER, arrival), arrival), start, arrival)


def _place_of_hand(geometry: DemoGeometry, named: Collection[str], step: int) -> str:
    """The nearest of the bodies that success has `named`, or else of all."""
    return geometry.nearest_first(GRIPPER, named or filter(geometry.may_be_reference, geometry.bodies), step)[0]


def destinations(success: SuccessReplay, hold: Hold, rest: int, has_worked: bool) -> list[str | None]:
    """What the end of a hold may be relative to, the likeliest first.

    The load's own name stands for where it lay at the start. None is for a load that need only move as it did.
    """
    geometry, body, load = success.geometry, hold.body, hold.load_at(hold.arrival)
    T, lets_go = load.T_world_actor, not geometry.demo.closed[hold.arrival]
    others = [name for name in load.obstacles if geometry.may_be_reference(name)]
    near = nearest_body(geometry, geometry.actor(body, others), rest)
    carried = [name for name in geometry.bodies if name not in load.obstacles]
    ties = [tie for name in (body, *carried) for tie in success.ties(name, rest) if tie in others]
    ties = list(dict.fromkeys(ties))[:_TIES]
    found: list[str | None] = [*filter(None, (near, *ties))]
    if near and ties and near not in ties and hold.height[rest] < TOUCH:
        found = [*ties, near]  # It stands on the table, and only happens to be beside that one.
    table = [TABLE] * geometry.demo.in_base_frame
    placed = any(map(success.depends_on, carried)) and (len(carried) == 1 or not success.survives(ELSEWHERE, *carried))
    if not lets_go:
        return [*found, *table * placed, None]
    if has_worked and np.linalg.norm(T[rest, :3] - T[0, :3]) < _SAME_PLACE:
        return [body, *found]
    if (
        placed
        or has_worked
        or hold.travel(hold.grip, hold.arrival) > 2 * _SLIP
        or _is_turned_over(T[hold.grip], T[rest])
    ):
        return [*found, *table, body, None]
    return [*found, None, body, *table]


def is_built_on(success: SuccessReplay, body: str, rest: int) -> bool:
    """Whether something is later laid across this body and another, which leaves no freedom in where this one goes."""
    geometry = success.geometry
    for hold in success.holds:
        if hold.start > rest and hold.body != body and geometry.bodies[hold.body].free:
            step = min(hold.stop + round(_LANDING * geometry.demo.rate), len(geometry.demo) - 1)
            under = supports(geometry, hold.body, step)
            if body in under and len(under) > 1:
                return True
    return False


def goals(success: SuccessReplay, body: str, start: int, rest: int, pusher: str) -> list[str | None]:
    """What a free body that is pushed from step `start`, and has stopped by step `rest`, may have been pushed to."""
    geometry = success.geometry
    middles = pose.apply(geometry.T_world_body[body][[start, rest]], centre_of(geometry.bodies[body].parts))
    if np.linalg.norm(middles[1, :2] - middles[0, :2]) < MOVED:
        return [None]  # It is turned, or pressed down.
    others = [name for name in geometry.bodies if name not in (body, pusher) and geometry.may_be_reference(name)]
    ties = [tie for tie in success.ties(body, rest) if tie in others][:_TIES]
    near = [*filter(None, [nearest_body(geometry, geometry.actor(body, others), rest)])]
    if success.is_taken_after(body, rest):
        return [*near, None]  # Success is about where it is taken later. It is pushed to where it can be grasped.
    table = [TABLE] * geometry.demo.in_base_frame
    bore_it = supports(geometry, body, start)  # It may be pushed off one thing and on to another.
    lands_on = [name for name in supports(geometry, body, rest) if bore_it and name in {*others} - {*bore_it}]
    return [*ties, *lands_on, *table * success.depends_on(body), None, *near, *table]


def _is_turned_over(before: np.ndarray, after: np.ndarray) -> bool:
    ups = pose.rotate(pose.inverse(np.stack([before, after])), ends.UP)
    return bool(ups[0] @ ups[1] < _SAME_SIDE_UP)


def _is_dispensable(success: SuccessReplay, interaction: Interaction, last: int, later: Sequence[Interaction]) -> bool:
    """`last` is the step at which the next interaction starts."""
    geometry, body = success.geometry, interaction.body
    if interaction.stop > last or not (interaction.moves or interaction.by_chance):
        return False
    track, (before, after) = geometry.track(body), geometry.T_world_body[body][[interaction.start, last]]
    if geometry.bodies[body].link:
        return bool(np.linalg.norm(track[last] - track[interaction.start]) < geometry.least_travel(body))
    carried_later = [other.body for other in later if other.grip is not None and geometry.bodies[other.body].free]
    taken_later = body in carried_later
    moved = np.linalg.norm(track[last] - track[interaction.start])
    if interaction.grip is None and taken_later:
        return bool(moved < _SLIP)  # Or else it was pushed to where it can be grasped.
    undo = pose.compose(before, pose.inverse(after))
    if interaction.grip is None:
        return _could_stay(success, undo, body, carried_later)
    if _is_turned_over(before, after):
        return False  # Perhaps for a better grasp.
    if moved < 2 * MOVED:
        return len(later) > 0 and (taken_later or _could_stay(success, undo, body, carried_later))
    # What is dropped on the table and taken again was fumbled. What is put on something else was handed over.
    load = geometry.actor(body, [name for name in geometry.bodies if name != body])
    handed_over = moved > _SLIP and nearest_body(geometry, load, last) is not None
    return taken_later and later[0].body == body and not handed_over


def _could_stay(success: SuccessReplay, undo: np.ndarray, body: str, carried_later: Sequence[str]) -> bool:
    """Whether success holds with a body's move undone. What is put on it later would then have gone where it was."""
    return success.survives(undo, body) or success.survives(undo, body, *carried_later)
