"""Yield on tasks that we do not ship, with automatic annotation and no edits. Prints Markdown.

Each task is annotated as `cpgen annotate` does it, and then attempted in scenes that the proof has not seen. A folder
with no source demo has its script recorded. Each finished row is kept in the output folder, so a stopped run
carries on.
"""

import argparse
import json
import time
from collections import Counter
from pathlib import Path
from statistics import mean
from typing import Any

import torch
from sloppy import record_sloppy

from cpgen_isaac.dataset.records import Simulator
from cpgen_isaac.demo.skills import write_skills
from cpgen_isaac.demo.source import Reading
from cpgen_isaac.errors import UserError
from cpgen_isaac.generation.run.config import GenerationSettings
from cpgen_isaac.generation.run.wave import run_attempts
from cpgen_isaac.proving.prover import prove
from cpgen_isaac.rollout.scripted import record_source
from cpgen_isaac.task.registry import find_task

SEVEN = sorted(str(path.parent) for path in Path(__file__).parent.glob("user_tasks/*/task.py"))


def source_demo(name: str, stem: Path, args: argparse.Namespace) -> Path:
    task, path = find_task(name), stem.with_suffix(".hdf5")
    if not args.sloppy and (task.folder / "source.hdf5").exists():
        return task.folder / "source.hdf5"
    if not path.exists():
        record_sloppy(task, path, args.seed) if args.sloppy else record_source(task, path, Simulator())
    return path


def measure(name: str, stem: Path, args: argparse.Namespace) -> dict[str, Any]:
    """An annotation that is refused, or that cannot redo its demo, keeps nothing."""
    demo, nothing = source_demo(name, stem, args), {"first_try": 0, "kept": 0}
    started = time.process_time()
    try:
        proof = prove(find_task(name), demo, Reading())
    except UserError as error:
        return nothing | {"seconds": time.process_time() - started, "proposals": 0, "failures": str(error)}
    row = {"seconds": time.process_time() - started, "proposals": proof.proposals, "answers": proof.answers}
    write_skills(stem.with_suffix(".yaml"), proof.skills, proof.words)
    if not proof.redoes_demo:
        return row | nothing | {"failures": f"annotate fails: {proof.fault}"}
    settings = GenerationSettings(
        name, args.seed, "state", input_files=[demo], skills_files=[stem.with_suffix(".yaml")]
    )
    attempts = run_attempts(settings, range(args.num_attempts), 128, "cpu")
    failures = Counter(each.failure.cause for each in attempts if each.failure)
    return row | {
        "first_try": sum(not each.failure and not each.retries for each in attempts),
        "kept": sum(not each.failure for each in attempts),
        "failures": ", ".join(f"{count} {cause}" for cause, count in failures.most_common()),
        "details": {each.number: vars(each.failure) for each in attempts if each.failure},
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tasks", nargs="*", default=SEVEN, help="folders or names (default: the seven in user_tasks)")
    parser.add_argument("--sloppy", action="store_true", help="record each script as an unsteady operator would")
    parser.add_argument("--output_dir", type=Path, default=Path("results/user_tasks"))
    parser.add_argument("--num_attempts", type=int, default=24)
    parser.add_argument("--seed", type=int, default=1)
    args = parser.parse_args()
    torch.set_num_threads(1)  # As in the workers of `annotate`. More would count their waiting as CPU time.
    args.output_dir.mkdir(parents=True, exist_ok=True)

    print(f"| Task | First try, of {args.num_attempts} | With retries | Proposals | Proof (CPU s) | Failures |")
    print("|---|---|---|---|---|---|")
    rows = []
    for name in args.tasks:
        stem = args.output_dir / f"{Path(name).name}{'_sloppy' * args.sloppy}_{args.num_attempts}_seed{args.seed}"
        if not (record := stem.with_suffix(".json")).exists():
            record.write_text(json.dumps(measure(name, stem, args)))
        rows.append(row := json.loads(record.read_text()))
        cells = Path(name).name, row["first_try"], row["kept"], row["proposals"], round(row["seconds"]), row["failures"]
        print(f"| {' | '.join(map(str, cells))} |", flush=True)
    means = (f"{100 * mean(row[key] for row in rows) / args.num_attempts:.1f}%" for key in ("first_try", "kept"))
    print(f"| **Mean** | {' | '.join(means)} | | | |")


if __name__ == "__main__":
    main()
