"""Stretches of expert motion, and what can be read from them about the gripper's work."""

from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np

from cpgen_isaac.dataset.layout import Phase
from cpgen_isaac.dataset.records import Attempt
from cpgen_isaac.geometry import pose
from cpgen_isaac.task.carrying import ROBOT_JOINTS
from cpgen_isaac.task.scene import Scene

_STILL_FINGERS, _STILL_ACTION = 0.0005, 0.0003  # m in one step.
_CLOSED = -0.99  # A gripper command below this grips. A higher one only sets an opening.
_CARRIED = 0.01  # m. An object that moves this far while the fingers are closed, and far less in the hand, is carried.
_APPROACH_STEPS = 8  # The end of a transit, which already leads to its skill's reference.
_IDLE_STEPS = 1  # The most that a label waits when nothing that could be seen is going to change.
# How often a step is sampled, by its phase. Precision is needed in skills, and a hold is the same step over and over.
_PHASE_WEIGHTS = {Phase.TRANSIT: 0.6, Phase.SKILL: 1.0, Phase.HOLD: 0.25}


@dataclass(frozen=True)
class Clip:
    """N states of one scene, and the expert's actions from the first of them on. There may be more actions."""

    scene: Scene
    states: dict[str, np.ndarray]  # By their paths in a dataset.
    actions: np.ndarray
    phase: np.ndarray | None = None  # (N,). Only a generated demo has it.

    @classmethod
    def of_demo(cls, demo: Attempt) -> "Clip":
        states = {
            path: values for path, values in demo.states_before_actions().items() if not path.endswith("_velocity")
        }
        return cls(demo.scene, states, demo.arrays["actions"], demo.arrays.get("phase"))

    def __len__(self) -> int:
        return len(self.states[ROBOT_JOINTS])

    @cached_property
    def widths(self) -> np.ndarray:
        return self.states[ROBOT_JOINTS][:, -2:].sum(1)

    @property
    def weights(self) -> np.ndarray:
        """(N,), with a mean of 1."""
        weights = np.ones(len(self)) if self.phase is None else np.array([_PHASE_WEIGHTS[p] for p in self.phase])
        return weights / weights.mean()

    @property
    def first_actions(self) -> np.ndarray:
        """Where (N,) each state's label starts among the actions: at its own, unless the expert is only waiting.

        A policy cannot count the steps of a wait. So a wait for nothing that it could see is skipped, or it would wait
        again each time that it looked. A wait for the fingers starts again at every step, until they are seen to move.
        """
        changes = np.abs(np.diff(self.actions, axis=0, prepend=self.actions[:1]))[: len(self)] > _STILL_ACTION
        acts, steps = changes.any(1), np.arange(len(self))
        events = np.append(np.flatnonzero(acts | self._fingers_move), len(self))
        following = events[np.searchsorted(events, steps)]
        ends_in_an_action = np.append(acts & ~self._fingers_move, False)[following]
        first = np.where(ends_in_an_action, np.maximum(steps, following - _IDLE_STEPS), steps)
        for commanded in np.flatnonzero(changes[:, 7]):
            first[commanded : events[np.searchsorted(events, commanded, "right")]] = commanded
        return first

    @property
    def approaching(self) -> np.ndarray:
        """Whether (N,) the tool is on a path that its skill's reference fixes, and the fingers have yet to act."""
        approaching = np.zeros(len(self), bool)
        for start, stop in _runs(self.phase == Phase.SKILL) if self.phase is not None else ():
            commanded = np.cumsum(self.actions[start:stop, 7] != self.actions[start, 7]) > 0
            acted = np.flatnonzero(commanded & self._fingers_move[start:stop])
            approaching[max(start - _APPROACH_STEPS, 0) : start + acted[0] if len(acted) else stop] = True
        return approaching

    @property
    def reaching(self) -> np.ndarray:
        """Whether (N,) the open hand is on its way to something, or is there and waits for its fingers to close."""
        empty = self.actions[: len(self), 7] >= _CLOSED
        for changed in np.flatnonzero(np.diff(empty)) + 1:  # A gripper may have a delay.
            empty[changed : changed + self._fingers_move[changed:].argmax()] = empty[changed - 1]
        return empty & (self.approaching | (self.phase == Phase.TRANSIT))

    def carried(self, T_base_tool: np.ndarray) -> dict[str, np.ndarray]:
        """By the path of each object's pose, whether (N,) the hand carries it, or the thing that it lies in."""
        carried = {path: np.zeros(len(self), bool) for path in self.states if _is_an_objects_pose(path)}
        for start, stop in _runs(self.actions[: len(self), 7] < _CLOSED):
            closing = start + int(self._fingers_move[start:stop].argmax())  # A gripper may have a delay.
            for path in carried:
                positions = self.states[path][start:stop, :3]
                travel = np.linalg.norm(positions - positions[0], axis=1)
                in_hand = pose.apply(pose.inverse(T_base_tool[start:stop]), positions)[travel > _CARRIED]
                if len(in_hand) and np.ptp(in_hand, axis=0).max() < travel.max() / 4:
                    carried[path][closing:stop] = True
        return carried

    @cached_property
    def _fingers_move(self) -> np.ndarray:
        """Whether (N,) they moved on the way to each state."""
        return np.abs(np.diff(self.widths, prepend=self.widths[0])) > _STILL_FINGERS


def _is_an_objects_pose(path: str) -> bool:
    return path.endswith("/root_pose") and not path.startswith("articulation/robot/")


def _runs(flags: np.ndarray) -> list[tuple[int, int]]:
    """The first row and one past the last of each run of true values."""
    return list(pairwise(np.flatnonzero(np.diff(flags, prepend=False, append=False)).tolist()))[::2]
