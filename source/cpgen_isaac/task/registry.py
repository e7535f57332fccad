"""Finding tasks: installed ones through the `cpgen.tasks` entry point, and a user's own by its folder."""

import runpy
from dataclasses import replace
from functools import cache
from importlib.metadata import entry_points
from importlib.resources import files
from pathlib import Path

from cpgen_isaac.errors import UserError, unknown
from cpgen_isaac.task.task import Task

_RESERVED = ("robot", "gripper", "table", "objects")


@cache
def installed_tasks() -> dict[str, Task]:
    """Both variants of every task, by name. An entry point names a package with a folder per task."""
    packages = (Path(str(files(entry.module))) for entry in entry_points(group="cpgen.tasks"))
    tasks = sorted((_load(path.parent) for root in packages for path in root.glob("*/task.py")), key=lambda t: t.name)
    variants = (variant for task in tasks for variant in (task, task.with_new_shapes()))
    return {task.variant_name: task for task in variants}


def find_task(name: str) -> Task:
    """The task with this name (`StackThreeG`) or Gymnasium id, or in this folder. A folder's shapes are varied."""
    for task in installed_tasks().values():
        if name.lower() in (task.variant_name.lower(), task.gym_id.lower()):
            return task
    if Path(name, "task.py").is_file():
        return _load(Path(name).resolve()).with_new_shapes()
    raise UserError(unknown("task", name, installed_tasks()) + "; or give a folder that holds a task.py")


def locator(task: Task) -> str:
    """What `find_task` finds `task` by."""
    installed = installed_tasks().get(task.variant_name)
    return task.variant_name if installed and installed.folder == task.folder else str(task.folder)


def _load(folder: Path) -> Task:
    task = runpy.run_path(str(folder / "task.py")).get("TASK")
    if not isinstance(task, Task):
        raise UserError(f"{folder / 'task.py'} must set TASK to a cpgen_isaac.task.task.Task")
    for name in task.objects.keys() ^ task.placements.keys():
        raise UserError(f"{folder / 'task.py'}: {name!r} must be in both `objects` and `placements`")
    for name in task.objects:
        if not (name.isidentifier() and name.isascii()) or name in _RESERVED:
            raise UserError(f"{folder / 'task.py'}: name objects with letters, digits and _, and not {name!r}")
    return replace(task, folder=folder)
