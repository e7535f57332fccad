"""The task's own success test, run on a recording and on changes to it. That shows what the task cares about."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import torch

from cpgen_isaac.annotation.demo_geometry import DemoGeometry
from cpgen_isaac.annotation.interactions import Interaction, true_spans
from cpgen_isaac.annotation.recorded_state import ELSEWHERE, Assumptions, RecordedState
from cpgen_isaac.demo.skills import GRIPPER
from cpgen_isaac.errors import UserError
from cpgen_isaac.geometry import pose
from cpgen_isaac.task.margins import short_by
from cpgen_isaac.task.sampling import source_scene
from cpgen_isaac.task.scene import Instance, Scene

_SAMPLES = 200  # Steps spread over the demo's motion,
_LAST = 40  # besides this many at its end,
_TIMED_SAMPLES = 1000  # and this many spread over its time if success measures how long something lasts.
_FORCES = (4.0, 1.5, 8.0, 15.0, 30.0)  # N. A recording has none, so a test that asks for a force is shown each in turn.
_LETTING_GO = 1.5  # s after a body has arrived, by which the hand has left it.
_TWIST = 1.1  # rad: a turn that is no symmetry of anything.


class NoSuccess(UserError):
    """No step of a recording passes the task's success test."""


@dataclass(frozen=True)
class Event:
    """Something that success remembers, which goes on from step `start` to step `stop`."""

    start: int
    stop: int
    timed: bool  # Whether it matters for how long.
    movers: frozenset[str]  # The bodies, and the gripper, without whose motion it would not happen.
    places: frozenset[str]  # Those that have to be where they are.


