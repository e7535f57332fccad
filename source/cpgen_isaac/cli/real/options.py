"""What the commands that reach the robot have in common."""

import argparse
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from cpgen_isaac.robot.cell import Cell


def add_cell(parser: argparse.ArgumentParser, base: str) -> None:
    parser.add_argument("--cell", type=Path, help=f"a YAML file with the robot's address, laid over {base}")
    mode = parser.add_mutually_exclusive_group()
    mode.add_argument("--rehearse", action="store_true", help="use a simulated robot and cameras, and no hardware")
    mode.add_argument(
        "--no_realtime", action="store_true", help="do without a real-time kernel, if the link passes a test"
    )


def add_masks(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--masks", choices=("fast", "sam"), default="fast", help="from depth and colour, or SAM 2.1 prompted by clicks"
    )


def read_cell(args: argparse.Namespace, base: "Cell") -> "Cell":
    from cpgen_isaac.robot.cell import Cell
    from cpgen_isaac.schema import read_yaml

    return read_yaml(args.cell, Cell, defaults=base) if args.cell else base
