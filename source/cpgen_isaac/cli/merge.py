"""Join datasets that were generated with the same settings and different values of --shard.

cpgen merge datasets/part_*.hdf5 --output_file datasets/stack.hdf5
"""

import argparse
from pathlib import Path
from typing import TextIO

from cpgen_isaac.cli import arguments
from cpgen_isaac.cli.inspect import headline, read_summary
from cpgen_isaac.cli.streams import progress


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("files", type=Path, nargs="+")
    arguments.add_output(parser)


def run(args: argparse.Namespace, out: TextIO) -> None:
    from cpgen_isaac.dataset.merge import merge
    from cpgen_isaac.dataset.output import check_output

    check_output(args.output_file, args.overwrite)
    with progress() as show:
        merge(args.files, args.output_file, report=show)
    print(headline(read_summary(args.output_file)), f"Dataset: {args.output_file}", sep="\n", file=out)
