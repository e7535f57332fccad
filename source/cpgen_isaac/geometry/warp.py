"""The smooth, invertible maps of space of which warps are made. None can fold, and each takes points (..., 3)."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from cpgen_isaac.schema import Vector

_CONVERGED, _MAX_ITERATIONS = 1e-12, 200


@dataclass(frozen=True)
class Taper:
    """Cross-sections grow about `centre` by the factors exp(`rates` · t), at a distance t along axis `along`."""

    along: int
    centre: Vector
    rates: Vector  # 1/m, and zero for the axis `along`.

    def __call__(self, points: np.ndarray, sign: int = 1) -> np.ndarray:
        offsets = points - self.centre
        return self.centre + offsets * np.exp(sign * offsets[..., self.along, None] * self.rates)

    def invert(self, points: np.ndarray) -> np.ndarray:
        return self(points, -1)


@dataclass(frozen=True)
class Bend:
    """Cross-sections slide sideways by `rates` · t², at a distance t from `centre` along axis `along`."""

    along: int
    centre: float
    rates: Vector  # 1/m, and zero for the axis `along`.

    def __call__(self, points: np.ndarray, sign: int = 1) -> np.ndarray:
        return points + sign * (points[..., self.along, None] - self.centre) ** 2 * self.rates

    def invert(self, points: np.ndarray) -> np.ndarray:
        return self(points, -1)


@dataclass(frozen=True)
class Stretch:
    """A band, `reach` to either side of `centre` on axis `along`, grows by up to `factor`. The rest only moves."""

    along: int
    centre: float
    reach: float
    factor: float

    def __call__(self, points: np.ndarray) -> np.ndarray:
        growth = (self.factor - 1) * self.reach * np.tanh((points[..., self.along, None] - self.centre) / self.reach)
        return points + growth * np.eye(3)[self.along]

    def invert(self, points: np.ndarray) -> np.ndarray:
        return _solve(self, points, rate=2 / (1 + self.factor))


@dataclass(frozen=True)
class Reframe:
    """A factor and a shift for each axis."""

    factors: Vector
    shift: Vector

    def __call__(self, points: np.ndarray) -> np.ndarray:
        return points * self.factors + self.shift

    def invert(self, points: np.ndarray) -> np.ndarray:
        return (points - self.shift) / self.factors


@dataclass(frozen=True, eq=False)
class Flow:
    """Points drift, in `steps` equal steps, along the velocity v(p) = Σ wᵢ / √(1 + |p - cᵢ|² / `reach`²).

    A step p + v(p) / `steps` is one-to-one wherever the gradient of v is smaller than `steps`.
    """

    centres: np.ndarray  # (C, 3)
    weights: np.ndarray  # (C, 3)
    reach: float
    steps: int

    def __call__(self, points: np.ndarray) -> np.ndarray:
        for _ in range(self.steps):
            points = self.step(points)
        return points

    def invert(self, points: np.ndarray) -> np.ndarray:
        for _ in range(self.steps):
            points = _solve(self.step, points)
        return points

    def step(self, points: np.ndarray) -> np.ndarray:
        return points + self.basis(points) @ self.weights / self.steps

    def jacobian(self, points: np.ndarray) -> np.ndarray:
        """Of the whole flow, (N, 3, 3) at `points` (N, 3)."""
        jacobian = np.eye(3)
        for _ in range(self.steps):
            jacobian, points = jacobian + self.gradient(points) @ jacobian / self.steps, self.step(points)
        return jacobian

    def gradient(self, points: np.ndarray) -> np.ndarray:
        """Of the velocity, (N, 3, 3) at `points` (N, 3)."""
        slopes = -(self.basis(points) ** 3) / self.reach**2
        moments = slopes @ (self.weights[:, :, None] * self.centres[:, None]).reshape(-1, 9)
        return (slopes @ self.weights)[:, :, None] * points[:, None] - moments.reshape(-1, 3, 3)

    def basis(self, points: np.ndarray) -> np.ndarray:
        """What (..., C) each weight counts for at `points`."""
        scaled = points / self.reach
        terms = np.concatenate([scaled, (scaled**2).sum(-1, keepdims=True), np.ones_like(scaled[..., :1])], -1)
        squares = (terms.reshape(-1, 5) @ self._terms).reshape(*points.shape[:-1], len(self.centres))
        return np.reciprocal(np.sqrt(squares, out=squares), out=squares)

    @cached_property
    def _terms(self) -> np.ndarray:
        """(5, C), so that one matrix product gives 1 + |p - c|² for every pair."""
        scaled = self.centres / self.reach
        return np.vstack([-2 * scaled.T, np.ones(len(scaled)), 1 + (scaled**2).sum(1)])


type Step = Taper | Bend | Stretch | Reframe
STEPS: dict[str, type[Step]] = {"taper": Taper, "bend": Bend, "stretch": Stretch, "reframe": Reframe}


def _solve(function: Callable[[np.ndarray], np.ndarray], goals: np.ndarray, rate: float = 1.0) -> np.ndarray:
    """The points that `function` takes to `goals`, if p - `rate` · function(p) is a contraction."""
    points = goals
    for _ in range(_MAX_ITERATIONS):
        miss = goals - function(points)
        points = points + rate * miss
        if np.abs(miss).max(initial=0) < _CONVERGED:
            break
    return points
