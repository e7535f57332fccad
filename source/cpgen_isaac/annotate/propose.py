"""From the acts of a demo to its skills."""

from collections.abc import Iterator
from itertools import pairwise
from typing import Any

import numpy as np

from cpgen_isaac.annotate.acts import Act, find_acts, runs
from cpgen_isaac.annotate.fit import Fit, nearest_body
from cpgen_isaac.annotate.outcome import Outcome
from cpgen_isaac.annotate.pinch import Grasp
from cpgen_isaac.annotate.purpose import purposeful
from cpgen_isaac.annotate.stage import TOUCH, Actor, Stage, thinned
from cpgen_isaac.annotate.ways import CLEAR, clear_step, way_in, way_out
from cpgen_isaac.demo.recording import MOVED
from cpgen_isaac.demo.skills import GRIPPER, Skill
from cpgen_isaac.demo.source import SourceDemo
from cpgen_isaac.demo.waypoints import coordinates, corners
from cpgen_isaac.errors import UserError
from cpgen_isaac.geometry import pose
from cpgen_isaac.task.task import Task

_LOOSE = 0.01  # m: how closely a motion is followed while nothing but the gripper touches what it moves,
_SNUG = 0.004  # and while it pushes.


def propose_skills(task: Task, demo: SourceDemo) -> list[Skill]:
    """Raises `UserError` if the demo does not do the task."""
    stage = Stage(task, demo)
    acts = find_acts(stage)
    outcome = Outcome(stage, acts)
    outcome.require_success()
    if not (acts := purposeful(outcome, acts)):
        raise UserError(
            f"the gripper neither carries nor pushes any of {', '.join(stage.bodies)}. "
            "If the demo's tool frame or its objects' sizes are not the task's, give --tool or --sizes"
        )
    proposal = _Proposal(outcome)
    for act, last in zip(acts, [*(act.start - 1 for act in acts[1:]), outcome.end], strict=True):
        proposal.add(act, last)
    return proposal.skills


