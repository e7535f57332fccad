"""What a run generates, checked before any simulation starts."""

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import zip_longest
from pathlib import Path
from typing import Any, Self

from cpgen_isaac.annotation.sources import describe_skills, paired, skills_of
from cpgen_isaac.dataset.layout import IMAGES, image_names, image_settings
from cpgen_isaac.dataset.provenance import describe_run
from cpgen_isaac.dataset.records import Run, Simulator
from cpgen_isaac.demo.constraint import Constraint
from cpgen_isaac.demo.extract import constraints_of
from cpgen_isaac.demo.skills import Skills
from cpgen_isaac.demo.source import SourceDemo, load_source, tool_of_0_2_0
from cpgen_isaac.errors import UserError
from cpgen_isaac.generation.method import METHODS, Method
from cpgen_isaac.geometry.model import MAX_BODIES, bodies_of
from cpgen_isaac.planning.curobo_install import has_curobo, require_curobo
from cpgen_isaac.progress import notify
from cpgen_isaac.robot.arm_file import ArmName
from cpgen_isaac.robot.gripper_file import GripperName
from cpgen_isaac.task.registry import find_task
from cpgen_isaac.task.shape_randomization import ShapeRandomization
from cpgen_isaac.task.task import Range, Task
from cpgen_isaac.workcell.changes import CellChanges


