"""Watching episodes in physics, for what the keep rule asks about."""

from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor

from cpgen_isaac.dataset.records import Failure
from cpgen_isaac.generate.keep import MAX_RESTING_SPEED, Episode
from cpgen_isaac.generate.plan import HOLD_STEPS, Plan
from cpgen_isaac.robot import panda
from cpgen_isaac.robot.device import tensor
from cpgen_isaac.sim.env import TaskEnv
from cpgen_isaac.task.state import State, all_hold
from cpgen_isaac.task.task import Margins

_SPIN_LEVER = 0.02  # m: a body's turning counts as the motion of a point this far from its origin.


class Referee:
    """Watches B environments, step by step."""

    def __init__(self, env: TaskEnv, success: Callable[[State], Margins]) -> None:
        self._env, self._success = env, success
        state = env.measure()
        self._T_base_body = state.T_base_body.clone()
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
            "joints": robot.joint_pos.torch.clone(),
            "T_base_body": self._T_base_body,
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
            log |= {key: getattr(plans, key).cpu().numpy() for key in ("skill", "phase", "held")}
        verdicts = []
        for env, length in enumerate(lengths):
            episode = Episode(
                {key: values[:length, env] for key, values in log.items()}, self._env.scenes[env], self._env.cell
            )
            verdicts.append((episode.failure(self._conditions), bool((episode.log["margins"][-1] > 0).all())))
        return verdicts
