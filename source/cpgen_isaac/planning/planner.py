"""What every motion planner offers."""

from dataclasses import dataclass
from typing import Protocol

from torch import Tensor

from cpgen_isaac.planning.world import Situations


@dataclass(frozen=True)
class Paths:
    waypoints: Tensor  # (R, W, 7): a joint polyline from start to goal, padded by repeating the goal.
    solved: Tensor  # (R,) bool. An unsolved row holds the straight move, which is not free.


class Planner(Protocol):
    def plan(self, situations: Situations, start: Tensor, goal: Tensor, seeds: Tensor) -> Paths:
        """Free paths from `start` to `goal`, each (R, 7). `seeds` (R,) is int32. No row affects another's result."""
