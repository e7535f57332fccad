"""The skills of one hold of a free body: a grasp, one for each visit, and a placing.

Work that begins where the body is picked up is part of the grasp, and work that ends where it is left is one skill with
the placing.
"""

from collections.abc import Sequence
from dataclasses import replace
from itertools import product

import numpy as np

from cpgen_isaac.annotation.approach import CLEAR, approach_steps, leaves_out, retreat_steps
from cpgen_isaac.annotation.choices import Topic
from cpgen_isaac.annotation.demo_geometry import TOUCH
from cpgen_isaac.annotation.grasping import GraspAnalysis
from cpgen_isaac.annotation.hold import Hold
from cpgen_isaac.annotation.intent import destinations, goals, is_built_on
from cpgen_isaac.annotation.interactions import coasts
from cpgen_isaac.annotation.placing import PlacingAnalysis
from cpgen_isaac.annotation.skill_list import CAREFUL, LOOSE, SNUG, SkillList
from cpgen_isaac.annotation.symmetries import keeps_surface
from cpgen_isaac.annotation.visiting import VisitAnalysis
from cpgen_isaac.annotation.visits import Sign, Visit, Work, as_visits, find_work
from cpgen_isaac.demo import ends
from cpgen_isaac.demo.recording import MOVED
from cpgen_isaac.demo.skills import Symmetry
from cpgen_isaac.geometry import pose

_ON_THE_SPOT = 0.03  # m. Work that is nearer than this to an end of the hold is done there.
# m from the reference, at a skill's ends.
_LEADS = {"usual": 1.5 * CLEAR, "longer": 3 * CLEAR, "shorter": 0.75 * CLEAR}
# A load that stays within the first distance of a body, for as far as the second (m), is guided along it.
_ALONGSIDE = ((TOUCH, 0.0), (CLEAR, 0.15))
_ASKEW = 0.6  # rad. If success minds such a turn, what is dragged must be lined up with its goal.
_CLOSER = (0.002, 0.001, 0.0005)  # m, down to how closely a skill with no `via` is followed.
_DRAGGED = 0.005  # m: a body that is raised less than this is slid along.


