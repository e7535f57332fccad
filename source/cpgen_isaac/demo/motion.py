"""From the recorded steps of one skill to its constraint."""

from dataclasses import replace
from itertools import pairwise

import numpy as np

from cpgen_isaac.demo import ends
from cpgen_isaac.demo.constraint import GRIPPER_KEYPOINTS, Constraint, GripperSegment
from cpgen_isaac.demo.pauses import DemoTiming, turning_points
from cpgen_isaac.demo.recording import MOVED, TABLE, Recording
from cpgen_isaac.demo.riders import dangles, find_riders, riding_after, stays_level
from cpgen_isaac.demo.skills import GRIPPER, Skill
from cpgen_isaac.demo.stroke import find_stroke
from cpgen_isaac.demo.touches import CRAMPED, Touches, find_touches, pressed_spans
from cpgen_isaac.demo.waypoints import LEVER, Track, coordinates
from cpgen_isaac.geometry import pose
from cpgen_isaac.geometry.distance_field import DistanceField
from cpgen_isaac.geometry.shape import Scale

_POSE_AS_TRAVEL = np.array([1, 1, 1, *[2 * LEVER] * 4])
_SECOND_THOUGHT = 0.02  # m. A load's loop that is larger is meant, as in stirring.
_LIGHT_TOUCH = 4.0  # N: far above what a sensor misses, and far below what moves a load in the fingers.
_IN_CONTACT = 0.002  # m. A transit cannot start or end this near to anything,
_STEP_OFF = 0.025  # so a skill that does is given a move of this length, clear of it.
_NUDGED = 0.002  # m. The empty hand pushes what moves this far. A load may just have settled on it.
# m. With a wall this near on both sides, a load is inside something, where a smoothed transit would rub.
_SIDEWAYS = 0.015 * np.array([(1, 0, 0), (-1, 0, 0), (0, 1, 0), (0, -1, 0)])
_CORNER = np.radians(45)
_FREE_END = 0.06  # m: the most that may be left out at either end of a skill.
_ALONG = np.cos(np.radians(20))  # Two directions are the same if the cosine between them is more.


