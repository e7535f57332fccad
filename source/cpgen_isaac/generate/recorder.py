"""Recording episodes as they run, and cutting them into a dataset's arrays."""

from collections.abc import Mapping, Sequence

import numpy as np
import torch

from cpgen_isaac.sim.env import TaskEnv


class Recorder:
    """Steps an environment, keeping every state on its device until the end."""

    def __init__(self, env: TaskEnv) -> None:
        self._env = env
        self._states = [env.read_state()]
        self._actions: list[torch.Tensor] = []
        self._executed: list[torch.Tensor] = []

    def step(self, action: torch.Tensor, executed: torch.Tensor) -> None:
        self._env.step(executed)
        self._states.append(self._env.read_state())
        self._actions.append(action)
        self._executed.append(executed)

    def episodes(self, lengths: Sequence[int], labels: Mapping[str, torch.Tensor]) -> list[dict[str, np.ndarray]]:
        """Each environment's arrays, by their path in a demo. `labels` are further arrays (N, B) to store."""
        states = {path: torch.stack([state[path] for state in self._states]) for path in self._states[0]}
        tensors = {"actions": torch.stack(self._actions), "executed_actions": torch.stack(self._executed), **labels}
        tensors |= {f"obs/{name}": values[:-1] for name, values in self._env.low_dim(states).items()}
        tensors |= {f"initial_state/{path}": values[:1] for path, values in states.items()}
        tensors |= {f"states/{path}": values[1:] for path, values in states.items()}
        arrays = {path: values.transpose(0, 1).contiguous().cpu().numpy() for path, values in tensors.items()}
        episodes = [
            {path: values[env, :length] for path, values in arrays.items()} for env, length in enumerate(lengths)
        ]
        for episode in episodes:
            if np.array_equal(episode["actions"], episode["executed_actions"]):
                del episode["executed_actions"]
        return episodes
