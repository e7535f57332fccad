"""The only code that moves the arm: it streams limited commands to a Cartesian impedance controller, and watches.

Commands come at 20 Hz. A tick at 100 Hz, on a thread of its own, ramps the controller's target to each as the simulated
arm does, and is the watchdog. After a stop, a `Servo` accepts nothing more.
"""

import math
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import NamedTuple

import franky
import numpy as np

from cpgen_isaac.geometry import pose
from cpgen_isaac.robot import panda
from cpgen_isaac.robot.panda import CONTROL_DT
from cpgen_real.arm import LINK_ERRORS, Arm, ArmState
from cpgen_real.clock import Clock, wait_for
from cpgen_real.gripper import Gripper, GripperGoals
from cpgen_real.safety import Cause, Limiter, Stop, signals_as_stops

TICK = 0.01

_SILENCE = 3 * CONTROL_DT  # Without a command, the target stands still after one period and the arm stops after this.
_LINK_SILENCE = 0.045  # s without a new state.
_LEAST_DELIVERED = 0.9
_OVERSPEED = 0.3  # m/s above the limit on commands.
_BRAKING = 0.15  # s for which the controller holds the arm before it lets go.
_MASS, _INERTIA = 3.0, 0.2  # The damping is critical for these, in kg and kg m².
_MOST_TORQUE = 10.0  # Nm, of the spring about each axis.
_UPRIGHT = np.array([0.0, 0.0, 20.0, 0.0, 5.0, 0.0, 0.0])  # Nm/rad towards zero: the simulation's posture rule.
# What a Panda and an FR3 can both reach.
_LOWER = np.maximum(panda.LOWER, (-2.7437, -1.7837, -2.9007, -3.0421, -2.8065, 0.5445, -3.0159))
_UPPER = np.minimum(panda.UPPER, (2.7437, 1.7837, 2.9007, -0.1518, 2.8065, 4.5169, 3.0159))


class Reading(NamedTuple):
    time: float  # On the servo's clock.
    arm: ArmState
    width: float


class _Ramp(NamedTuple):
    time: float
    start: np.ndarray
    end: np.ndarray
    twist: np.ndarray  # (2, 3): linear, then angular, along the base's axes.


