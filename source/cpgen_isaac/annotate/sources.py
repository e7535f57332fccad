"""Source files and their skills, which are read where they are given and proposed where they are not."""

from collections.abc import Sequence
from itertools import zip_longest
from pathlib import Path

from cpgen_isaac.demo.extract import extract
from cpgen_isaac.demo.skills import Skills
from cpgen_isaac.demo.source import Reading, load_source
from cpgen_isaac.errors import UserError
from cpgen_isaac.schema import read_yaml
from cpgen_isaac.task.task import Task


def paired(task: Task, input_files: Sequence[Path], skills_files: Sequence[Path]) -> list[tuple[Path, Path | None]]:
    """Each source demo with its skills, or None. With no `input_files`, the demo is the task's own."""
    if input_files and skills_files and len(skills_files) != len(input_files):
        raise UserError("give one --skills file for each --input_file, or none to have them all annotated")
    if input_files:
        return list(zip_longest(input_files, skills_files))
    demo, own = task.folder / "source.hdf5", task.folder / "skills.yaml"
    return [(demo, each) for each in skills_files] or [(demo, own if own.exists() else None)]


def skills_of(task: Task, input_file: Path, skills_file: Path | None) -> Skills:
    return read_yaml(skills_file, Skills) if skills_file else annotate(task, input_file)


def annotate(task: Task, input_file: Path, reading: Reading | None = None) -> Skills:
    """The skills proposed for a demo, with all that is needed to read its file the same way again."""
    from cpgen_isaac.annotate.propose import propose_skills  # It imports torch.

    reading = _with_every_object(task, input_file, reading or Reading())
    demo = load_source(task, input_file, reading)
    try:
        skills = propose_skills(task, demo)
        extract(task, demo, skills)
    except UserError as error:
        raise UserError(f"{input_file}: data/{demo.name}: {error}") from error
    name = demo.name if reading.demo or demo.name != "demo_0" else None
    return Skills.model_validate(dict(reading) | {"demo": name, "skills": skills})


def _with_every_object(task: Task, input_file: Path, reading: Reading) -> Reading:
    """If the names match but for one object on each side, those two are the same."""
    recorded = load_source(task, input_file, reading).T_world_object
    missing, spare = (
        [name for name in task.objects if name not in recorded],
        [n for n in recorded if n not in task.objects],
    )
    if len(missing) == len(spare) == 1:
        return reading.model_copy(update={"objects": reading.objects | {missing[0]: spare[0]}})
    if missing and (spare or len(missing) == len(task.objects)):
        pairs = " ".join(f"{name}=NAME" for name in missing)
        raise UserError(
            f"{input_file} has no poses of {', '.join(missing)}, but of {', '.join(spare)}. "
            f"Say which is which with `cpgen annotate --objects {pairs}`"
        )
    return reading