class _Proposal:
    def __init__(self, outcome: Outcome) -> None:
        self._outcome, self._stage, self._demo = outcome, outcome.stage, outcome.stage.demo
        self._changes = np.flatnonzero(np.diff(self._demo.closed)) + 1
        self.skills: list[Skill] = []

    def add(self, act: Act, last: int) -> None:
        """The skills of an act, after which nothing happens until step `last`."""
        if act.grip is None:
            self._push(self._stage.gripper(act.start), GRIPPER, act, last)
            return
        stage, body, gripper = self._stage, act.body, self._stage.gripper(max(act.start - 1, 0))
        if not act.start:
            raise UserError(f"it starts with {body} in the gripper. A source demo must show the grasp")
        grasp = Grasp(stage, body, act.start - 1, act.grip)
        way = way_in(stage, gripper, body, np.zeros(3), self._earliest(act.start - 1), act.start, act.grip)
        lets_go = act.stop <= last
        arrival = act.stop if lets_go else self._outcome.best_step(act.grip + 1, min(act.stop - 1, last))
        steps = np.arange(act.grip, arrival + 1)
        load = stage.load(body, steps)
        rest = self._latest(arrival, last) if lets_go else arrival
        reference = None if stage.bodies[body].link else self._destination(load, rest)
        if reference is None:
            way += self._corners(steps, body, _LOOSE) + (self._retreat(body, arrival, last) if lets_go else [])
            link = stage.bodies[body].link
            verb = {"slide": "slide", "hinge": "turn"}[link.kind] if link else "move" if lets_go else "lift"
            symmetries = () if lets_go else grasp.symmetries()  # They would turn the move as well.
            self._add(f"{verb} {body}", way, body, symmetries=symmetries, slack=grasp.slack())
            return
        way += way_out(stage, load, act.grip, act.grip, arrival - 2)
        self._add(f"grasp {body}", way, body, symmetries=grasp.symmetries(), slack=grasp.slack())
        for visit in self._visits(load, arrival):
            self._push(load, body, visit, arrival - 2)
        fit = Fit(self._outcome, load, body, reference, arrival, rest)
        way = way_in(stage, load, reference, fit.keypoints.mean(0), self._earliest(arrival - 1), arrival, arrival)
        self._add(
            f"{'place' if lets_go else 'bring'} {body} {'at' if lets_go else 'to'} {reference}",
            way + (self._retreat(body, arrival, last) if lets_go else []),
            reference,
            actor=body,
            keypoints=self._nominal(body, fit),
            symmetries=fit.symmetries(np.linspace(way[0], arrival, 5).astype(int).tolist()),
            slack=fit.slack(),
        )

    def _push(self, actor: Actor, name: str, act: Act, last: int) -> None:
        stage, body, latest = self._stage, act.body, self._latest(act.start, last)
        start = clear_step(stage, actor, body, np.arange(act.start, self._earliest(act.start) - 1, -1), 1.5 * CLEAR)
        stop = clear_step(stage, actor, body, np.arange(min(act.stop, latest), latest + 1))
        stop = max(stop, stage.rest(body, stop, latest), start + 1)
        more: dict[str, Any] = {"actor": name}
        if actor.held:
            more["keypoints"] = self._nominal(name, Fit(self._outcome, actor, name, body, act.start, act.start))
        title = f"bring {name} to {body}" if actor.held else f"push {body}"
        self._add(title, self._corners(np.arange(start, stop + 1), body, _SNUG), body, **more)

    def _destination(self, load: Actor, rest: int) -> str | None:
        """What the load ends close to, or else what the task wants it near. None if it only has to be moved."""
        bodies = self._stage.T_world_body
        by_distance = sorted(load.obstacles, key=lambda b: pose.distance(bodies[b][rest], load.T_world_actor[rest])[0])
        return nearest_body(self._stage, load, rest) or next(filter(self._outcome.depends_on, by_distance), None)

    def _visits(self, load: Actor, arrival: int) -> Iterator[Act]:
        """What the load does on its way: it pushes a link, or passes where the task needs it to."""
        stage, steps = self._stage, np.arange(self.skills[-1].steps[1], arrival)
        pushed = stage.recording.moving_links(steps) if len(steps) else []
        if not len(steps) or not (pushed or self._outcome.remembers):
            return
        steps = steps[thinned(coordinates(load.T_world_actor[steps]), _LOOSE)]
        found = []
        for body in load.obstacles:
            gaps = stage.gaps(load.volume, load.T_world_actor[steps], [body], steps, 4 * CLEAR)
            for first, stop in runs(gaps < (2 * TOUCH if body in pushed else 4 * CLEAR)):
                span = steps[first:stop]
                if stop < len(steps) and body in pushed:
                    if np.ptp(stage.track(body)[span]) > MOVED:
                        found.append((0.0, Act(body, int(span[0]), int(span[-1]))))
                elif stop < len(steps) and first and self._outcome.needs(span[0], span[-1]):
                    found.append((gaps[first:stop].min(), Act(body, int(span[0]), int(span[-1]))))
        nearest = [
            visit
            for gap, visit in found
            if not any(less < gap and other.start <= visit.stop and visit.start <= other.stop for less, other in found)
        ]
        yield from sorted(nearest, key=lambda visit: visit.start)

    def _retreat(self, body: str, release: int, last: int) -> list[int]:
        latest = self._latest(release, last)
        return way_out(
            self._stage, self._stage.gripper(release), release, self._stage.rest(body, release, latest), latest
        )

    def _earliest(self, step: int) -> int:
        """How far back from a step a skill may reach: to the gripper's last change, or to the skill before."""
        return int(max([0, *self._changes[self._changes <= step], *(skill.steps[1] - 1 for skill in self.skills)]))

    def _latest(self, step: int, last: int) -> int:
        return int(max(step, min([last, *self._changes[self._changes > step] - 1])))

    def _corners(self, steps: np.ndarray, body: str, tolerance: float) -> list[int]:
        """Those of `steps` between which the tool goes straight: as seen from `body`, if that is a link."""
        stage, T = self._stage, self._demo.T_world_tool[steps]
        points = coordinates(T)
        if stage.bodies[body].link:
            points = coordinates(pose.relative(stage.T_world_body[body][steps], T), stage.track(body)[steps])
        return steps[corners(points, tolerance)].tolist()

    def _nominal(self, body: str, fit: Fit) -> list[list[float]]:
        return (self._stage.recording.shape(body).invert(fit.keypoints).round(4) + 0.0).tolist()

    def _add(self, name: str, way: list[int], reference: str, **more: Any) -> None:
        """`via` is left out where the recording is as direct without it."""
        way = sorted(set(way))
        points, closed = coordinates(self._demo.T_world_tool[way[0] : way[-1] + 1]), self._demo.closed
        recorded, direct = (
            np.linalg.norm(np.diff(some, axis=0), axis=1).sum() for some in (points, points[np.subtract(way, way[0])])
        )
        on_time = all(closed[a] == closed[b - 1] for a, b in pairwise(way))
        lets_go_later = closed[way[-1] : self._outcome.end + 1].all() and not closed[way[-1] :].all()
        plain = on_time and recorded < 1.03 * direct + 0.001 and not lets_go_later
        via = None if plain else way[1:-1]
        self.skills.append(Skill(name=name, steps=(way[0], way[-1] + 1), via=via, reference=reference, **more))
