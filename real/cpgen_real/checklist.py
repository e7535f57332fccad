"""Every check in turn. One that fails skips only those that need it."""

from collections.abc import Callable, Mapping
from contextlib import ExitStack, closing
from functools import partial
from typing import NamedTuple

from cpgen_isaac.errors import UserError
from cpgen_isaac.policy.policy import Policy
from cpgen_isaac.robot.cell import Cell
from cpgen_real import checks
from cpgen_real.arm import Arm
from cpgen_real.camera.device import Stream, open_camera
from cpgen_real.camera.observer import NAMES
from cpgen_real.clock import Clock, WallClock
from cpgen_real.gripper import Gripper
from cpgen_real.pilot import Eyes, Pilot
from cpgen_real.rig import Rig


class Finding(NamedTuple):
    check: str
    result: str  # ok, FAILED or skipped.
    finding: str  # With the remedy, if it failed.


class Checklist:
    """`stack` closes the devices that it opens."""

    def __init__(self, stack: ExitStack, policy: Policy | None, masks: str, device: str) -> None:
        self._stack, self._policy, self._masks, self._device = stack, policy, masks, device
        self.findings: list[Finding] = []

    def run_on_hardware(self, cell: Cell, realtime: bool) -> None:
        if realtime:
            self._check("real-time kernel", checks.realtime_kernel)
        else:
            self._skip("real-time kernel", "the link is tested before each run instead, which holds the arm still")
        cameras = {}
        for name in NAMES:
            if camera := self._open(f"{name} camera", partial(self._camera, cell, name)):
                cameras[name] = camera
                self._check(f"{name} calibration", partial(checks.calibration_age, cell, name, camera))
        self.run(cell, WallClock(), cameras)

    def run(self, cell: Cell, clock: Clock, cameras: Mapping[str, Stream]) -> None:
        for name, camera in cameras.items():
            self._check(f"{name} camera", partial(checks.usb, camera))
            self._check(f"{name} frame rate", partial(checks.frame_rate, camera, clock))
        arm, gripper = self._open("robot", partial(Arm, cell)), None
        if arm:
            self._check("robot", partial(checks.connection, arm))
            self._check("tool frame", arm.check_tool)
            gripper = self._open("gripper", lambda: self._stack.enter_context(closing(Gripper(cell))))
        if gripper:
            self._check("gripper", gripper.check_homed)
        policy = self._policy
        if policy and not self._check("checkpoint", partial(checks.checkpoint, policy.card, cell)):
            policy = None
        if arm and gripper and len(cameras) == len(NAMES):
            self._check_pipeline(Rig(cell, clock, arm, gripper, cameras, moving=False), policy)
        else:
            self._skip("depth, masks and time", "they need the robot, the gripper and both cameras")

    def _check_pipeline(self, rig: Rig, policy: Policy | None) -> None:
        obs = policy.card.obs if policy else "depth_seg"
        eyes = self._open("views", partial(Eyes, rig, "depth_seg", self._masks, self._device))
        if not eyes:
            return
        eyes.prompt()
        self._check("depth", partial(checks.depth_match, rig, eyes))
        for name in NAMES if obs == "depth_seg" else ():
            self._check(f"{name} mask", partial(checks.mask_match, rig, eyes, name))
        if policy:
            pilot = Pilot(policy, eyes if obs == "depth_seg" else Eyes(rig, obs))
            self._check("pipeline time", partial(checks.pipeline_time, rig, pilot))
        else:
            self._skip("pipeline time", "it needs a --checkpoint that fits the cell")

    def _camera(self, cell: Cell, name: str) -> Stream:
        return self._stack.enter_context(open_camera(name, getattr(cell.realsense, name), depth=name == "front"))

    def _open[T](self, name: str, attempt: Callable[[], T]) -> T | None:
        """Only a failure is noted."""
        try:
            return attempt()
        except UserError as error:
            self.findings.append(Finding(name, "FAILED", str(error)))
            return None

    def _check(self, name: str, check: Callable[[], str]) -> bool:
        if found := self._open(name, check):
            self.findings.append(Finding(name, "ok", found))
        return bool(found)

    def _skip(self, name: str, reason: str) -> None:
        self.findings.append(Finding(name, "skipped", reason))
