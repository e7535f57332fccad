"""A checkpoint's JSON: what its policy sees, where it was trained, and on what."""

from collections.abc import Iterable
from typing import Any

from pydantic import ValidationInfo, field_validator

from cpgen_isaac.dataset.layout import IMAGES
from cpgen_isaac.errors import UserError
from cpgen_isaac.policy.config import TrainingConfig
from cpgen_isaac.robot.cell import Cell
from cpgen_isaac.robot.rates import CONTROL_DT
from cpgen_isaac.schema import Schema
from cpgen_isaac.task.sampling import sample_scene
from cpgen_isaac.task.scene import Scene
from cpgen_isaac.task.stored import without_path
from cpgen_isaac.task.task import Task

FORMAT = 2  # It adds the policy on points to format 1, whose files open as they are.
_FIRST_UNSEEN = 2**40  # An attempt number that no run reaches.


class DatasetInfo(Schema):
    """One dataset that a policy was trained on."""

    name: str
    task_name: str  # The same for both variants of a task.
    settings: dict[str, Any]  # As the dataset stores them.
    objects: tuple[tuple[str, int], ...]  # Each one's name and number of joints, in the order of `obs/object`.
    demos: int
    steps: int

    @field_validator("settings")
    @classmethod
    def _without_path(cls, settings: dict[str, Any], known: ValidationInfo) -> dict[str, Any]:
        return without_path(settings, known.data.get("task_name", ""))


class Card(Schema):
    cpgen_checkpoint: int = FORMAT
    obs: str  # A key of `IMAGES`.
    cell: Cell
    control_dt: float = CONTROL_DT
    recipe: TrainingConfig
    sources: tuple[DatasetInfo, ...]
    steps: int = 0  # Of training so far.
    minutes: float = 0.0

    @field_validator("cell", mode="before")
    @classmethod
    def _as_stored(cls, cell: Any) -> Any:
        return Cell.from_stored(cell) if isinstance(cell, dict) else cell

    @property
    def task(self) -> str:
        """The name of the first dataset's task."""
        return self.sources[0].settings["task"]

    @property
    def history(self) -> int:
        return self.recipe.design.history

    @property
    def horizon(self) -> int:
        return self.recipe.design.horizon

    @property
    def executed(self) -> int:
        return self.recipe.design.executed

    @property
    def image_history(self) -> int:
        """How many of the newest observations' images are looked at."""
        return self.history if self.recipe.design.network == "unet" else 1

    @property
    def sees_points(self) -> bool:
        return self.recipe.design.network == "points"

    @property
    def images(self) -> tuple[str, ...]:
        """Those that the policy reads."""
        if not self.sees_points:
            return IMAGES[self.obs]
        front = "front_fine" if self.cell.cameras.fine("front") else "front"
        return f"{front}_depth", f"{front}_labels", "wrist_labels"

    @property
    def inputs(self) -> tuple[str, ...]:
        """The observations that the policy reads."""
        joints = ("joint_pos",) if self.sees_points else ()
        return ("eef_pos", "eef_quat", "gripper_width", *joints, *(self.images or ["object"]))

    @property
    def bodies(self) -> int:
        """The number of objects and of their links."""
        return sum(1 + joints for _, joints in self.sources[0].objects)

    @property
    def object_size(self) -> int:
        """The length of `obs/object`: each object's pose, joints and three scales."""
        return sum(10 + joints for _, joints in self.sources[0].objects)

    def require_fit(self, task: Task) -> None:
        """Raise unless the policy was trained on this task's objects."""
        objects = tuple((name, len(model.links)) for name, model in task.objects.items())
        if objects not in (source.objects for source in self.sources):
            trained, given = (", ".join(name for name, _ in each) for each in (self.sources[0].objects, objects))
            difference = f"{trained}, and {task.variant_name} has {given}"
            raise UserError(f"the checkpoint was trained on {self.task}, whose objects are {difference}")

    @staticmethod
    def unseen_scenes(task: Task, seed: int, numbers: Iterable[int]) -> list[Scene]:
        """Scenes that no dataset holds, whatever its seed."""
        return [sample_scene(task, seed, _FIRST_UNSEEN + number) for number in numbers]
