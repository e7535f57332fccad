"""The `cpgen` command."""

import argparse
import signal
import sys
import textwrap
from collections.abc import Sequence

from cpgen_isaac import __version__
from cpgen_isaac.cli import export, generate, inspect, merge, render, replay, tasks
from cpgen_isaac.cli.streams import keep_stdout_for_results
from cpgen_isaac.errors import UserError

COMMANDS = (tasks, generate, inspect, replay, render, merge, export)


def make_parser() -> argparse.ArgumentParser:
    """Each command's docstring is its summary, then its example."""
    parser = argparse.ArgumentParser(
        prog="cpgen", description="From one robot demo, thousands over new poses and shapes."
    )
    parser.add_argument("--version", action="version", version=__version__)
    commands = parser.add_subparsers(metavar="COMMAND", required=True)
    for module in COMMANDS:
        summary, _, example = str(module.__doc__).partition("\n\n")
        command = commands.add_parser(
            module.__name__.rpartition(".")[2],
            help=summary,
            description=summary,
            epilog="example:\n" + textwrap.indent(example, "  "),
            formatter_class=argparse.RawDescriptionHelpFormatter,
        )
        module.add_arguments(command)
        command.set_defaults(run=module.run)
    return parser


def main(arguments: Sequence[str] | None = None) -> int:
    args = make_parser().parse_args(arguments)
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        with keep_stdout_for_results() as results:
            args.run(args, results)
    except (UserError, OSError) as error:
        print("cpgen: error:", error, *getattr(error, "__notes__", ()), file=sys.stderr)
        return 1
    except KeyboardInterrupt as interrupt:
        print("cpgen: stopped.", *getattr(interrupt, "__notes__", ()), file=sys.stderr)
        return 130
    return 0