@dataclass(frozen=True)
class GenerationSettings:
    """Everything that decides what attempt number k gives. The fields are `cpgen generate`'s arguments."""

    given_task: str | Path | Task  # As `find_task` takes it.
    seed: int = 0
    obs: str = "depth_seg"
    method_name: str = "cpgen"
    without: Sequence[str] = ()  # Names from `ADDITIONS`.
    planner: str = "warp"
    physics: str = Simulator.physics
    renderer: str = Simulator.renderer
    perturbation: float | None = None  # None: the method's own.
    scale_ranges: Mapping[str, Range] = field(default_factory=dict)
    balance: bool = False
    cell_file: Path | None = None
    arm: ArmName | None = None
    gripper: GripperName | None = None
    input_files: Sequence[Path] = ()
    skills_files: Sequence[Path] = ()
    answers: Sequence[Mapping[str, str]] = ()  # For each demo: what a proof found, to propose its skills with.
    randomization: ShapeRandomization = ShapeRandomization()  # From `--shapes` and `--warp`.
    # Only for a run that 0.2.0 began, which keeps that release's defaults: its gripper's speed, delay and force.
    begun_by_0_2_0: Mapping[str, float] = field(default_factory=dict)
    further_images: bool = True  # Than a policy's. A file that lacks them is resumed without them.

    @classmethod
    def of_arguments(cls, given: Mapping[str, Any]) -> Self:
        """From the validated arguments of `generate` or `check`. Paths become absolute, for workers on other nodes."""
        return cls(
            given["task"],
            **{name: given[name] for name in ("seed", "obs", "without", "physics", "renderer", "perturbation")},
            method_name=given["method"],
            scale_ranges=given["scale_range"] or {},
            balance=given.get("balance", False),
            cell_file=given["cell"] and given["cell"].absolute(),
            arm=given["arm"],
            gripper=given["gripper"],
            input_files=[path.absolute() for path in given["input_file"]],
            skills_files=[path.absolute() for path in given["skills"]],
        )

    def __getstate__(self) -> dict[str, Any]:
        """Without the cached properties, which a worker reads again from the files."""
        return {name: getattr(self, name) for name in self.__dataclass_fields__}

    @cached_property
    def task(self) -> Task:
        task = find_task(self.given_task).with_scale_ranges(self.scale_ranges).with_randomization(self.randomization)
        cell = task.cell.model_copy(update={"gripper": task.cell.gripper.model_copy(update=self.begun_by_0_2_0)})
        cell = cell.with_appearance(None) if self.begun_by_0_2_0 else cell
        cell = CellChanges(self.cell_file, self.arm, self.gripper).applied_to(cell, task)
        if (count := len(bodies_of(task.objects)) + len(cell.fixtures)) > MAX_BODIES:
            raise UserError(
                f"objects, links, obstacles and the table make {count} bodies, and {MAX_BODIES} is the most"
            )
        return replace(task, cell=cell)

    @property
    def images(self) -> tuple[str, ...]:
        return image_names(self.task.cell, self.obs) if self.further_images else IMAGES[self.obs]

    @cached_property
    def method(self) -> Method:
        method = METHODS[self.method_name]
        method = method if self.perturbation is None else replace(method, perturbation=self.perturbation)
        method = method.without(["retries", "lining_up"]) if self.begun_by_0_2_0 else method
        return method.without(self.without)

    @cached_property
    def source_files(self) -> list[tuple[Path, Path | None]]:
        """Each source demo, with its skills. None: they are proposed from the demo."""
        if not self.input_files and not self.task.folder.is_absolute():
            raise UserError(f"{self.task.name} has no folder, and so no source demo of its own. Give an --input_file")
        return paired(self.task, self.input_files, self.skills_files)

    @cached_property
    def annotations(self) -> list[Skills]:
        return [
            skills_of(self.task, demo, skills_file, tool_of_0_2_0(demo) if self.begun_by_0_2_0 else None, answers)
            for (demo, skills_file), answers in zip_longest(self.source_files, self.answers[: len(self.source_files)])
        ]

    @cached_property
    def demos(self) -> list[SourceDemo]:
        pairs = zip(self.source_files, self.annotations, strict=True)
        return [load_source(self.task, path, annotation) for (path, _), annotation in pairs]

    @cached_property
    def sources(self) -> list[list[Constraint]]:
        """Attempt k follows source k modulo their number."""
        return [
            constraints_of(self.task, demo, annotation, skills_file, self.method.subtasks, bool(self.begun_by_0_2_0))
            for demo, annotation, (_, skills_file) in zip(self.demos, self.annotations, self.source_files, strict=True)
        ]

    def with_randomization(self, randomization: ShapeRandomization) -> Self:
        return replace(self, randomization=randomization)

    def with_planner(self, planner: str | None, device: str, runs_here: bool = True) -> Self:
        """These settings with the planner that was asked for, or else the one that suits `device`."""
        is_panda = (self.task.cell.arm, self.task.cell.gripper.model) == ("panda", "franka_hand")
        if planner == "curobo" and not is_panda:
            raise UserError("--planner curobo knows only the Panda with the Franka Hand. Use --planner warp")
        if planner == "curobo" and runs_here:
            require_curobo(device)
        return replace(self, planner=planner or ("curobo" if is_panda and device != "cpu" and has_curobo() else "warp"))

    def check(self, output: Path | None) -> None:
        """Raise `UserError` for a mistake in the task, the cell, the demos or the skills."""
        if output and output.resolve() in (demo.resolve() for demo, _ in self.source_files):
            raise UserError(f"{output} is the source demo. Choose another --output_file")
        self.run("cpu")

    def name_skills(self) -> None:
        """Tell the user which skills go with their own demos."""
        for line in describe_skills(self.source_files) if self.input_files else ():
            notify(line)

    def simulator(self, device: str) -> Simulator:
        return Simulator(device, self.physics, self.renderer)

    def run(self, device: str) -> Run:
        """The dataset's record of these settings. Raises `UserError` for any that is wrong."""
        settings = {
            "seed": self.seed,
            **image_settings(self.obs, self.images),
            "method": self.method_name,
            "planner": self.planner,
            "perturbation": self.method.perturbation,
            "scale_ranges": {
                name: list(span) for name, span in self.task.scale_ranges.items() if self.task.vary_shapes
            },
            "balance": self.balance,
            **describe_sources(self.sources),
            **({"answers": [*map(dict, self.answers)]} if any(self.answers) else {}),
            **({"without": sorted(set(self.without))} if self.without else {}),
            **({"begun_by_0_2_0": dict(self.begun_by_0_2_0)} if self.begun_by_0_2_0 else {}),
            **self.task.randomization.settings,
        }
        return describe_run(self.task, settings, self.simulator(device))


def describe_sources(sources: Sequence[Sequence[Constraint]]) -> dict[str, Any]:
    """The entries of a run's settings that say which demos and skills it followed."""
    return {
        "sources": [_digest(constraints) for constraints in sources],
        "skills": [[constraint.skill.title for constraint in constraints] for constraints in sources],
    }


def _digest(constraints: Sequence[Constraint]) -> str:
    """Of what is read from a demo and its skills, so that neither a file's name nor its comments matter."""
    content = [
        (each.skill.fingerprint(), (each.T_reference_actor[:, :3].round(4) + 0.0).tolist()) for each in constraints
    ]
    return hashlib.sha256(repr(content).encode()).hexdigest()[:16]