class Servo:
    """With `moving` off, it limits and watches as ever, and sends nothing."""

    def __init__(self, arm: Arm, gripper: Gripper, clock: Clock, moving: bool = True) -> None:
        self._arm, self._gripper, self._clock, self._moving = arm, gripper, clock, moving
        self._limits = arm.cell.robot
        self._tracker: franky.CartesianImpedanceTracker | None = None
        self._finished = self._held = False
        self._goals = GripperGoals()
        self.readings: deque[Reading] = deque(maxlen=round(2 / TICK))
        self.stop: Stop | None = None

    def run(self, drive: Callable[[], None]) -> Stop | None:
        """Call `drive`, during which the arm follows `command`. However that ends, the arm is brought to rest."""
        with signals_as_stops(self.halt), ExitStack() as stack:
            try:
                self._start(stack)
                drive()
            except Stop as stop:
                self.halt(stop)
            finally:
                self._finished = True
                self._clock.sleep(_BRAKING)
        return self.stop

    def command(self, action: np.ndarray) -> np.ndarray:
        """Head for `action` (8,) over the next period, and return the pose (7,) that the limits left of it."""
        self.check()
        start, end = self._limiter.sent, self._limiter(action)
        self._ramp = _Ramp(self._clock.now(), start, end, _twist(start, end))
        if self._moving:
            self._gripper.go(self._goals(float(action[7])))
        return end

    def hold(self) -> None:
        """Tell the watchdog that standing still is what is wanted."""
        self.check()
        self._ramp = _Ramp(self._clock.now(), self._ramp.end, self._ramp.end, np.zeros((2, 3)))

    def check(self) -> None:
        if self.stop:
            raise self.stop

    def halt(self, stop: Stop) -> None:
        """Stop at the next tick. It may be called from any thread, and the first cause stands."""
        self.stop = self.stop or stop

    def reading_at(self, time: float) -> Reading:
        return min(self.readings.copy(), key=lambda reading: abs(reading.time - time))

    def _start(self, stack: ExitStack) -> None:
        with _named_faults():
            if self._moving:
                with self._arm.starting_control():
                    self._tracker = self._make_tracker()
                stack.callback(self._let_go)
                if not wait_for(self._clock, self._has_started, timeout=2.0):
                    raise Stop(Cause.LOST_LINK, "the robot did not start its controller")
            state = self._arm.read()
        self._started = self._heard = now = self._clock.now()
        self.readings.append(Reading(now, state, self._gripper.width))
        self._limiter = Limiter(self._arm.cell, state.T_base_tool)
        self._ramp = _Ramp(now, state.T_base_tool, state.T_base_tool, np.zeros((2, 3)))
        stack.enter_context(self._clock.every(TICK, self._tick))

    def _make_tracker(self) -> franky.CartesianImpedanceTracker:
        linear, angular = self._limits.stiffness, self._limits.turn_stiffness
        return franky.CartesianImpedanceTracker(
            self._arm.robot,
            translational_stiffness=linear,
            rotational_stiffness=angular,
            damping=np.repeat([2 * math.sqrt(linear * _MASS), 2 * math.sqrt(angular * _INERTIA)], 3),
            translational_error_clip=np.full(3, self._limits.max_force / linear),
            rotational_error_clip=np.full(3, _MOST_TORQUE / angular),
            posture_task=franky.PostureTask(np.zeros(7), _UPRIGHT, max_torque=5.0),
            lower_joint_limits=_LOWER,
            upper_joint_limits=_UPPER,
        )

    def _has_started(self) -> bool:
        return self._arm.in_control() and self._arm.read().mode == "Move"

    def _tick(self) -> None:
        try:
            if not (self.stop or self._finished):
                with _named_faults():
                    self._watch()
                self._steer()
        except Stop as stop:
            self.halt(stop)
        except Exception as error:
            self.halt(Stop(Cause.ERROR, repr(error)))
        if (self.stop or self._finished) and not self._held:
            self._held = True
            self._gripper.go(None)
            self._send(self.readings[-1].arm.T_base_tool, np.zeros((2, 3)))

    def _watch(self) -> None:
        if self._tracker and not self._arm.in_control():
            raise Stop(Cause.REFLEX, "the robot ended the motion")
        now, before, state = self._clock.now(), self.readings[-1].arm, self._arm.read()
        self.readings.append(Reading(now, state, self._gripper.width))
        if state.time > before.time:
            self._heard = now
            speed = math.dist(state.T_base_tool[:3], before.T_base_tool[:3]) / (state.time - before.time)
            if speed > self._limits.max_speed + _OVERSPEED:
                raise Stop(Cause.SPEED, f"the tool moved at {speed:.2f} m/s")
        if now - self._heard > _LINK_SILENCE:
            raise Stop(Cause.LOST_LINK, f"the robot was silent for {1000 * (now - self._heard):.0f} ms")
        if self._tracker and now > self._started + 0.2 and state.delivered < _LEAST_DELIVERED:
            raise Stop(Cause.LOST_LINK, f"only {state.delivered:.0%} of commands reached the robot in time")
        if (force := math.hypot(*state.force)) > self._limits.stop_force:
            raise Stop(Cause.FORCE, f"the tool met {force:.0f} N, and robot.stop_force is {self._limits.stop_force:g}")
        if now - self._ramp.time > _SILENCE:
            raise Stop(Cause.LATE_ACTION, f"no command came for {1000 * (now - self._ramp.time):.0f} ms")
        if self._gripper.fault:
            raise self._gripper.fault

    def _steer(self) -> None:
        """The spring is kept short enough for `max_force`, and the damper's push fades as the tool meets that force."""
        ramp, (now, state, _) = self._ramp, self.readings[-1]
        fraction = max(0.0, now + TICK / 2 - ramp.time) / CONTROL_DT
        target = pose.interpolate(ramp.start, ramp.end, min(fraction, 1.0))
        stretch = target[:3] - state.T_base_tool[:3]
        excess = math.hypot(*stretch) * self._limits.stiffness / self._limits.max_force
        target[:3] = state.T_base_tool[:3] + stretch / max(excess, 1.0)
        free = min(max(2 - 2 * math.hypot(*state.force) / self._limits.max_force, 0.0), 1.0)
        self._send(target, ramp.twist * free * (fraction < 1.2))

    def _send(self, T_base_tool: np.ndarray, twist: np.ndarray) -> None:
        if self._tracker:
            self._tracker.set_target(franky.Affine(T_base_tool[:3], T_base_tool[3:]), franky.Twist(*twist))

    def _let_go(self) -> None:
        """End the controller, after which the robot holds itself."""
        try:
            with _named_faults():
                if self._arm.in_control():
                    self._arm.robot.move(franky.TorqueStopMotion(ramp_duration=0.05), asynchronous=True)
                if not wait_for(self._clock, lambda: not self._arm.in_control(), timeout=2.5):
                    raise Stop(Cause.LOST_LINK, "the robot did not end its controller")
        except Stop as stop:
            self.halt(stop)


@contextmanager
def _named_faults() -> Iterator[None]:
    """Turn franky's exceptions into a `Stop`."""
    try:
        yield
    except LINK_ERRORS as error:
        raise Stop(Cause.LOST_LINK, str(error)) from error
    except franky.Exception as error:
        cause = Cause.LOST_LINK if "communication_constraints_violation" in str(error) else Cause.REFLEX
        raise Stop(cause, " ".join(str(error).split())) from error


def _twist(start: np.ndarray, end: np.ndarray) -> np.ndarray:
    """The velocity (2, 3) that goes from one pose to a nearby one in a control period."""
    turn = pose.compose(end, pose.inverse(start))[3:]
    return np.stack([end[:3] - start[:3], 2 * math.copysign(1, turn[3]) * turn[:3]]) / CONTROL_DT
