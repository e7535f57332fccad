"""The Franka Hand. Its commands block, cannot be cancelled and hang if they overlap, so one worker sends them all."""

import math
import threading
from collections.abc import Callable

import franky

from cpgen_isaac.errors import UserError
from cpgen_isaac.robot.cell import Cell
from cpgen_isaac.robot.panda import FINGER_TRAVEL
from cpgen_real.arm import LINK_ERRORS, connecting
from cpgen_real.safety import Cause, Stop

FULL_WIDTH = 2 * FINGER_TRAVEL
MAX_SPEED = 0.1  # m/s, of the width.

_GRASP_BELOW, _RELEASE_ABOVE = 0.008, 0.016  # m, of the commanded width.
_SAME_WIDTH = 0.006


class GripperGoals:
    """Picks from a policy's noisy commands the few widths that are worth sending. A width of zero is a grasp."""

    def __init__(self) -> None:
        self._goal: float | None = None
        self._previous = math.inf

    def __call__(self, command: float) -> float | None:
        """The goal after `command`, which is from -1 to 1. A partial opening must be asked for twice in a row."""
        width = (min(command, 1.0) + 1) / 2 * FULL_WIDTH
        steady, self._previous = abs(width - self._previous) < _SAME_WIDTH, width
        if width < (_RELEASE_ABOVE if self._goal == 0 else _GRASP_BELOW):
            self._goal = 0.0
        elif width > FULL_WIDTH - _SAME_WIDTH:
            self._goal = FULL_WIDTH
        elif steady and (self._goal is None or abs(width - self._goal) > _SAME_WIDTH):
            self._goal = width
        return self._goal


class Gripper:
    """`width` is the newest measured one, in metres. `fault` is set if the hand fails."""

    def __init__(self, cell: Cell) -> None:
        with connecting(cell) as address:
            self._hand = franky.Gripper(address)
            state = self._hand.state
        self.width, self.max_width = state.width, state.max_width
        self.fault: Stop | None = None
        self._speed, self._force = min(2 * cell.gripper.speed, MAX_SPEED), cell.gripper.force
        self._goal: float | None = None
        self._sent: float | None = None
        self._busy = False
        self._open, self._woken = True, threading.Event()
        self._threads = [
            threading.Thread(target=self._repeat, args=[work], daemon=True) for work in (self._read, self._send)
        ]
        for thread in self._threads:
            thread.start()

    @property
    def idle(self) -> bool:
        return self._goal in (None, self._sent) and not self._busy

    def check_homed(self) -> str:
        if self.max_width < 0.8 * FULL_WIDTH:
            raise UserError(f"the gripper opens only {1000 * self.max_width:.0f} mm. Re-initialise it in Desk")
        return f"it opens {1000 * self.max_width:.0f} mm"

    def go(self, width: float | None) -> None:
        """Move to `width`, or grasp if it is zero, after the present command. None drops what has not been sent."""
        if width is None:  # The fingers may be moved by other means before the next goal.
            self._goal = self._sent = None
        elif width != self._goal:
            self._goal = width
            self._woken.set()

    def close(self) -> None:
        self._open = False
        self._woken.set()
        for thread in self._threads:
            thread.join(2.0)

    def _repeat(self, work: Callable[[], None]) -> None:
        try:
            while self._open:
                work()
        except LINK_ERRORS as error:
            self.fault = Stop(Cause.LOST_LINK, f"the gripper no longer answers ({error})")
        except franky.Exception as error:
            self.fault = Stop(Cause.GRIPPER, str(error))

    def _read(self) -> None:
        self.width = self._hand.width  # It waits for the hand's next report.

    def _send(self) -> None:
        self._woken.wait()
        self._woken.clear()
        goal = self._goal
        if goal is None or goal == self._sent or not self._open:
            return
        self._busy, self._sent = True, goal
        if goal == 0:  # Any width counts as a grasp, or the hand would let go.
            self._hand.grasp(0.0, self._speed, self._force, FULL_WIDTH, FULL_WIDTH)
        else:
            self._hand.move(min(goal, self.max_width), self._speed)
        self._busy = False
