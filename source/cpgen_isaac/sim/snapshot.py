"""Going back to an earlier moment of an episode."""

import torch

from cpgen_isaac.sim.env import TaskEnv


class Snapshot:
    """The scene's state, with what the controller and the success test remember.

    Without the controller's targets, the fingers would drop what they hold. Contact forces are stale until a step.
    """

    def __init__(self, env: TaskEnv) -> None:
        self._env, self._controller = env, env.action_manager.get_term("tool")
        self._state, self._latches = env.read_state(), dict(env.measure().latches)
        self._targets = {name: each.clone() for name, each in vars(self._controller).items() if torch.is_tensor(each)}

    def restore(self) -> None:
        self._env.write_state(self._state)
        self._env.measure().latches = dict(self._latches)
        vars(self._controller).update({name: each.clone() for name, each in self._targets.items()})
