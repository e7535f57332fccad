"""The hardware of one cell, real or rehearsed, and the two moves that are made outside a trial."""

import math
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import Future
from contextlib import closing, contextmanager
from dataclasses import dataclass
from itertools import islice

import numpy as np

from cpgen_isaac.errors import UserError
from cpgen_isaac.geometry import pose
from cpgen_isaac.robot.cell import Cell
from cpgen_isaac.robot.panda import CONTROL_DT
from cpgen_isaac.task.draw import FINGER_AT_START
from cpgen_real.arm import Arm, tool_pose
from cpgen_real.camera.device import Stream
from cpgen_real.camera.frame import Frame
from cpgen_real.clock import Clock, paced, wait_for
from cpgen_real.gripper import FULL_WIDTH, Gripper
from cpgen_real.safety import Cause, Limiter, Stop
from cpgen_real.servo import Servo

LINK_TEST = 5.0  # s

_SLOW_SPEED, _SLOW_JOINTS = 0.15, 0.5  # m/s and rad/s, on average, on the way to the start.
_NEAR = 0.02  # m
_NEAR_JOINTS = 0.5  # rad. The controller places the tool, and only leans on the spare joint.
_GOOD_LINK = 0.99


@dataclass(frozen=True)
class Rig:
    """With `moving` off, nothing is ever sent to the arm or the gripper."""

    cell: Cell
    clock: Clock
    arm: Arm
    gripper: Gripper
    cameras: Mapping[str, Stream]
    moving: bool

    def servo(self) -> Servo:
        return Servo(self.arm, self.gripper, self.clock, self.moving)

    def frames(self) -> dict[str, Frame]:
        """The newest of each camera."""
        return {name: camera.latest() for name, camera in self.cameras.items()}

    def steps(self, count: int) -> Iterator[float]:
        """The times of `count` control periods, each given as it starts."""
        return islice(paced(self.clock, CONTROL_DT), count)


@contextmanager
def open_rig(
    cell: Cell, clock: Clock, cameras: Mapping[str, Stream], moving: bool = True, realtime: bool = True
) -> Iterator[Rig]:
    """Connect, and refuse a robot whose tool frame is not the cell's."""
    arm = Arm(cell, realtime and moving)
    arm.check_tool()
    with closing(Gripper(cell)) as gripper:
        gripper.check_homed()
        yield Rig(cell, clock, arm, gripper, cameras, moving)


def go_to_start(rig: Rig, joints: np.ndarray) -> Stop | None:
    """Open the gripper, move slowly to `joints` (7,) under every limit, and set the fingers as a demo starts."""
    if not rig.moving:
        return None
    rig.arm.recover()
    wait_for(rig.clock, lambda: rig.gripper.idle, timeout=3.0)
    start, width = rig.arm.read().joints, 2 * FINGER_AT_START
    if np.abs(joints - start).max() < 0.01 and abs(rig.gripper.width - width) < 0.002:
        return None
    try:
        path = _slow_path(rig.cell, start, joints)
        set_width(rig, FULL_WIDTH)
        if stop := _follow(rig, path):
            raise stop
        reached = rig.arm.read()
        if math.dist(reached.T_base_tool[:3], path[-1, :3]) > _NEAR or max(abs(reached.joints - joints)) > _NEAR_JOINTS:
            raise Stop(Cause.WORKSPACE, "the arm did not reach its start posture. Guide it nearer by hand")
        set_width(rig, width)
    except Stop as stop:
        return stop
    return None


def set_width(rig: Rig, width: float) -> None:
    rig.gripper.go(width)
    if not wait_for(rig.clock, lambda: rig.gripper.idle or bool(rig.gripper.fault), timeout=10.0) or rig.gripper.fault:
        raise rig.gripper.fault or Stop(Cause.GRIPPER, "the gripper did not finish a move")


def measure_link(rig: Rig, load: Callable[[], object] = lambda: None) -> str:
    """Hold the arm still under our control while `load` runs over and over. Raises `UserError` if commands are lost."""
    servo, shares = rig.servo(), []

    def hold() -> None:
        job: Future[object] | None = None
        for _ in rig.steps(round(LINK_TEST / CONTROL_DT)):
            servo.hold()
            shares.append(servo.readings[-1].arm.delivered)
            job = rig.clock.beside(load) if job is None or job.done() else job

    rig.arm.recover()
    stop = servo.run(hold)
    if stop and stop.cause == Cause.INTERRUPTED:
        raise stop.as_error()
    share = 0.0 if stop else float(np.mean(shares[4:]))  # The robot averages over the last 0.1 s.
    if share < _GOOD_LINK:
        problem = stop or f"{share:.1%} of commands reached the robot in time, and {_GOOD_LINK:.0%} is the least"
        raise UserError(
            f"the link test failed: {problem}. Cable the control box to a network card of its own, set the CPU "
            "governor to `performance` and close other programs, or use a real-time kernel"
        )
    return f"Link test: {share:.1%} of commands reached the robot in time over {LINK_TEST:g} s"


def _slow_path(cell: Cell, start: np.ndarray, end: np.ndarray) -> np.ndarray:
    """Tool poses (N, 7), one a period, along a straight line in joint space. It eases in and out, then rests."""

    def poses(fractions: np.ndarray) -> np.ndarray:
        return np.array([tool_pose(start + part * (end - start), cell.gripper.tool_offset) for part in fractions])

    coarse = poses(np.linspace(0, 1, 20))
    limiter, limits = Limiter(cell, coarse[0]), cell.robot
    if max(math.dist(limiter.inside(T[:3]), T[:3]) for T in coarse) > _NEAR:
        raise Stop(Cause.WORKSPACE, "the way to the start posture leaves the workspace. Guide the arm nearer by hand")
    length, turn = (each.sum() for each in pose.distance(coarse[:-1], coarse[1:]))
    seconds = max(
        length / min(_SLOW_SPEED, limits.max_speed / 2),
        turn / (limits.max_turn_rate / 2),
        np.abs(end - start).max() / _SLOW_JOINTS,
    )
    eased = (1 - np.cos(np.linspace(0, np.pi, math.ceil(seconds / CONTROL_DT) + 2))) / 2
    return poses(np.append(eased, np.ones(6)))


def _follow(rig: Rig, path: np.ndarray) -> Stop | None:
    servo = rig.servo()

    def drive() -> None:
        for _, T_base_tool in zip(rig.steps(len(path)), path, strict=True):
            servo.command(np.append(T_base_tool, 1.0))

    return servo.run(drive)
