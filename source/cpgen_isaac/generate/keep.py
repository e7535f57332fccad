"""The keep rule, and the cause of each failure in physics.

A demo is kept if success held for its last 10 steps, while released objects moved at under 5 mm/s; the arm stayed
within its joint position and speed limits; and in transit neither the robot nor its load touched anything else with
more than 1 N.
"""

from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor

from cpgen_isaac.dataset.layout import Phase
from cpgen_isaac.dataset.records import Failure
from cpgen_isaac.generate.failures import Cause
from cpgen_isaac.generate.plan import HOLD_STEPS, Plan
from cpgen_isaac.robot import panda
from cpgen_isaac.robot.device import tensor
from cpgen_isaac.sim.env import TaskEnv
from cpgen_isaac.task.state import State, all_hold
from cpgen_isaac.task.task import Margins

MAX_STRAY_FORCE = 1.0  # N
MAX_RESTING_SPEED = 0.005  # m/s
_SPIN_LEVER = 0.02  # m: a body's turning counts as the motion of a point this far from its origin.


class Referee:
    """Watches B environments, step by step."""

    def __init__(self, env: TaskEnv, success: Callable[[State], Margins]) -> None:
        self._env, self._success = env, success
        state = env.measure()
        self._names, self._T_base_body = state.names, state.T_base_body.clone()
        self._bits = 1 << torch.arange(len(state.names), device=env.device)
        self._limits = tensor(np.array([panda.LOWER, panda.UPPER, panda.MAX_SPEED]), env.device)
        self._streak = torch.zeros(env.num_envs, dtype=torch.int32, device=env.device)
        self._log: list[dict[str, Tensor]] = []
        self._conditions: dict[str, bool] = {}  # Whether each is a yes-or-no one.

    def watch(self, state: State, step: Plan | None = None) -> Tensor:
        """Note the step just taken. Returns (B,) whether success has now lasted long enough."""
        margins = self._success(state)
        self._conditions = {name: margin.dtype == torch.bool for name, margin in margins.items()}
        grasped = state.finger_touches.all(1)
        change = state.T_base_body - self._T_base_body
        turn = torch.minimum(
            change[..., 3:].norm(dim=-1), (change[..., 3:] + 2 * self._T_base_body[..., 3:]).norm(dim=-1)
        )
        speed = (change[..., :3].norm(dim=-1) + 2 * _SPIN_LEVER * turn) / panda.CONTROL_DT * ~grasped
        self._T_base_body = state.T_base_body.clone()
        self._streak = (self._streak + 1) * (all_hold(margins) & (speed < MAX_RESTING_SPEED).all(1))

        robot = self._env.scene["robot"].data
        q, rate = robot.joint_pos.torch[:, :7], robot.joint_vel.torch[:, :7].abs()
        low, high, fastest = self._limits
        entry = {
            "margins": torch.stack([margin.float() for margin in margins.values()], 1),
            "speed": speed,
            "grasped": grasped,
            "excess": torch.cat([torch.maximum(low - q, q - high), rate - fastest], 1),
        }
        self._log.append(entry | ({} if step is None else {"stray": self._stray_forces(step.load)}))
        return self._streak >= HOLD_STEPS

    def _stray_forces(self, load: Tensor) -> Tensor:
        """The greatest force (B, 3) in this step on the arm, on a finger and on the load, but for those among them."""
        carried = (load[:, None] & self._bits).bool()[:, None]
        arm, fingers, bodies, on_fingers, on_bodies = self._env.contact_history()
        fingers = fingers - (on_fingers * carried[:, :, None, :, None]).sum(3)
        bodies = (bodies - (on_bodies * carried[:, :, None, :, None]).sum(3) + on_fingers.sum(2)) * carried[..., None]
        return torch.stack([forces.norm(dim=-1).amax((1, 2)) for forces in (arm, fingers, bodies)], 1)

    def judge(self, lengths: list[int], plans: Plan | None = None) -> list[tuple[Failure | None, bool]]:
        """For each episode, why it is not kept, and whether success held on its last step. `plans` is (N, B, ...)."""
        log = {key: torch.stack([entry[key] for entry in self._log]).cpu().numpy() for key in self._log[0]}
        if plans is not None:
            log |= {key: getattr(plans, key).cpu().numpy() for key in ("skill", "phase", "held", "command")}
        episodes = ({key: values[:length, env] for key, values in log.items()} for env, length in enumerate(lengths))
        return [(self._failure(episode), bool((episode["margins"][-1] > 0).all())) for episode in episodes]

    def _failure(self, log: dict[str, np.ndarray]) -> Failure | None:
        """The earliest thing that went wrong."""
        outcome = self._outcome(log)
        if "skill" not in log:
            return outcome
        faults = []
        for step in np.flatnonzero((log["stray"].max(1) > MAX_STRAY_FORCE) & (log["phase"] == Phase.TRANSIT))[:1]:
            force, who = (
                log["stray"][step].max(),
                ("the arm or hand", "a finger", "the load")[log["stray"][step].argmax()],
            )
            faults.append(
                (step, Cause.STRAY_CONTACT.at(log["skill"][step], f"{who} touched something with {force:.1f} N", force))
            )
        for step, column in np.argwhere(log["excess"] > 0)[:1]:
            excess, unit = log["excess"][step, column], "rad/s" if column >= 7 else "rad"
            faults.append(
                (
                    step,
                    Cause.JOINT_LIMIT.at(
                        log["skill"][step], f"joint {column % 7 + 1} is {excess:.3f} {unit} over", excess
                    ),
                )
            )
        if outcome:
            faults += self._lost_grasps(log)
        return min(faults, key=lambda fault: fault[0])[1] if faults else outcome

    def _outcome(self, log: dict[str, np.ndarray]) -> Failure | None:
        margins, speeds = log["margins"][-HOLD_STEPS:].min(0), log["speed"][-HOLD_STEPS:].max(0)
        for (name, yes_or_no), margin in zip(self._conditions.items(), margins, strict=True):
            if not margin > 0:
                return Cause.FINAL_CHECK.at(
                    -1, f"not {name}" if yes_or_no else f"{name}: short by {-margin:.4f}", -margin
                )
        if not speeds.max() < MAX_RESTING_SPEED:
            return Cause.NOT_AT_REST.at(
                -1, f"{self._names[speeds.argmax()]} moves at {1000 * speeds.max():.0f} mm/s", speeds.max()
            )
        return None

    def _lost_grasps(self, log: dict[str, np.ndarray]) -> list[tuple[int, Failure]]:
        """Holds that ended with the object out of the fingers."""
        held, faults = log["held"], []
        edges = np.flatnonzero(np.diff(held, prepend=-1, append=-1)).tolist()
        for start, stop in zip(edges, edges[1:], strict=False):
            grasped = log["grasped"][start:stop, held[start]]
            if held[start] >= 0 and not grasped[-3:].any():
                step = start + (np.flatnonzero(grasped)[-1] if grasped.any() else 0)
                seconds, name = grasped.sum() * panda.CONTROL_DT, self._names[held[start]]
                cause = Cause.SLIPPED if grasped.any() else Cause.GRASP_MISSED
                faults.append(
                    (step, cause.at(log["skill"][step], f"both fingers were on {name} for {seconds:.2f} s", seconds))
                )
        return faults
