"""Write a sample to try these commands on: a rendered RealSense recording, or a rack's CAD export.

cpgen twin sample mug --output_file mug.db3
cpgen twin sample rack --output_file rack.stl
"""

import argparse
from typing import TextIO

from cpgen_isaac.cli import arguments
from cpgen_isaac.errors import UserError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("object", choices=("mug", "hammer", "box", "rack"))
    arguments.add_output(parser)
    parser.add_argument("--seed", type=arguments.non_negative, default=0, help="of the camera's path and noise")


def run(args: argparse.Namespace, out: TextIO) -> None:
    from cpgen_isaac.dataset.output import atomically, check_output
    from cpgen_real.twin import samples

    suffix = ".stl" if args.object == "rack" else ".db3"
    if args.output_file.suffix != suffix:
        raise UserError(f"the {args.object} is written as a {suffix} file, so --output_file must end in that")
    check_output(args.output_file, args.overwrite)
    with atomically(args.output_file) as temporary:
        if args.object == "rack":
            samples.rack().export(temporary)
        else:
            from cpgen_real.twin.capture import scanning_board
            from cpgen_real.twin.synthetic import write_recording

            write_recording(temporary, samples.SCANNED[args.object](), scanning_board(), args.seed)
    print(f"Wrote {args.output_file}", file=out)
