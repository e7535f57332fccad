"""Resuming what 0.2.0 wrote. Its files do not record their task's definition, so their scenes are compared instead."""

import json
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import numpy as np

from cpgen_isaac.dataset.reader import open_dataset
from cpgen_isaac.errors import UserError
from cpgen_isaac.generation.run.config import GenerationSettings, describe_sources
from cpgen_isaac.geometry.model import ObjectModel
from cpgen_isaac.progress import notify
from cpgen_isaac.task.fingerprint import fingerprint
from cpgen_isaac.task.sampling import sample_scene

_SCENES_COMPARED = 8  # A changed range moves every sample from it, so a few scenes show it.


def with_stored_defaults(settings: GenerationSettings, path: Path) -> GenerationSettings:
    """The settings to resume `path` with. A run that 0.2.0 began keeps the defaults that have changed since.

    They are the twins' gripper, the look of colour images, where the grasps of a MimicGen source land, the
    speed before an insertion, how a skill's path is read, and that nothing is retried. Any run keeps its own images.
    """
    with open_dataset(path) as dataset:
        stored, gripper = dataset.run.settings, dataset.run.cell.gripper
    settings = replace(settings, further_images="images" in stored)
    if "task_definition" in stored and "begun_by_0_2_0" not in stored:
        return settings
    return replace(settings, begun_by_0_2_0=gripper.model_dump(include={"speed", "delay", "force"}))


def require_same_proposal(settings: GenerationSettings, path: Path) -> None:
    """Raise if 0.2.0 began a file from a demo that has no skills file, and other skills are proposed for it now."""
    unannotated = [demo for demo, skills in settings.source_files if not skills]
    if not (settings.begun_by_0_2_0 and unannotated):
        return
    with open_dataset(path) as dataset, suppress(UserError):  # Today's skills may not be readable in the old way.
        if dataset.run.settings.get("sources") == describe_sources(settings.sources)["sources"]:
            return
    raise UserError(
        f"{path} was begun by 0.2.0, from another demo or with other skills than this version proposes for "
        f"{unannotated[0]}. Its demos are safe. To carry on, write the skills with 0.2.0's `cpgen annotate`, and give "
        "that file as --skills. Or start afresh with another --output_file"
    )


def require_same_scenes(settings: GenerationSettings, path: Path) -> None:
    """Raise unless the task still gives the scenes that a file of 0.2.0 holds."""
    with open_dataset(path) as dataset:
        if "task_definition" in dataset.run.settings:
            return
        stored = [dataset.attempt(number) for number in dataset.column("number")[:_SCENES_COMPARED].tolist()]
    for attempt in stored:
        scene = sample_scene(settings.task, settings.seed, attempt.number)
        changed = [] if [*scene.objects] == [*attempt.scene.objects] else ["the list of objects"]
        for name in () if changed else scene.objects:
            before, now = attempt.scene.objects[name], scene.objects[name]
            if _fingerprint(before.model) != _fingerprint(now.model):
                changed.append(f"the shape, mass or friction of {name}")
            elif not np.allclose(attempt.scene.poses[name], scene.poses[name]):
                changed.append(f"the placement of {name}")
        if not np.isclose(scene.grip_force, attempt.scene.grip_force):
            changed.append("the grip force")
        if changed:
            raise UserError(f"{path} was made with another definition of the task: {changed[0]} has changed")
    if not settings.run("cpu").settings["task_installed"]:
        notify(f"{path} is from 0.2.0, which did not record `success`. If you have edited that since, start afresh.")


def _fingerprint(model: ObjectModel) -> str:
    """Without colours, which 0.2.0 read from a mesh file less well."""

    def colourless(stored: dict[str, object]) -> dict[str, object]:
        return {key: value for key, value in stored.items() if key not in ("colour", "patches")}

    return fingerprint(json.loads(model.to_json(), object_hook=colourless))
