"""What an evaluation runs, checked before any simulation starts."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from cpgen_isaac.dataset.records import Simulator
from cpgen_isaac.demo.constraint import Constraint
from cpgen_isaac.errors import UserError
from cpgen_isaac.generation.run.config import GenerationSettings
from cpgen_isaac.policy.camera_geometry import with_fine_front
from cpgen_isaac.policy.card import Card
from cpgen_isaac.progress import notify
from cpgen_isaac.robot.cell import Cell
from cpgen_isaac.task.task import Task
from cpgen_isaac.workcell.changes import CellChanges

_NUM_ENVS = {"cpu": 50, "cuda": 512}  # Failing episodes keep their batch running, so a CPU gains from small ones.


@dataclass(frozen=True)
class EvaluationSettings:
    task: Task  # In the cell that it is run in.
    simulator: Simulator = Simulator()
    num_episodes: int = 150
    seed: int = 0
    num_envs: int | None = None
    video: Path | None = None
    camera_noise: bool = False
    constraints: Sequence[Constraint] = ()  # The skills by which failures are told apart: see `own_constraints`.
    output_file: Path | None = None  # Where the episodes are written, as a dataset. It is replaced if it exists.
    push: float | None = None  # m

    def __post_init__(self) -> None:
        if self.push:
            first_grasp(self.constraints)

    def batches(self) -> list[list[int]]:
        """The numbers of the episodes that run together. No batch's outcome depends on another's."""
        size = self.num_envs or _NUM_ENVS[self.simulator.device.partition(":")[0]]
        numbers = np.arange(self.num_episodes)
        return [batch.tolist() for batch in np.array_split(numbers, math.ceil(len(numbers) / size))]


def own_constraints(task: Task) -> list[Constraint]:
    """Those of the task's own source demo. A task whose demo or skills cannot be read has none."""
    if not (task.folder.is_absolute() and (task.folder / "source.hdf5").exists()):
        return []
    try:
        return GenerationSettings(task).sources[0]
    except UserError as error:
        notify(f"Failures will not be listed by skill: {error}")
        return []


def first_grasp(constraints: Sequence[Constraint]) -> tuple[int, str]:
    """The first skill that picks something up, and that object, which is the one that is pushed."""
    for index, constraint in enumerate(constraints):
        for segment in constraint.segments:
            if segment.holds and segment.grips:
                return index, segment.grips
    why = "no skill of this task picks anything up" if constraints else "this task has no skills to say which that is"
    raise UserError(f"--push moves the first object that is picked up, and {why}")


def in_cell(task: Task, card: Card | None, changes: CellChanges, plain_colour: bool = False) -> Task:
    """The task in the checkpoint's cell, or its own if there is no checkpoint, with these changes."""
    base = card.cell if card else task.cell
    base = base.with_appearance(None) if plain_colour else base
    cell, cell_file = changes.applied_to(base, task), changes.file
    if card:
        if card.sees_points and cell.arm != card.cell.arm:
            trained_on = card.cell.robot_model.arm.name
            raise UserError(f"the policy reads its arm's joint angles, so it runs only on {trained_on}")
        if task.name not in (source.task_name for source in card.sources) and not _shares_table(task, card.cell):
            raise UserError(f"the checkpoint was trained on {card.task}, and {task.variant_name} is in another cell")
        for name in ("front", "wrist") if card.obs != "state" else ():
            camera = card.cell.cameras.by_name[name]
            if (camera.width, camera.height) != (cell.cameras.by_name[name].width, cell.cameras.by_name[name].height):
                raise UserError(f"{cell_file}: the policy's {name} images are {camera.width} x {camera.height}")
        trained, given = (with_fine_front(each).cameras.front for each in (card.cell, cell))
        if card.sees_points and trained.width != given.width:
            raise UserError(f"{cell_file}: the policy's fine front images are {trained.width} x {trained.height}")
    return replace(task, cell=cell)


def _shares_table(task: Task, cell: Cell) -> bool:
    """Another arm's base may have been placed nearer to the table or further from it."""
    ignored = {"position": {0}} if cell.arm != task.cell.arm else {}
    return task.cell.table.model_dump(exclude=ignored) == cell.table.model_dump(exclude=ignored)


def choose_simulator(card: Card | None, device: str, physics: str | None, renderer: str | None) -> Simulator:
    """With the presets that were asked for, or else those of the checkpoint's training data."""
    trained = card.sources[0].settings if card else {"physics": Simulator.physics, "renderer": Simulator.renderer}
    return Simulator(device, physics or trained["physics"], renderer or trained["renderer"])