class HoldSkills:
    """The gripper comes to the body by the steps `way_in`, and leaves by `retreat`. The body is at rest by `rest`."""

    def __init__(
        self, skills: SkillList, hold: Hold, grasp: GraspAnalysis, way_in: list[int], retreat: list[int], rest: int
    ) -> None:
        self._skills, self._success, self._geometry = skills, skills.success, skills.geometry
        self._choices, self._hold, self._grasp, self._body = skills.choices, hold, grasp, hold.body
        self._way_in, self._retreat, self._rest = way_in, retreat, rest
        self._lets_go = not self._geometry.demo.closed[hold.arrival]

    def add(self) -> None:
        hold = self._hold
        found = find_work(self._success, hold, self._choices)
        places = destinations(self._success, hold, self._rest, has_worked=bool(found))
        place = self._choices.body(Topic.REFERENCE, hold.arrival, places)
        busy = min([hold.arrival - 1, *(work.start for work in found if work.start > hold.grip + 1)])
        lift = retreat_steps(
            self._geometry, hold.load_at(hold.grip + 1), hold.grip, hold.grip, max(busy - 1, hold.grip)
        )
        visits = as_visits(hold, [*found, *self._work_at_the_ends(lift, place)])
        at_grasp = visits.pop(0) if visits and self._starts_on_the_spot(visits[0]) else None
        if not visits and self._is_one_motion(at_grasp, place):
            self._add_one_motion(place, SNUG if at_grasp else LOOSE)
            return
        self._add_grasp(lift, at_grasp, limit=visits[0].start - 1 if visits else hold.arrival - 2)
        ends_there = bool(visits) and (place is None or self._ends_on_the_spot(visits[-1], place))
        limits = [*(visit.start - 1 for visit in visits[1:]), hold.arrival - 2 * (not ends_there)]
        for visit, limit in zip(visits, limits, strict=False):
            self._add_visit(visit, limit, ends_there and visit is visits[-1], place)
        if place and not ends_there:
            self._add_placing(place, is_return=bool(found) and place == self._body)

    def _add_grasp(self, lift: list[int], visit: Visit | None, limit: int) -> None:
        """With a `visit`, it follows the demo through that, as far as step `limit`, in place of the plain `lift`."""
        hold, skills, symmetries, pace = self._hold, self._skills, self._grasp.symmetries(), {}
        if visit:
            stop = hold.clear_step(min(visit.stop, limit), limit, visit.bodies[0], CLEAR, level=True)
            lift = self._way_from_the_grip(stop, visit.bodies[0], SNUG)
            symmetries, pace = self._that_keep_the_motion(symmetries, stop), skills.pace(hold.grip, lift, CAREFUL)
        goal = self._choices.body(Topic.GOAL, hold.grip, [None, *self._drawn_off(lift[-1])])
        freedom = skills.freedom(hold.grip, symmetries, self._grasp.slack())
        skills.add(f"grasp {self._body}", hold.grip, self._way_in + lift, self._body, goal=goal, **freedom, **pace)

    def _drawn_off(self, last: int) -> list[str]:
        """The bodies that it leaves sideways by step `last`. A rail's end may be further off in another scene."""
        hold, T = self._hold, self._hold.load.T_world_actor
        if np.linalg.norm(T[last, :2] - T[hold.grip, :2]) < _ON_THE_SPOT:
            return []
        return [
            name for name in filter(self._geometry.may_be_reference, hold.gaps) if hold.gaps[name][hold.grip] < TOUCH
        ]

    def _work_at_the_ends(self, lift: list[int], place: str | None) -> list[Work]:
        """Motion that the straight way out or in would leave out: a twist, a last push, a long way close to a body."""
        hold, found = self._hold, []
        for name, (within, least) in product(filter(self._geometry.may_be_reference, hold.gaps), _ALONGSIDE):
            apart = hold.steps[hold.gap_unless_carried(name)[hold.steps] >= within]
            leaving = np.arange(hold.grip, apart[0] if len(apart) else hold.grip)
            if (
                len(leaving)
                and self._goes(leaving, least)
                and leaves_out(hold.load.T_world_actor, lift, leaving, ends.UP)
            ):
                found.append(Work(name, hold.grip, int(leaving[-1]), Sign.DETOUR))
            arriving = np.arange(apart[-1] + 1 if len(apart) else hold.arrival + 1, hold.arrival + 1)
            if name == place and len(arriving) and self._goes(arriving, least):
                way = self._straight_way_in(place, self._placing(place))
                if leaves_out(hold.load.T_world_actor, way, arriving, ends.UP):
                    found.append(Work(name, int(arriving[0]), hold.arrival, Sign.DETOUR))
        return found

    def _goes(self, steps: np.ndarray, least: float) -> bool:
        return self._hold.travel(steps[0], steps[-1]) >= least

    def _starts_on_the_spot(self, visit: Visit) -> bool:
        hold = self._hold
        if hold.travel(hold.grip, visit.start) > _ON_THE_SPOT:
            return False
        options = ["with the grasp", "by itself"] if visit.start > hold.grip + 2 else ["with the grasp"]
        return self._choices.pick(Topic.JOIN, hold.grip, options) == options[0]

    def _ends_on_the_spot(self, visit: Visit, place: str) -> bool:
        hold, owners = self._hold, [name.partition(".")[0] for name in visit.bodies]
        stays_low = hold.clearance[min(visit.stop, hold.arrival - 1) : hold.arrival].max() < CLEAR / 2
        is_there = bool(stays_low) and place.partition(".")[0] in owners
        return is_there or hold.travel(visit.stop, hold.arrival) < _ON_THE_SPOT

    def _is_one_motion(self, at_grasp: Visit | None, place: str | None) -> bool:
        """Whether the whole hold is one skill: the body need only move as it did, or is dragged to its place."""
        hold = self._hold
        if place is None or (at_grasp and self._ends_on_the_spot(at_grasp, place)):
            return True
        if np.ptp(hold.height[hold.steps]) > _DRAGGED:
            return False
        return self._choices.pick(Topic.JOIN, hold.arrival, ["dragged", "lifted"]) == "dragged"

    def _add_one_motion(self, place: str | None, tolerance: float) -> None:
        hold, body = self._hold, self._body
        way = self._way_in + self._way_from_the_grip(hold.arrival, body, tolerance) + self._retreat
        T = hold.load.T_world_actor[[hold.grip, hold.arrival]]
        goal = place if place != body and self._is_aimed(*T) else None
        symmetries = self._grasp.symmetries()
        if goal:  # It is aimed whichever way it is held, but it then arrives turned.
            symmetries = tuple(filter(self._arrives_alike, symmetries))
        elif self._lets_go or place or tolerance < LOOSE:
            symmetries = self._that_keep_the_motion(symmetries, len(hold.points))
        name = f"drag {body} to {goal}" if goal else f"{'move' if self._lets_go else 'lift'} {body}"
        freedom = self._skills.freedom(hold.grip, symmetries, self._grasp.slack())
        lines_up = None
        if goal in self._geometry.bodies:
            twisted = pose.compose(pose.make(rotation=(0, 0, _ASKEW)), T[1:])
            twisted[:, :3] = T[1, :3]
            options = {"where it must": None, "always": True, "never": False}
            options = options if self._success.allows({body: twisted})[0] else {"always": True} | options
            lines_up = self._choices.among(Topic.GOAL, hold.grip, options)
        self._skills.add(
            name, hold.grip, way, body, goal=goal, lines_up=lines_up, **freedom, **self._skills.pace(hold.grip, way)
        )

    def _is_aimed(self, before: np.ndarray, after: np.ndarray) -> bool:
        """Whether the body goes far across the table, or only a little way, but one that success needs."""
        distance = np.linalg.norm(after[:2] - before[:2])
        if distance > _ON_THE_SPOT:
            return True
        if distance <= MOVED or self._success.is_taken_after(self._body, self._hold.arrival):
            return False
        slide_back = pose.make((*before[:2] - after[:2], 0))
        return not self._success.survives(slide_back, self._body)

    def _way_from_the_grip(self, last: int, body: str, tolerance: float) -> list[int]:
        """It is followed more closely than `tolerance`, where the load has too little play for that."""
        for closeness in (tolerance, *_CLOSER):
            if self._hold.allows(way := self._skills.corners(self._hold.grip, last, body, closeness)):
                break
        return way

    def _arrives_alike(self, symmetry: Symmetry) -> bool:
        field, T_end = self._hold.load.field, self._hold.load.T_world_actor[self._success.end]
        alike = keeps_surface(field, field.points, symmetry.turns)
        return bool((alike & self._success.allows({self._body: pose.compose(T_end, symmetry.turns)})).all())

    def _that_keep_the_motion(self, symmetries: Sequence[Symmetry], last: int) -> tuple[Symmetry, ...]:
        """A grasp's symmetry turns all the motion up to step `last` too. Those are kept with which that still works."""
        hold, T = self._hold, self._hold.load.T_world_actor
        during = ((hold.grip <= np.arange(len(T))) & (np.arange(len(T)) <= last))[:, None]

        def works(turn: np.ndarray) -> bool:
            turned = pose.compose(T[hold.grip], turn, pose.relative(T[hold.grip], T), pose.inverse(turn))
            bodies, steps = hold.load.obstacles, np.linspace(hold.grip, min(last, hold.arrival), 12).astype(int)
            gaps = [self._geometry.gaps(hold.load.field, each[steps], bodies, steps, TOUCH) for each in (turned, T)]
            is_free = (gaps[0] > np.minimum(gaps[1], 0) - TOUCH / 2).all()
            return bool(is_free) and self._success.allows_path({self._body: np.where(during, turned, T)})

        return tuple(each for each in symmetries if all(map(works, each.turns[1:])))

    def _add_visit(self, visit: Visit, limit: int, is_last: bool, place: str | None) -> None:
        """Work at several bodies that are placed apart is followed from one to the other, or cut between them."""
        surest = visit.main(self._body)
        first_at_each = {work.body: work for work in reversed(surest)}
        main = sorted(first_at_each.values(), key=lambda work: work.start)
        if surest[0].sign == Sign.MOVES or len({work.body.partition(".")[0] for work in main}) == 1:
            main = [max(surest, key=lambda work: work.stop - work.start)]
        names = [work.body for work in main]
        several = {"each": main, "from first to last": [main[0]]} if len(main) > 1 else {}
        options = dict(reversed(several.items())) if len(main) == 2 else several
        for name in dict.fromkeys([*names, *visit.bodies, *filter(None, [place if is_last else None])]):
            own = [work for work in visit.parts if work.body == name] or [replace(surest[0], body=name)]
            options[name] = [min(own, key=lambda work: (work.sign, work.start - work.stop))]
        answer = self._choices.pick(Topic.REFERENCE, visit.start, list(options))
        chosen, start = options[answer], visit.start
        for work, following in zip(chosen, chosen[1:], strict=False):
            cut = max((min(work.stop, following.start) + following.start) // 2, start + 1)
            self._add_work(work, start, min(work.stop, cut), cut, None, False)
            start = max(following.start, cut)
        goal = names[-1] if answer == "from first to last" else None
        self._add_work(chosen[-1], start, visit.stop, limit, goal, is_last)

    def _add_work(self, work: Work, start: int, stop: int, limit: int, goal: str | None, is_last: bool) -> None:
        """One skill, which has the steps from `start` to `stop`, and may go on to `limit`."""
        hold, skills, body = self._hold, self._skills, self._body
        lead, earliest = self._choices.among(Topic.CUT, work.start, _LEADS), skills.earliest(hold.grip + 1)
        level = lead >= _LEADS["usual"]
        first = hold.clear_step(max(start - 1, earliest), earliest, work.body, lead, level)
        last = max(hold.clear_step(min(stop, limit), limit, goal or work.body, lead, level), first + 1)
        if is_last and (self._lets_go or not self._success.is_done_from(last, hold.arrival)):
            last = hold.arrival
        way = skills.corners(first, last, work.body, SNUG, pushed=work.sign == Sign.MOVES)
        way += self._retreat if last == hold.arrival else []
        speed = CAREFUL
        if work.pushes:
            rest = self._geometry.rest(work.body, work.stop, max(limit, work.stop))
            goal = self._choices.body(Topic.GOAL, work.start, goals(self._success, work.body, work.start, rest, body))
            if coasts(self._geometry, work.body, work.stop, rest):
                speed = skills.top_speed(way)
        visiting = VisitAnalysis(self._success, hold, work, first, last, is_last)
        symmetries, keypoints = visiting.symmetries(of_reference=not goal), visiting.keypoint_options()
        leaves_it = last == hold.arrival and self._lets_go
        if leaves_it and work.sign != Sign.MOVES and work.body in hold.load.obstacles:
            keypoints = self._placing(work.body).keypoint_options(way[:1], symmetries) | keypoints
        name = f"{'place' if leaves_it else 'work with'} {body} at {work.body}"
        skills.add(
            f"push {work.body} with {body}" if work.pushes else name,
            work.start,
            way,
            work.body,
            always_via=True,
            goal=goal,
            actor=body,
            keypoints=self._choices.among(Topic.KEYPOINTS, work.start, keypoints),
            **self._skills.freedom(work.start, symmetries, None if goal else visiting.slack()),
            **skills.pace(work.start, way, speed, presses=visiting.touches and work.sign != Sign.MOVES),
        )

    def _add_placing(self, place: str, is_return: bool) -> None:
        hold, arrival, placing = self._hold, self._hold.arrival, self._placing(place)
        way = self._straight_way_in(place, placing)
        # What goes back goes just as it was, which is sure to be free and in reach.
        is_exact = is_return or is_built_on(self._success, self._body, self._rest)
        symmetries = () if is_exact else placing.symmetries(np.linspace(way[0], arrival, 5).astype(int).tolist())
        keypoints = placing.keypoint_options(way, symmetries)
        if lead := self._choices.among(Topic.CUT, arrival, {"straight": 0.0} | _LEADS):
            first = hold.clear_step(arrival - 1, self._skills.earliest(arrival - 1), place, lead, level=False)
            way = self._skills.corners(first, arrival, place, SNUG)
        way += self._retreat
        name = f"place {self._body} at {place}" if self._lets_go else f"bring {self._body} to {place}"
        self._skills.add(
            f"put {self._body} {'back' if is_return else 'down'}" if place == self._body else name,
            arrival,
            way,
            place,
            actor=self._body,
            keypoints=self._choices.among(Topic.KEYPOINTS, arrival, keypoints),
            hangs=placing.hangs or None,
            **self._skills.freedom(arrival, symmetries, None if is_exact else placing.slack()),
            **(self._skills.pace(arrival, way) if placing.stands else self._skills.pace(arrival, way, CAREFUL)),
        )

    def _placing(self, place: str) -> PlacingAnalysis:
        hold = self._hold
        return PlacingAnalysis(self._success, hold.load_at(hold.arrival), self._body, place, hold.arrival, self._rest)

    def _straight_way_in(self, place: str, placing: PlacingAnalysis) -> list[int]:
        arrival, centre = self._hold.arrival, placing.keypoints.mean(0)
        earliest = max(self._skills.earliest(arrival - 1), self._hold.grip)
        return approach_steps(self._geometry, self._hold.load_at(arrival), place, centre, earliest, arrival, arrival)