class SkillMotion:
    """The recorded steps of one skill, in the frame of its reference.

    The fingers start closed on `grips`, and the skill before this one ended at the step `previous`.
    """

    def __init__(
        self,
        recording: Recording,
        skill: Skill,
        grips: str | None,
        previous: int,
        is_last: bool = False,
        trim: bool = True,
    ) -> None:
        self._recording, self._skill, self._grips, self._is_last = recording, skill, grips, is_last
        self._previous, self._trim = previous, trim and skill.timing != "demo"
        self._steps = steps = skill.followed
        self._closed, self._commands = recording.demo.closed[steps], recording.demo.gripper[steps]
        if skill.via is not None and self._closed[0] != recording.demo.closed[steps[0] + 1]:
            steps[0] = steps[1]  # It has no recorded approach, so the lead-in goes straight to the first `via`.
        self._events = (np.flatnonzero(np.diff(self._closed)) + 1).tolist()
        self._links = recording.moving_links(steps)
        travels = np.array([recording.travel(link, steps) for link in self._links]).reshape(-1, len(steps)).T

        # From the gripper's first event on, the reference is taken as still, or a lift would vanish in its frame.
        event = self._events[0] if self._events else len(steps) - 1
        self._pushes = self._is_pushed()
        still_from = recording.settled if skill.puts_back else steps[0 if self._pushes else event]
        self._T_world_reference = recording.poses(
            skill.reference, np.maximum(steps, still_from * skill.puts_back), still_from
        )
        T_reference_world = pose.inverse(self._T_world_reference)
        if self._pushes:  # Its motion is simplified along with the links'.
            pushed = pose.compose(T_reference_world, recording.poses(skill.reference, steps))
            pushed[:, 3:] *= np.where(pushed[:, 6:] < 0, -1, 1)
            travels = np.hstack([travels, pushed * _POSE_AS_TRAVEL])
        self._T_reference_tool = T_reference_actor = pose.compose(T_reference_world, recording.demo.T_world_tool[steps])
        self._T_reference_rest = self._T_reference_tool[-1]
        self._keypoints, self._actor_shape = (
            GRIPPER_KEYPOINTS,
            Scale() if skill.actor == GRIPPER else recording.shape(skill.actor),
        )
        if skill.actor != GRIPPER:
            T = pose.compose(T_reference_world, recording.poses(skill.actor, steps))
            # Once it is released, the actor's keypoints go on with the hand.
            with_hand = pose.compose(
                self._T_reference_tool[event:], pose.relative(self._T_reference_tool[event], T[event])
            )
            T_reference_actor, self._T_reference_rest = np.vstack([T[:event], with_hand]), T[-1]
            low, high = recording.nominal[skill.actor].bounds
            self._keypoints = np.array([(x, y, low[2]) for x in (low[0], high[0]) for y in (low[1], high[1])])
        if skill.keypoints:
            self._keypoints = np.array(skill.keypoints)
        self._timing, spots = DemoTiming(recording, skill, is_last), coordinates(recording.demo.T_world_tool[steps])
        self._recorded = Track(T_reference_actor, travels, np.arange(len(steps)) + 0.0, self._timing.at(steps), spots)
        self._centre = self._actor_shape(self._keypoints).mean(0)
        self._bounds = recording.bounds(skill.reference)
        if skill.puts_back:  # Nothing stands there, so the whole path is a stand-off from where the keypoints end.
            self._bounds = np.tile(pose.apply(T_reference_actor[event], self._centre), (2, 1))

        loads = [grips, *[skill.reference] * bool(self._closed[self._events].any())]
        self._loads = [load for load in loads if load and recording.bodies[load].free]
        carriers = [*self._links, *[skill.reference] * self._pushes, *self._loads]
        self._riders, self._rider_ends = find_riders(recording, skill, carriers, grips)

    def constraint(self) -> Constraint:
        recording, skill = self._recording, self._skill
        segments, pieces = self._segments()
        path = Track.join(pieces)
        touches = [self._touches(piece, segment) for piece, segment in zip(pieces, segments, strict=True)]
        pushed = path.travels[:, -7:] / _POSE_AS_TRAVEL if self._pushes else None
        T_base_spot = pose.compose(recording.T_base_world, self._T_world_reference[0])
        constraint = Constraint(
            skill=skill,
            keypoints=self._keypoints,
            T_reference_actor=np.vstack([path.T, self._T_reference_rest]),
            segments=segments,
            link_positions={
                link: recording.nominal_positions(link, travel)
                for link, travel in zip(self._links, path.travels.T, strict=False)
            },
            riders=self._riders,
            bounds=self._bounds,
            reference_shape=recording.shape(skill.reference),
            actor_shape=self._actor_shape,
            T_reference_pushed=None if pushed is None else pose.interpolate(pushed, pushed, 0),  # Of unit length again.
            up=pose.rotate(pose.inverse(self._T_world_reference[0]), ends.UP),
            T_base_spot=T_base_spot if skill.puts_back and skill.goal == TABLE else None,
            rider_ends=self._rider_ends,
            presses=self._presses(path, segments, touches),
            grazed=[] if self._loads else touches[0].within(_IN_CONTACT),
            turning_points=[
                segment.start + waypoint
                for segment, piece in zip(segments, pieces, strict=True)
                for waypoint in turning_points(piece.points)
            ],
            backs_out=self._backs_out(pieces[-1], segments),
            arrives_level=segments[0].holds and stays_level(recording, self._loads[0], self._previous, skill.steps[0]),
            swings=any(
                dangles(recording, rider, load, skill.steps[0])
                for rider, load in self._riders.items()
                if load == self._grips
            ),
            pad_retreat=recording.pad_retreat(*skill.steps),
        )
        if skill.goal and not skill.puts_back:
            solid, T_actor_solid = self._solid(segments[0], 0)
            stroke = find_stroke(recording, constraint, pose.apply(T_actor_solid, solid.points))
            constraint = replace(constraint, stroke=stroke)
            if stroke.moves == "struck":  # At such a speed, smoothing would cut the corners by centimetres.
                corners = turning_points(coordinates(path.T), _CORNER)
                constraint = replace(constraint, turning_points=corners)
        constraint = self._timing.applied(constraint, path, self._steps[self._events])
        return replace(constraint, core=_core(constraint, path, touches))

    def _backs_out(self, retreat: Track, segments: list[GripperSegment]) -> bool:
        if len(segments) != 2 or not segments[0].holds or len(retreat) < 2:
            return False
        release = self._events[0]
        back = pose.rotate(self._T_reference_tool[release], -ends.UP)
        way = retreat.T[-1, :3] - retreat.T[0, :3]
        from_the_side = pose.rotate(self._T_world_reference[release], back) @ ends.UP < _ALONG
        return bool(from_the_side and way @ back > _ALONG * np.linalg.norm(way))

    def _is_pushed(self) -> bool:
        """Whether the reference is a loose object that is moved from outside the fingers."""
        recording, skill = self._recording, self._skill
        if not recording.bodies[skill.reference].free or skill.reference == self._grips:
            return False
        if self._events and (not skill.goal or self._closed[self._events].any()):
            return False
        track = coordinates(recording.poses(skill.reference, self._steps))
        return bool(np.linalg.norm(track - track[0], axis=1).max() > (MOVED if self._grips else _NUDGED))

    def _segments(self) -> tuple[list[GripperSegment], list[Track]]:
        segments: list[GripperSegment] = []
        pieces, grips = [], self._grips
        for first, last in pairwise([0, *self._events, len(self._steps) - 1]):
            if segments:
                grips = self._skill.reference if self._closed[first] else None
            holds = bool(grips and self._recording.bodies[grips].free)
            start = segments[-1].stop if segments else 0
            command = float(self._commands[first if segments else max(last - 1, 0)])
            segment = GripperSegment(start, start, bool(self._closed[first]), command, grips, holds)
            pieces.append(self._waypoints(first, last, segment))
            segments.append(replace(segment, stop=start + len(pieces[-1])))
        return segments, pieces

    def _waypoints(self, first: int, last: int, segment: GripperSegment) -> Track:
        """Along one segment, which runs from the step `first` to `last`."""
        path, holds = self._recorded[first : last + 1], segment.holds
        T_world = self._T_world_reference
        away = pose.rotate(pose.inverse(T_world), ends.UP) if holds else pose.rotate(self._T_reference_tool, -ends.UP)
        before = after = np.zeros((0, 7))
        if first == 0:
            start = self._approach_start(path, segment) if self._trim else 0
            path = path[start:]
            before = self._step_off(path, segment)
            if not len(before):
                before = ends.lead_in(path.T, self._centre, self._bounds, away[start], along_path=holds)
        elif first == self._events[-1] and (holds or not segment.closed):
            if self._trim and not (holds and (self._is_last or self._skill.goal)):
                path = path[: self._departure_stop(path, segment)]
            after = ends.lead_out(path.T, away[first], ends.LIFT if holds else ends.RETREAT)
            if holds and len(after) and self._lift_is_blocked(path.extended(before, after), segment):
                after = after[:0]
        if not self._events and not self._is_last and not self._carries_off_reference():
            after = self._step_off(path[::-1], segment)
        cuts_loops = first == 0 and self._events and self._trim
        return path.extended(before, after).simplified(self._longest_loop(segment) if cuts_loops else 0)

    def _carries_off_reference(self) -> bool:
        """Whether the load scoops it up or hooks it, and so must not step off it."""
        recording, skill = self._recording, self._skill
        return bool(
            self._pushes and self._grips and skill.reference in riding_after(recording, self._grips, skill.steps[1] - 1)
        )

    def _longest_loop(self, segment: GripperSegment) -> float:
        """That is cut out of the way to where the gripper acts (m)."""
        if not segment.holds:
            return np.inf
        return _SECOND_THOUGHT if self._skill.via is None else 0

    def _approach_start(self, path: Track, segment: GripperSegment) -> int:
        """What comes before this is left to the planner, unless something moves or tips, or the load is hemmed in."""
        start = ends.approach_start(pose.apply(path.T, self._centre), self._bounds)
        moves = np.flatnonzero(np.linalg.norm(path.travels - path.travels[0], axis=1) > MOVED)
        up = pose.rotate(pose.inverse(pose.compose(self._T_world_reference[0], path.T[[0, start]])), ends.UP)
        tips = segment.holds and self._skill.via is not None and up[0] @ up[1] < _ALONG
        if tips or (len(moves) and moves[0] <= start):
            return 0
        least = CRAMPED if self._skill.puts_back else _IN_CONTACT  # No reference's box says how deep its holder is.
        while start and segment.holds and self._is_hemmed_in(path[start : start + 1], segment, least):
            start -= 1
        return start

    def _departure_stop(self, path: Track, segment: GripperSegment) -> int:
        """What comes from here on is left to the planner. A load must be clear of everything by then."""
        stop = ends.departure_stop(self._T_reference_tool[path.places.astype(int), :3])
        while stop < len(path) and segment.holds and self._is_hemmed_in(path[stop - 1 : stop], segment, CRAMPED):
            stop += 1
        return stop

    def _is_hemmed_in(self, at: Track, segment: GripperSegment, least: float) -> bool:
        """Whether the load, at one pose, is within `least` of something or has walls on two opposite sides."""
        probes = at[np.zeros(len(_SIDEWAYS) + 1, int)]
        probes.T[1:, :3] += pose.rotate(pose.inverse(self._T_world_reference[int(at.places[0])]), _SIDEWAYS)
        gaps = self._touches(probes, segment).gaps
        return bool(gaps[0] < least or (gaps[1:] < _IN_CONTACT).reshape(-1, 2).all(1).any())

    def _lift_is_blocked(self, lifted: Track, segment: GripperSegment) -> bool:
        """Whether a load that the demo has already drawn clear, as from a shelf, would be lifted into something."""
        drawn, raised = self._touches(lifted[-2:], segment).gaps
        return bool(raised < _IN_CONTACT < drawn)

    def _step_off(self, path: Track, segment: GripperSegment) -> np.ndarray:
        """No pose, or one (1, 7) to put before a path that starts on a surface. Fingers that will grasp need none."""
        if self._events and not segment.holds:
            return path.T[:0]
        touches = self._touches(path[:1], segment)
        away = pose.rotate(pose.inverse(self._T_world_reference[int(path.places[0])]), touches.normals[0])
        if touches.gaps[0] > _IN_CONTACT or np.linalg.norm(away) < 0.5:  # With no one way out, the path shows it.
            return path.T[:0]
        return pose.compose(pose.make(_STEP_OFF * away / np.linalg.norm(away)), path.T[:1])

    def _solid(self, segment: GripperSegment, place: int) -> tuple[DistanceField, np.ndarray]:
        """What works on things in a segment, the load or else the fingers, and its pose in the actor's frame."""
        recording, step = self._recording, self._steps[place : place + 1]
        T_world_actor = pose.compose(self._T_world_reference[place], self._recorded.T[place])
        if segment.holds and segment.grips:
            return recording.field(segment.grips), pose.relative(T_world_actor, recording.poses(segment.grips, step)[0])
        return recording.fingers(segment.command), pose.relative(T_world_actor, recording.demo.T_world_tool[step[0]])

    def _touches(self, path: Track, segment: GripperSegment) -> Touches:
        """Fingers that grasp or let go in the skill are meant to touch only what they grip, so they are left out."""
        if (self._events or segment.grips) and not segment.holds:
            return Touches.of_nothing(len(path))
        places = path.places.round().astype(int)
        solid, T_actor_solid = self._solid(segment, places[0])
        T_world_solid = pose.compose(self._T_world_reference[places], path.T, T_actor_solid)
        on_board = [segment.grips, *(rider for rider, carrier in self._riders.items() if carrier == segment.grips)]
        others = [name for name in self._recording.recorded if name not in on_board]
        return find_touches(self._recording, solid, T_world_solid, self._steps[places], others)

    def _presses(self, path: Track, segments: list[GripperSegment], touches: list[Touches]) -> np.ndarray | None:
        force, presses = self._skill.press, np.zeros((len(path), 3))
        if force == 0:
            return None
        still = [name for name in (TABLE, *self._recording.recorded) if name not in (*self._links, *self._riders)]
        if self._pushes:  # Only from above, to slide it along.
            still = [self._skill.reference]
        for segment, touch in zip(segments, touches, strict=True):
            piece, T_world = path[segment.start : segment.stop], self._T_world_reference
            T_world_reference = T_world[piece.places.round().astype(int)]
            positions = pose.apply(pose.compose(T_world_reference, piece.T), self._centre)
            counts_last = bool(force) or segment is segments[-1]
            for span in pressed_spans(self._recording, touch, positions, still, counts_last):
                into = -pose.rotate(pose.inverse(T_world_reference[span]), touch.normals[span])
                presses[segment.start :][span] = (force or _LIGHT_TOUCH) * into / np.linalg.norm(into, axis=1)[:, None]
        return presses if presses.any() else None


def _core(constraint: Constraint, path: Track, touches: list[Touches]) -> tuple[int, int]:
    """The waypoints from just before the first at which anything happens, to just after the last."""
    busy = np.concatenate([touch.cramped for touch in touches]) | constraint.moves_body
    busy[[segment.start - offset for segment in constraint.segments[1:] for offset in (0, 1)]] = True
    if not busy.any():  # It works at a distance, as in pouring.
        return 0, len(path) - 1
    busy[[*constraint.waits, *constraint.turning_points]] = True
    first, last = np.flatnonzero(busy)[[0, -1]]
    places = np.linalg.norm(np.diff(path.points, axis=0, prepend=path.points[:1]), axis=1).cumsum()
    latest_first, earliest_last = np.searchsorted(places, [_FREE_END, places[-1] - _FREE_END])
    first = min(first - 1, latest_first, constraint.first_contact - 1)
    return int(max(first, 0)), int(min(max(last + 1, earliest_last), len(path) - 1))
