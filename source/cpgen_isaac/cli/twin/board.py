"""Write the ChArUco board that an object stands on while it is scanned. It fits A4 and US Letter.

cpgen twin board --output_file board.pdf
"""

import argparse
from typing import TextIO

from cpgen_isaac.cli import arguments
from cpgen_isaac.cli.twin.options import add_square


def add_arguments(parser: argparse.ArgumentParser) -> None:
    arguments.add_output(parser)
    add_square(parser, "0.025; 0.036 fills A3")


def run(args: argparse.Namespace, out: TextIO) -> None:
    from cpgen_isaac.dataset.output import check_output
    from cpgen_real.twin.capture import scanning_board

    check_output(args.output_file, args.overwrite)
    scanning_board(args.square).write_pdf(args.output_file)
    print(f"Print {args.output_file} at 100%, and tape it flat to the table", file=out)
