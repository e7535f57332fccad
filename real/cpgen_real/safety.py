"""The limits on every command, and the causes for which the arm stops."""

import signal
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from enum import StrEnum

import numpy as np

from cpgen_isaac.errors import UserError
from cpgen_isaac.geometry import pose
from cpgen_isaac.robot.cell import Cell
from cpgen_isaac.robot.panda import CONTROL_DT

_ABOVE_TABLE = 0.005  # m, the lowest that the tool is sent.


class Cause(StrEnum):
    STALE_FRAME = "stale frame"
    LATE_ACTION = "late action"
    INVALID_ACTION = "invalid action"
    STEP = "step limit"
    WORKSPACE = "workspace"
    OBSTACLE = "obstacle"
    FORCE = "force limit"
    SPEED = "speed limit"
    REFLEX = "reflex"
    LOST_LINK = "lost link"
    GRIPPER = "gripper fault"
    INTERRUPTED = "interrupted"
    ERROR = "error"


class Stop(Exception):
    """A safety stop."""

    def __init__(self, cause: Cause, detail: str) -> None:
        super().__init__(f"{cause}: {detail}")
        self.cause = cause

    def as_error(self) -> BaseException:
        """What ends a command after this stop."""
        return KeyboardInterrupt() if self.cause == Cause.INTERRUPTED else UserError(f"the arm was stopped. {self}")


@contextmanager
def signals_as_stops(halt: Callable[[Stop], None]) -> Iterator[None]:
    """Within the block Ctrl-C is a stop like the others, so that it cannot land halfway through a command or a file."""
    names = {signal.SIGINT: "Ctrl-C", signal.SIGTERM: "SIGTERM", signal.SIGHUP: "the terminal closed"}

    def interrupt(number: int, _: object) -> None:
        halt(Stop(Cause.INTERRUPTED, names[signal.Signals(number)]))

    handlers = {number: signal.signal(number, interrupt) for number in names}
    try:
        yield
    finally:
        for number, handler in handlers.items():
            signal.signal(number, handler)


class Limiter:
    """Turns the poses that are asked for, one a control period, into those that the arm is sent."""

    def __init__(self, cell: Cell, T_base_tool: np.ndarray) -> None:
        self._limits, self._bounds, self._table = cell.robot, cell.bounds, cell.table.pose
        self._up = pose.rotate(self._table, np.array([0.0, 0.0, 1.0]))
        self._obstacles = [box.part.planes for box in cell.obstacles]
        self._asked = self.sent = T_base_tool

    def __call__(self, action: np.ndarray) -> np.ndarray:
        """The `T_base_tool` (7,) to send for `action` (8,). Raises `Stop` for one that is wrong, not merely bold."""
        require_valid(action)
        asked = np.concatenate([action[:3], action[3:7] / np.linalg.norm(action[3:7])])
        distance, angle = pose.distance(self._asked, asked)
        if distance > self._limits.max_step or angle > self._limits.max_turn_step:
            raise Stop(Cause.STEP, f"an action jumped {100 * distance:.1f} cm and {np.degrees(angle):.0f}°")
        sent = self._slowed(np.concatenate([self.inside(asked[:3]), asked[3:]]))
        for index, planes in enumerate(self._obstacles):
            if (planes[:, :3] @ sent[:3] + planes[:, 3]).max() < 0:
                raise Stop(Cause.OBSTACLE, f"an action led into the cell's obstacles[{index}]")
        self._asked, self.sent = asked, sent
        return sent

    def inside(self, position: np.ndarray) -> np.ndarray:
        """`position` (3,), brought into the workspace and above the table."""
        position = position.clip(*self._bounds)
        position[2] += max(0.0, _ABOVE_TABLE - (position - self._table[:3]) @ self._up) / self._up[2]
        return position

    def _slowed(self, goal: np.ndarray) -> np.ndarray:
        distance, angle = pose.distance(self.sent, goal)
        periods = max(distance / self._limits.max_speed, angle / self._limits.max_turn_rate) / CONTROL_DT
        if periods <= 1:
            return goal
        # `interpolate` blends quaternions linearly, so this is the weight that turns by the same share of the angle.
        part, rest = (np.sinc(share * angle / (2 * np.pi)) * share for share in (1 / periods, 1 - 1 / periods))
        position = self.sent[:3] + (goal[:3] - self.sent[:3]) / periods
        return np.concatenate([position, pose.interpolate(self.sent, goal, part / (part + rest))[3:]])


def require_valid(actions: np.ndarray) -> None:
    """Raise `Stop` unless `actions` (..., 8) are finite and hold rotations."""
    if not np.isfinite(actions).all():
        raise Stop(Cause.INVALID_ACTION, "an action holds NaN or infinity")
    if (np.abs(np.linalg.norm(actions[..., 3:7], axis=-1) - 1) > 0.5).any():
        raise Stop(Cause.INVALID_ACTION, "an action's quaternion is far from length 1")
