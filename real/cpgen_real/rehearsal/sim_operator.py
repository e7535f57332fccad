"""The operator of a rehearsal, who sets the table from a task's scenes."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace

import numpy as np

from cpgen_isaac.dataset.layout import FIRST_OBJECT
from cpgen_isaac.task.sampling import sample_scene
from cpgen_isaac.task.scene import Scene
from cpgen_isaac.task.success import SuccessRule
from cpgen_isaac.task.task import Task
from cpgen_real.labels.things import Unclear
from cpgen_real.masks.clicks import Click, click_on
from cpgen_real.operators import Look
from cpgen_real.rehearsal.flaws import with_physics
from cpgen_real.rehearsal.simulation import Rehearsal

_LAYOUTS = 10  # That are tried, if the objects cannot be made out in a trial's own.


def point_at_objects(rehearsal: Rehearsal, colour: np.ndarray, objects: Sequence[str]) -> list[list[Click]]:
    """With `rehearsal` given, this is a `Pointer`."""
    return clicks_on(rehearsal.true_labels("front"), objects)


def clicks_on(labels: np.ndarray, objects: Sequence[str]) -> list[list[Click]]:
    """A click on each object in the true `labels` (H, W), as a person would give."""
    clicks = []
    for label, name in enumerate(objects, FIRST_OBJECT):
        if not (labels == label).any():
            raise Unclear(f"the front camera does not see the {name}")
        clicks.append([click_on(labels == label)])
    return clicks


class SimOperator:
    """An `Operator` that scores by the same rule as generation and evaluation."""

    def __init__(self, rehearsal: Rehearsal, task: Task, scenes: Sequence[Scene], tell: Callable[[str], None]) -> None:
        self._rehearsal, self._task, self._tell = rehearsal, task, tell
        self._scenes = [with_physics(scene, task, rehearsal.flaws) for scene in scenes]

    def tell(self, text: str) -> None:
        self._tell(text)

    def allow_start(self, number: int) -> np.ndarray:
        scene = self._scenes[number - 1]
        self._rehearsal.set(scene, scene.arm)
        return scene.arm

    def allow_trial(self, number: int, look: Look) -> None:
        try:
            warnings = look()
        except Unclear as error:
            warnings = self._show_elsewhere(self._scenes[number - 1], look, error)
        for warning in warnings:
            self.tell(f"Warning: {warning}.")
        self._rule = SuccessRule(self._task.success, self._rehearsal.world.measure())

    def finished(self) -> bool:
        return bool(self._rule.update(self._rehearsal.world.measure()))

    def score(self) -> bool:
        return bool(self._rule.succeeded)

    def _show_elsewhere(self, scene: Scene, look: Look, error: Unclear) -> list[str]:
        """As a person would, lay out all the objects until they can be learnt, and then set `scene` again."""
        for attempt in range(_LAYOUTS):
            self._rehearsal.set(sample_scene(replace(self._task, distractors=None), 0, attempt), scene.arm)
            with suppress(Unclear):
                look()
                break
        else:
            raise error
        self._rehearsal.set(scene, scene.arm)
        try:
            return look()
        except Unclear as again:  # The scene is part of the test, so it is not changed for an easier one.
            return [f"this trial runs without labels: {again}"]
