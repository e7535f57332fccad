"""The functions that Isaac Lab's managers call."""

from typing import Any

import torch

type TaskEnv = Any  # Importing the class would import USD along with the configuration.


def reset_scene(env: TaskEnv, env_ids: torch.Tensor | slice) -> None:
    env.place_scenes(env_ids)


def success(env: TaskEnv) -> torch.Tensor:
    return env.succeeded()


def time_out(env: TaskEnv) -> torch.Tensor:
    return env.episode_length_buf >= env.max_episode_length


def observation(env: TaskEnv, name: str) -> torch.Tensor:
    return env.observe()[name]
