"""The scores of policies, with camera noise on. Each run needs the whole machine, so they go one after another.

Prints Markdown tables. Each finished stage is kept in the output folder, so a stopped run carries on.
"""

import argparse
import json
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import cpgen_isaac as cpgen

type Figures = dict[str, Any]

# What `learn` is told, to leave out each of the changes to its data.
ABLATIONS: dict[str, dict[str, Any]] = {
    "everything": {},
    "no_relabel": {"no_relabel": True},
    "no_displace": {"no_displace": True},
    "no_lining_up": {"without": "lining_up"},
    "no_retries": {"without": "retries"},
    "no_perturbation": {"without": "perturbation"},
}


def once(record: Path, stage: Callable[..., Any], **arguments: Any) -> Figures:
    if not record.exists():
        record.parent.mkdir(parents=True, exist_ok=True)
        record.write_text(json.dumps(stage(**arguments).to_dict()))
    return json.loads(record.read_text())


def in_words(score: Figures) -> str:
    low, high = (100 * end for end in score["interval"])
    return f"**{score['successes']}** of {score['episodes']} ({low:.0f} to {high:.0f}%)"


def learned(task: str, folder: Path, args: argparse.Namespace, **changes: Any) -> Figures:
    budget = {"max_minutes": args.max_minutes, "seed": args.seed, "resume": True}
    return once(folder / "learn.json", cpgen.learn, task=task, output_dir=folder, **budget, **changes)


def scored(task: str, folder: Path, args: argparse.Namespace) -> Figures:
    terms = {"num_episodes": 100, "seed": args.seed, "camera_noise": True}
    return once(folder / f"{Path(task).name}.json", cpgen.evaluate, checkpoint=folder, task=task, **terms)


def trained(task: str, folder: Path, args: argparse.Namespace, method: str, obs: str, **training: Any) -> list[str]:
    """`generate`, `train` and `evaluate`."""
    dataset, common = folder.with_suffix(".hdf5"), {"seed": args.seed, "resume": True}
    data = {"method": method, "obs": obs, "num_attempts": args.num_attempts, "no_preview": True}
    made = once(folder.with_suffix(".json"), cpgen.generate, task=task, output_file=dataset, **data, **common)
    once(folder / "train.json", cpgen.train, dataset=dataset, output_dir=folder, **training, **common)
    return [f"{made['demos']} of {made['attempts']}", in_words(scored(task, folder, args))]


def learn(task: str, folder: Path, args: argparse.Namespace) -> Iterator[list[str]]:
    """Minutes | Demos | Practice episodes | New shapes | New poses only"""
    result = learned(task, folder, args)
    poses = in_words(scored(task.removesuffix("G"), folder, args)) if task.endswith("G") else ""
    counts = [f"{result[name]:,}" for name in ("demos", "practice_episodes")]
    yield [f"{result['minutes']:.1f}", *counts, in_words(result), poses]


def ablation(task: str, folder: Path, args: argparse.Namespace) -> Iterator[list[str]]:
    """Data | Successes"""
    for name, changes in ABLATIONS.items():
        yield [name, in_words(learned(task, folder / name, args, **changes))]


def methods(task: str, folder: Path, args: argparse.Namespace) -> Iterator[list[str]]:
    """Method | Demos | Successes"""
    for method in ("cpgen", "demogen", "mimicgen"):
        yield [method, *trained(task, folder / method, args, method, "state", preset="points", steps=args.steps)]


def inputs(task: str, folder: Path, args: argparse.Namespace) -> Iterator[list[str]]:
    """Inputs | Demos | Successes"""
    for obs in args.obs:
        training = {"preset": "small", "history": 1, "max_minutes": args.max_minutes}
        yield [obs, *trained(task, folder / obs, args, "cpgen", obs, **training)]


def main() -> None:
    tables = {table.__name__: table for table in (learn, ablation, methods, inputs)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("table", choices=tables)
    parser.add_argument("tasks", nargs="+", help="names or folders")
    parser.add_argument("--output_dir", type=Path, default=Path("results/policies"))
    parser.add_argument("--max_minutes", type=float, default=30)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--num_attempts", type=int, default=500, help="for methods and inputs")
    parser.add_argument("--steps", type=int, default=8000, help="for methods")
    parser.add_argument("--obs", nargs="+", default=["depth_seg"], help="for inputs")
    args = parser.parse_args()
    table = tables[args.table]
    print(f"| Task | {table.__doc__} |\n|{'---|' * (2 + str(table.__doc__).count('|'))}")
    for task in args.tasks:
        for row in table(task, args.output_dir / args.table / Path(task).name, args):
            print(f"| {Path(task).name} | {' | '.join(row)} |", flush=True)


if __name__ == "__main__":
    main()
