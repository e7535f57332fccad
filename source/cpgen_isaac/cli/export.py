"""Convert a dataset to a folder that LeRobot loads, with depth and masks unchanged.

cpgen export datasets/stack.hdf5 --output_file datasets/stack_lerobot
"""

import argparse
from pathlib import Path
from typing import TextIO

from cpgen_isaac.cli import arguments
from cpgen_isaac.cli.streams import progress


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", type=Path)
    arguments.add_output(parser)


def run(args: argparse.Namespace, out: TextIO) -> None:
    from cpgen_isaac.dataset.export import export
    from cpgen_isaac.dataset.reader import open_dataset

    with open_dataset(args.file) as dataset, progress(len(dataset)) as show:
        demos = len(dataset)
        export(dataset, args.output_file, args.overwrite, lambda done: show(f"exported {done} of {demos} demos", done))
    print(f"Exported {demos} demos to {args.output_file}", file=out)
