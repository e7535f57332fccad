"""Show a dataset's yield, why its attempts failed, and where in the ranges they did.

cpgen inspect datasets/stack.hdf5
"""

import argparse
import json
from pathlib import Path
from typing import Any, TextIO

from cpgen_isaac.cli import arguments
from cpgen_isaac.cli.streams import print_table


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", type=Path)
    arguments.add_json(parser)


def run(args: argparse.Namespace, out: TextIO) -> None:
    summary = read_summary(args.file)
    if args.json:
        print(json.dumps(summary), file=out)
        return
    print(headline(summary), file=out)
    print_failures(out, summary)
    rows = [
        [name, "{:.3g} to {:.3g}".format(*spread["range"]), *map("{}/{}".format, spread["demos"], spread["attempts"])]
        for name, spread in summary["coverage"].items()
    ]
    if rows:
        print(file=out)
        print_table(out, ["Kept, by quarter of", "Range", "Lowest", "Second", "Third", "Highest"], rows)


def read_summary(path: Path) -> dict[str, Any]:
    from cpgen_isaac.dataset.reader import open_dataset
    from cpgen_isaac.dataset.summary import summarise

    with open_dataset(path) as dataset:
        return summarise(dataset)


def headline(summary: dict[str, Any]) -> str:
    low, high = summary["yield_interval"]
    caveat = "biased by --balance" if summary["settings"].get("balance") else f"95% interval {low:.1%} to {high:.1%}"
    return (
        f"{summary['task']}: {summary['demos']} demos from {summary['attempts']} attempts, "
        f"yield {summary['yield']:.1%} ({caveat})\n"
        f"{summary['distinct_shapes']} distinct shapes, {summary['mean_steps']:.0f} steps a demo"
    )


def print_failures(out: TextIO, summary: dict[str, Any]) -> None:
    from cpgen_isaac.dataset.summary import failure_groups

    rows = []
    for group in failure_groups(summary):
        first, numbers = group[0], " ".join(str(each["attempt"]) for each in group[:4])
        rows.append([str(len(group)), first["cause"], first["skill"] or "-", numbers, first["detail"]])
    if rows:
        print(file=out)
        print_table(out, ["Failed", "Cause", "Skill", "Attempts", "In the first of them"], rows)
