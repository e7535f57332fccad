"""Comparing ways to generate data, by the policies that they train.

Each stage is the `cpgen` command that a user would type, in a process of its own, and leaves its figures as JSON.
A stage whose file exists is not run again, and the others resume.
"""

import json
import subprocess
import sys
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

from cpgen_isaac.dataset.output import atomically
from cpgen_isaac.errors import UserError
from cpgen_isaac.progress import Report
from cpgen_isaac.task.registry import locator
from cpgen_isaac.task.task import Task

POSE_ONLY = "pose_only"  # Our method, on the task's variant that keeps its shapes.


@dataclass(frozen=True)
class Terms:
    """What is equal for every entry."""

    num_demos: int
    steps: int
    num_episodes: int
    cell: str | None  # The text of the cell file.
    recipe: list[str]  # Arguments of `cpgen train`.


@dataclass(frozen=True)
class Entry:
    task: Task
    obs: str
    method: str


@dataclass(frozen=True)
class Comparison:
    folder: Path
    terms: Terms
    device: str | None = None

    def claim(self) -> None:
        """Raise if the folder holds a comparison on other terms."""
        path, terms = self.folder / "terms.json", asdict(self.terms)
        for key, before in json.loads(path.read_text()).items() if path.exists() else ():
            if terms[key] != before:
                raise UserError(
                    f"{self.folder} was begun with `{key}` {before!r}, not {terms[key]!r}. Use a new folder"
                )
        _write(path, json.dumps(terms))
        if self.terms.cell is not None:
            _write(self.folder / "cell.yaml", self.terms.cell)

    def rows(self, entry: Entry, seeds: Sequence[int], report: Report) -> Iterator[dict[str, Any]]:
        """One for each seed of training and evaluation. All share a dataset. With too few demos, nothing is trained."""
        task, terms = entry.task, self.terms
        folder = self.folder / task.variant_name / entry.obs / entry.method
        made = self._generate(entry, folder, report)
        for seed in seeds:
            row = {"task": task.variant_name, "obs": entry.obs, "method": entry.method, "seed": seed}
            row |= {"demos": made["demos"], "attempts": made["attempts"]}
            if made["demos"] >= terms.num_demos:
                policy = folder / f"seed_{seed}"
                train = "train", "--dataset", folder / "data.hdf5", "--output_dir", policy, "--resume", *terms.recipe
                trained = self._stage(policy / "train.json", report, *train, "--steps", terms.steps, "--seed", seed)
                evaluate = "evaluate", "--checkpoint", policy, "--task", locator(task), "--seed", seed
                scored = self._stage(policy / "evaluate.json", report, *evaluate, "--num_episodes", terms.num_episodes)
                row |= {key: trained[key] for key in ("steps", "minutes")}
                row |= {key: scored[key] for key in ("episodes", "successes")}
            yield row

    def _generate(self, entry: Entry, folder: Path, report: Report) -> dict[str, Any]:
        task, method = entry.task, entry.method
        if method == POSE_ONLY:
            task, method = replace(task, vary_shapes=False), "cpgen"
        what = "--task", locator(task), "--method", method, "--obs", entry.obs, "--num_demos", self.terms.num_demos
        cell = () if self.terms.cell is None else ("--cell", self.folder / "cell.yaml")
        where = "--output_file", folder / "data.hdf5", "--resume", "--no_preview"
        return self._stage(folder / "generate.json", report, "generate", *what, *cell, *where)

    def _stage(self, path: Path, report: Report, *arguments: object) -> dict[str, Any]:
        if not path.exists():
            report(f"{arguments[0]}: {path.parent.relative_to(self.folder)}")
            device = ("--device", self.device) if self.device else ()
            command = [sys.executable, "-m", "cpgen_isaac", *map(str, arguments), *device, "--json"]
            # A run that gave up short of its demos exits with an error, but still prints its figures.
            if not (figures := subprocess.run(command, stdout=subprocess.PIPE, text=True).stdout):
                raise UserError(f"`cpgen {arguments[0]}` failed. Once that is mended, run this again to carry on")
            _write(path, figures)
        return json.loads(path.read_text())


def _write(path: Path, text: str) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with atomically(path) as temporary:
        temporary.write_text(text)
