"""Teleoperation in physics: carrying out a person's orders, and taking them back."""

from collections import deque
from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np
import torch

from cpgen_isaac.dataset.records import Attempt
from cpgen_isaac.demo.layouts import MAX_STEPS
from cpgen_isaac.demo.waypoints import LEVER
from cpgen_isaac.generate.keep import MAX_RESTING_SPEED
from cpgen_isaac.generate.plan import HOLD_STEPS
from cpgen_isaac.generate.recorder import Recorder
from cpgen_isaac.geometry import pose
from cpgen_isaac.robot.controller import CLOSED, OPEN
from cpgen_isaac.robot.device import tensor
from cpgen_isaac.robot.panda import CONTROL_DT, FINGER_TRAVEL
from cpgen_isaac.sim.env import TaskEnv
from cpgen_isaac.sim.snapshot import Snapshot
from cpgen_isaac.task.task import Task

STRIDE = np.array([0.2, 1.0]) * CONTROL_DT  # m and rad: the most that the command moves in a step.
_LEASH = np.array([0.015, 0.15])  # m and rad by which it may lead the tool, so that a blocked arm crushes nothing.
_LONGEST_WAIT = 60  # Steps, for things that never come to rest.


@dataclass(frozen=True)
class Order:
    """Orders of one `gesture`, such as a drag or a held key, are undone together."""

    T_base_tool: np.ndarray
    gripper: float
    gesture: str = ""


class Teleop:
    """Time passes only while something moves, so a person may think for as long as they like."""

    def __init__(self, env: TaskEnv, task: Task, earlier: Iterable[np.ndarray] = ()) -> None:
        """It carries on from the `earlier` actions (N, 8). Undo goes back through their grasps and releases."""
        self._env, self._task, self.scene = env, task, env.scenes[0]
        self._recorder, self._orders = Recorder(env), deque[Order]()
        self.command = Order(self._tool(), OPEN)
        self._history: list[tuple[Snapshot, Recorder, Order]] = []
        self._grip_steps = round((env.cell.gripper.delay + FINGER_TRAVEL / env.cell.gripper.speed) / CONTROL_DT)
        self._leash = _LEASH + (env.cell.tracking_offset, 0)
        self._gripping = self._still = self._waited = self._streak = 0
        self._poses = pose.IDENTITY  # Of the tool and the bodies, after the last step.
        self.conditions: dict[str, bool] = {}
        self.blocked = False  # Whether the last order was given up.
        self._start = self._checkpoint()
        for action in earlier:
            if action[7] != self.command.gripper or not self.steps:
                self._history.append(self._checkpoint())
            self.command = Order(action[:7].astype(float), float(action[7]))
            self._act()
        self.settle()

    @property
    def steps(self) -> int:
        return len(self._recorder)

    @property
    def goal(self) -> Order:
        return self._orders[-1] if self._orders else self.command

    @property
    def busy(self) -> bool:
        at_rest = self._still >= HOLD_STEPS or self._waited >= _LONGEST_WAIT
        return self.steps < MAX_STEPS and (bool(self._orders or self._gripping) or not at_rest)

    @property
    def succeeded(self) -> bool:
        return self._streak >= HOLD_STEPS

    @property
    def can_undo(self) -> bool:
        return bool(self._history)

    @property
    def state(self) -> dict[str, np.ndarray]:
        return {path: values.cpu().numpy() for path, values in self._env.read_state().items()}

    def move(self, T_base_tool: np.ndarray, gesture: str) -> None:
        """Orders are carried out in turn. A gesture's new goal replaces its old one."""
        low, high = self._env.cell.bounds
        position = T_base_tool[:3].clip((*low[:2], max(low[2], self._env.cell.table.position[2])), high)
        order = Order(np.array([*position, *T_base_tool[3:]]), self.goal.gripper, gesture)
        if self._orders and self._orders[-1].gesture == gesture:
            self._orders.pop()
        self._orders.append(order)

    def toggle_gripper(self) -> None:
        gripper = OPEN if self.goal.gripper == CLOSED else CLOSED
        self._orders.append(Order(self.goal.T_base_tool, gripper, f"grip {gripper}"))

    def undo(self) -> None:
        if self._history:
            self._restore(*self._history.pop())

    def start_again(self) -> None:
        """This too can be undone."""
        self._history.append(self._checkpoint())
        self._restore(*self._start)

    def step(self) -> None:
        """Advance by one control step, towards the oldest order."""
        if self._gripping:
            self._gripping -= 1
        elif self._orders:
            self._obey(self._orders[0])
        self._act()
        if not self.busy:
            self.command = replace(self.command, gesture="")

    def settle(self) -> None:
        while self.busy:
            self.step()

    def attempt(self) -> Attempt:
        return Attempt(0, self.scene, None, self.succeeded, self._recorder.episodes([self.steps], {})[0])

    def _obey(self, order: Order) -> None:
        command, tool = self.command, self._tool()
        if order.gesture != command.gesture:
            self._history.append(self._checkpoint())
            self._still = self._waited = 0
        if order.gripper != command.gripper:
            self._gripping = self._grip_steps
        strides = max(np.divide(pose.distance(command.T_base_tool, order.T_base_tool), STRIDE).max(), 1)
        T = pose.interpolate(command.T_base_tool, order.T_base_tool, np.array([1 / strides]))
        lead, lead_before = (
            np.divide(pose.distance(tool, each), self._leash).max() for each in (T, command.T_base_tool)
        )
        free = lead <= max(1, lead_before)
        self.command = replace(order, T_base_tool=T if free else command.T_base_tool)
        self.blocked = not free and (self._still >= HOLD_STEPS or self._waited >= _LONGEST_WAIT)
        if self.blocked:
            self._orders.clear()
        elif free:
            self._still = self._waited = 0
            if strides == 1:
                self._orders.popleft()

    def _act(self) -> None:
        action = tensor(np.array([[*self.command.T_base_tool, self.command.gripper]]), self._env.device)
        self._recorder.step(action, action)
        state, before = self._env.measure(), self._poses
        self._poses = torch.cat([state.T_base_tool, state.T_base_body[0]]).cpu().numpy().astype(float)
        distances, angles = pose.distance(before, self._poses)
        moved = (distances + LEVER * angles).max() > MAX_RESTING_SPEED * CONTROL_DT
        self._still, self._waited = 0 if moved else self._still + 1, self._waited + 1
        self.conditions = {name: bool(margin > 0) for name, margin in self._task.success(state).items()}
        self._streak = self._streak + 1 if all(self.conditions.values()) else 0

    def _tool(self) -> np.ndarray:
        return self._env.measure().T_base_tool[0].cpu().numpy().astype(float)

    def _checkpoint(self) -> tuple[Snapshot, Recorder, Order]:
        return Snapshot(self._env), self._recorder.fork(), replace(self.command, gesture="")

    def _restore(self, snapshot: Snapshot, recorder: Recorder, command: Order) -> None:
        snapshot.restore()
        self._recorder, self.command, self.blocked = recorder.fork(), command, False
        self._orders.clear()
        self._gripping = self._still = self._waited = self._streak = 0
        self._act()  # For fresh contact forces.
