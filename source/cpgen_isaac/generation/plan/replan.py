"""Planning from any states, part-way through a task."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import torch
from torch import Tensor

from cpgen_isaac.dataset.failures import Cause
from cpgen_isaac.dataset.records import Failure
from cpgen_isaac.demo.constraint import Constraint, GripperSegment
from cpgen_isaac.generation.method import Budget, Method
from cpgen_isaac.generation.plan.episodes import Plan, plan_episodes
from cpgen_isaac.generation.plan.part_way import PartWayProblem, Start
from cpgen_isaac.generation.plan.rows import where
from cpgen_isaac.planning.planner import Planner
from cpgen_isaac.planning.world import World
from cpgen_isaac.robot.cell import Cell
from cpgen_isaac.robot.tensors import tensor
from cpgen_isaac.task.scene import Scene

# A preview is made for every few steps of an episode. Searching wider takes far longer, and seldom changes its start.
_PREVIEW = Budget(candidates=64)


@dataclass(frozen=True)
class Replanner:
    """Plans what is left of one source demo's skills."""

    constraints: Sequence[Constraint]
    cell: Cell
    method: Method
    planner: Callable[[World], Planner]
    horizon: int
    # A first plan lets the fingers nudge a rider aside, which nearly always works. After a miss, it may be to blame.
    avoids_riders: bool = False

    def __call__(
        self, scenes: Sequence[Scene], start: Start, seeds: Sequence[int], preview: int | None = None
    ) -> list[Plan | Failure]:
        """For each state, a plan or the reason that there is none. `scenes` give the shapes, and may repeat.

        A `preview` is as in `plan_episodes`, and looks only as far ahead as the next skill's choices need. It is
        for labels, so there is none where the right move depends on the past, as in a wait.
        """
        names, results = list(scenes[0].bodies), dict[int, Plan | Failure]()
        groups: dict[tuple[int, bool], list[int]] = defaultdict(list)
        possible = self.can_start(start, names).tolist()
        for row, (skill, held) in enumerate(zip(start.skill.tolist(), start.held.tolist(), strict=True)):
            segments = self.constraints[skill].segments
            if possible[row]:
                lifts = held >= 0 and len(segments) > 1 and names[held] == _load(segments[1])
                groups[skill, lifts].append(row)
            else:
                results[row] = Cause.SLIPPED.at(skill, f"{segments[0].grips} is not in the fingers", 0.0)
        for (skill, lifts), rows in groups.items():
            left = self.constraints[skill : self._looks_until(skill) if preview else None]
            problem = PartWayProblem([scenes[row] for row in rows], left, self.cell, self.method, start[rows], lifts)
            if self.avoids_riders:
                problem.avoid_riders()
            planner, own_seeds = self.planner(problem.world), [seeds[row] for row in rows]
            plans = plan_episodes(problem, planner, own_seeds, self.horizon, preview, _PREVIEW if preview else None)
            for row, result in zip(rows, plans, strict=True):
                results[row] = _numbered_from(skill, result)
            for index in where(problem.is_ambiguous()).tolist() if preview else ():
                results[rows[index]] = Cause.NO_PATH.at(skill, "the state does not show how far the skill has got", 0.0)
        return [results[row] for row in range(len(scenes))]

    def can_start(self, start: Start, bodies: Sequence[str]) -> Tensor:
        """Whether (R,) each state has a skill left to do, and holds whichever of the `bodies` that skill needs."""
        loads = [_load(constraint.segments[0]) for constraint in self.constraints]
        needed = tensor([bodies.index(load) if load else -1 for load in loads], start.held.device, torch.int64)
        load = needed[start.skill.clamp(max=len(loads) - 1)]
        return (start.skill < len(loads)) & ((load < 0) | (load == start.held))

    def _looks_until(self, skill: int) -> int:
        """One past the next skill, or past the last one that depends on this one's grasp."""
        stop = skill + 1
        while stop < len(self.constraints) and self.constraints[stop].segments[0].grips:
            stop += 1
        return max(stop, skill + 2)


def _load(segment: GripperSegment) -> str | None:
    return segment.grips if segment.holds else None


def _numbered_from(first: int, result: Plan | Failure) -> Plan | Failure:
    if isinstance(result, Plan):
        return replace(result, skill=result.skill + first)
    return replace(result, skill=result.skill + first) if result.skill >= 0 else result
