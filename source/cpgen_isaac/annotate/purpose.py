"""What a demo meant to do, as against its slips, second tries and idle motions."""

from collections.abc import Sequence

import numpy as np

from cpgen_isaac.annotate.acts import Act, runs
from cpgen_isaac.annotate.fit import nearest_body
from cpgen_isaac.annotate.outcome import Outcome
from cpgen_isaac.annotate.stage import TOUCH, Actor, Stage, thinned
from cpgen_isaac.demo import ends
from cpgen_isaac.demo.recording import MOVED
from cpgen_isaac.demo.waypoints import coordinates
from cpgen_isaac.geometry import pose

_SAME_SIDE_UP = np.cos(np.radians(20))
_VISITING = 2 * TOUCH, 0.03, 0.08  # m from a body: touching it, close by it, or over it.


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


def destination(outcome: Outcome, load: Actor, rest: int) -> str | None:
    """What a load ends close to, or else what the task wants it near. None if it only has to be moved."""
    bodies = outcome.stage.T_world_body
    by_distance = sorted(load.obstacles, key=lambda b: pose.distance(bodies[b][rest], load.T_world_actor[rest])[0])
    return nearest_body(outcome.stage, load, rest) or next(filter(outcome.depends_on, by_distance), None)


def find_visits(outcome: Outcome, load: Actor, steps: np.ndarray) -> list[Act]:
    """What a load does on its way through `steps`: it pushes a link, or passes where the task needs it to."""
    stage, found = outcome.stage, []
    pushed = stage.recording.moving_links(steps)
    steps = steps[thinned(coordinates(load.T_world_actor[steps]), TOUCH)]
    for body in load.obstacles if outcome.remembers else pushed:
        gaps = stage.gaps(load.volume, load.T_world_actor[steps], [body], steps, _VISITING[-1])
        for within in _VISITING:
            for first, stop in runs(gaps < within):
                visit = Act(body, int(steps[first]), int(steps[stop - 1]))
                if first < 2 or stop >= len(steps) - 2:
                    continue  # This is where it comes from, or where it is going.
                pushes = body in pushed and within < MOVED and np.ptp(stage.track(body)[steps[first:stop]]) > MOVED
                if pushes or outcome.needs(visit.start, visit.stop):
                    found.append(((not pushes, within, gaps[first:stop].min()), visit))
    visits: list[Act] = []
    for _, visit in sorted(found, key=lambda pair: pair[0]):  # Of those at one time, the nearest is meant.
        if all(visit.stop + 1 < other.start or other.stop + 1 < visit.start for other in visits):
            visits.append(visit)
    return sorted(visits, key=lambda visit: visit.start)


def nearest_step(stage: Stage, load: Actor, visit: Act) -> int:
    steps = np.arange(visit.start, visit.stop + 1)
    return int(steps[stage.gaps(load.volume, load.T_world_actor[steps], [visit.body], steps, _VISITING[-1]).argmin()])


def _could_go(outcome: Outcome, act: Act, last: int, later: Sequence[Act]) -> bool:
    """`last` is the step at which the next act starts."""
    stage, body = outcome.stage, act.body
    if act.stop > last:
        return False
    track, (before, after) = stage.track(body), stage.T_world_body[body][[act.start, last]]
    if stage.bodies[body].link:
        return bool(np.linalg.norm(track[last] - track[act.start]) < MOVED)
    carried_later = [other.body for other in later if other.grip is not None and stage.bodies[other.body].free]
    taken_later = body in carried_later
    if act.grip is None:  # Had it not been pushed, what is put on it later would have gone where it was.
        undo = pose.compose(before, pose.inverse(after))
        return taken_later or outcome.survives(undo, body) or outcome.survives(undo, body, *carried_later)
    ups = pose.rotate(pose.inverse(np.stack([before, after])), ends.UP)
    if ups[0] @ ups[1] < _SAME_SIDE_UP:
        return False  # It was turned over, perhaps for a better grasp.
    taken_next = taken_later and later[0].body == body
    return taken_next or (np.linalg.norm(track[last] - track[act.start]) < 2 * MOVED and len(later) > 0)