class SuccessReplay:
    """`steps` (n,) are those that were judged, and `margins` (n,) the least of the conditions' margins at each.

    If the demo is `trusted` to end in success, the conditions that deny it are put down to what a recording lacks.
    """

    def __init__(self, geometry: DemoGeometry, interactions: Sequence[Interaction], trusted: bool = False) -> None:
        self._trusted = trusted
        self.geometry, count = geometry, len(geometry.demo)
        self.holds = [interaction for interaction in interactions if interaction.grip is not None]
        source = source_scene(geometry.task)
        objects = {
            name: Instance(model, geometry.recording.shape(name)) for name, model in geometry.task.objects.items()
        }
        self._assumed = Assumptions(Scene(objects, source.poses, source.arm, source.grip_force), self.holds)
        tracks = np.hstack([geometry.demo.T_world_tool[:, :3], *map(geometry.track, geometry.bodies)])
        motion = np.linalg.norm(np.diff(tracks, axis=0, prepend=tracks[:1]), axis=1).cumsum()
        spread = np.searchsorted(motion, np.linspace(0, motion[-1], _SAMPLES))
        self.steps = np.unique(
            [*spread, *(interaction.start for interaction in interactions), *range(count - _LAST, count)]
        ).clip(0, count - 1)
        self._replay()
        if any(each.is_floating_point() for each in self._state.memory.values()):
            self.steps = np.union1d(self.steps, np.linspace(0, count - 1, _TIMED_SAMPLES).astype(int))
            self._replay()
        for force in (*_FORCES, 0.0):
            if not (self.margins > 0).any():
                self._assumed = replace(self._assumed, force=force)
                self._replay()

    @property
    def is_opaque(self) -> bool:
        """Whether a recording cannot be judged by all of the test, as when that keeps a memory of its own making."""
        return self._trusted or bool(self._state.latches)

    @property
    def force(self) -> float | None:
        """The force (N) that success asks of a contact, if it is not that of any light touch."""
        return self._assumed.force if self._assumed.force in _FORCES[1:] else None

    @property
    def end(self) -> int:
        """The last step at which the task is done."""
        return int(self.steps[self.margins > 0][-1])

    def sites(self, body: str) -> list[str]:
        """Those of its sites that the test reads."""
        return list(dict.fromkeys(self._state.sites_read[body]))

    def require_success(self) -> None:
        if (self.margins > 0).any():
            return
        known = {name: margin for name, margin in self._conditions.items() if name not in self._unknowable}
        # The nearest step meets the most conditions, and misses the others by least. Of equals, it is the last.
        met = sum(np.where(margin > 0, 1, np.tanh(margin)) for margin in known.values())
        row = len(self.steps) - 1 - int(np.argmax(np.flip(met)))
        unmet = (
            f'"{name}" is ' + ("false" if margin.dtype == bool else short_by(name, float(-margin[row])))
            for name, margin in known.items()
            if not margin[row] > 0
        )
        sizes = "" if self.geometry.demo.shapes else ". If its objects are not of the task's sizes, give --sizes"
        raise NoSuccess(
            f"it never succeeds at {self.geometry.task.name}. It comes nearest at step {self.steps[row]}, where "
            f"{' and '.join(unmet)}{sizes}"
        )

    def best_step(self, first: int, last: int) -> int:
        """The last step in a range at which success holds by the widest margin, or else the range's last."""
        margins = np.where((first <= self.steps) & (self.steps <= last), self.margins, 0)
        return int(self.steps[margins == margins.max()][-1]) if margins.max() > 0 else last

    def is_done_from(self, step: int, last: int) -> bool:
        """Whether success holds all through a range."""
        return bool((self.margins[(step <= self.steps) & (self.steps <= last)] > 0).all())

    def needs(self, first: int, last: int) -> bool:
        """Whether success remembers something that happens only during these steps."""
        others = self.steps[(self.steps < first) | (last < self.steps) | (self.steps == self.end)]
        return bool(self._state.memory) and not (self._least(self._judge(others)[0], len(others)) > 0).any()

    @cached_property
    def events(self) -> list[Event]:
        """Each when it first happens or, if it is timed, when it lasts longest."""
        events = []
        for name, happening in self._state.happenings.items():
            timed, spans = self._state.memory[name].is_floating_point(), true_spans(happening)
            if timed:
                spans.sort(key=lambda span: self.steps[span[0]] - self.steps[span[1] - 1])
            if spans and 0 < self.steps[spans[0][0]] <= self.end:
                rows = np.arange(*spans[0])
                start, stop = self.steps[rows[[0, -1]]].tolist()
                events.append(Event(start, stop, timed, *self._causes(name, rows[len(rows) // 2])))
        return sorted(events, key=lambda event: event.start)

    def allows(self, T_world_body: Mapping[str, np.ndarray], contacts: bool = True) -> np.ndarray:
        """Whether (n,) the task would be done at its end, were some bodies at these poses (n, 7).

        With `contacts`, they are taken to touch what they did touch.
        """
        count = len(next(iter(T_world_body.values())))
        return self._least(self._what_if(self.end, T_world_body, contacts)[0], count) > 0

    def allows_path(self, T_world: Mapping[str, np.ndarray]) -> bool:
        """Whether the task would be done at its end, had some bodies or the gripper taken these paths (N, 7)."""
        steps = self.steps[self.steps <= self.end]
        conditions, _ = self._judge(steps, {name: T[steps] for name, T in T_world.items()})
        return bool(self._least(conditions, len(steps))[-1] > 0)

    def survives(self, T_moved_world: np.ndarray, *bodies: str) -> bool:
        """Whether the task would be done at its end, were these bodies moved together."""
        moved = {body: pose.compose(T_moved_world, self.geometry.T_world_body[body][[self.end]]) for body in bodies}
        return bool(self.allows(moved, contacts=False)[0])

    def depends_on(self, body: str) -> bool:
        """Whether it matters where the body ends."""
        return any(body in bodies for bodies in self._places_by_condition)

    def is_taken_after(self, body: str, step: int) -> bool:
        return any(hold.body == body and step < hold.start < self.end for hold in self.holds)

    def ties(self, body: str, step: int) -> list[str]:
        """The bodies against which success measures this one, the nearest at `step` first.

        One that has yet to be put in its place is no guide, so those against which it is measured stand in for it.
        """
        at_the_end = [] if self.is_taken_after(body, step) else self._places_by_condition  # Or it is only parked.
        soon = step + _LETTING_GO * self.geometry.demo.rate
        groups = [*at_the_end, *(event.places for event in self.events if event.start <= soon and step <= event.stop)]

        def tied(bodies: set[str]) -> set[str]:
            return set().union(*(group for group in groups if group & bodies)) - {body, GRIPPER}

        to_come = {name for name in self.geometry.bodies if self.is_taken_after(name, step)}
        others = tied({body} | (tied({body}) & to_come)) - to_come
        return self.geometry.nearest_first(body, others, step)

    @cached_property
    def _places_by_condition(self) -> list[frozenset[str]]:
        """For each condition, the bodies that have to end where they do, and perhaps the gripper."""
        names = [*self.geometry.bodies, GRIPPER]
        conditions, _ = self._what_if(self.end, self._each_displaced(names, self.end), contacts=False)
        return [
            frozenset(np.compress(~(margin > 0), names).tolist())
            for name, margin in conditions.items()
            if name not in self._unknowable
        ]

    def _causes(self, event: str, row: int) -> tuple[frozenset[str], frozenset[str]]:
        """An event's movers and its places."""
        step, names = int(self.steps[row]), [*self.geometry.bodies, GRIPPER]
        unmoved = {name: self.geometry.path(name)[np.where(np.equal(names, name), 0, step)] for name in names}
        has_to_move, places = (
            frozenset(np.compress(~self._what_if(step, poses, contacts=False)[1].happenings[event], names).tolist())
            for poses in (unmoved, self._each_displaced(names, step))
        )
        return has_to_move | places, places

    def _each_displaced(self, names: Sequence[str], step: int) -> dict[str, np.ndarray]:
        """Poses (n, 7) for each of n bodies. In row i all are as at `step`, but for body i."""
        poses = {name: np.tile(self.geometry.path(name)[step], (len(names), 1)) for name in names}
        for row, T in enumerate(poses.values()):
            turned = pose.compose(pose.make(rotation=(0, 0, _TWIST)), T[row])
            T[row] = np.r_[T[row, :3] + ELSEWHERE[:3], turned[3:]]
        return poses

    def _replay(self) -> None:
        self._unknowable: set[str] = set()
        self._conditions, self._state = self._judge(self.steps)
        self._unknowable = self._what_cannot_be_judged()
        self.margins = self._least(self._conditions, len(self.steps))

    def _what_if(
        self, step: int, T_world: Mapping[str, np.ndarray], contacts: bool
    ) -> tuple[dict[str, np.ndarray], RecordedState]:
        row, count = int(np.searchsorted(self.steps, step)), len(next(iter(T_world.values())))
        known = {event: memory[row] for event, memory in self._state.memory.items()}
        return self._judge(np.full(count, step), T_world, contacts, known)

    def _judge(
        self,
        steps: np.ndarray,
        T_world: Mapping[str, np.ndarray] | None = None,
        contacts: bool = True,
        known: Mapping[str, torch.Tensor] | None = None,
        guess: int = 0,
    ) -> tuple[dict[str, np.ndarray], RecordedState]:
        state = RecordedState(self.geometry, replace(self._assumed, guess=guess), steps, known)
        for name, T in (T_world or {}).items():
            state.move(name, T, contacts)
        state.feel()
        return {name: margin.numpy() for name, margin in self.geometry.task.success(state).items()}, state

    def _least(self, conditions: Mapping[str, np.ndarray], count: int) -> np.ndarray:
        known = (margin for name, margin in conditions.items() if name not in self._unknowable)
        return np.min([np.ones(count), *known], axis=0)

    def _what_cannot_be_judged(self) -> set[str]:
        """Conditions on bodies that were not recorded, on a table that is not ours, or on a private memory."""
        never = {name for name, margin in self._conditions.items() if self.is_opaque and not margin[-1] > 0}
        if self.geometry.demo.in_base_frame and len(self.geometry.bodies) == len(self._assumed.scene.bodies):
            return never
        others, _ = self._judge(self.steps, guess=1)
        return never | {
            name for name, margin in self._conditions.items() if not np.allclose(others[name], margin, atol=1e-4)
        }
