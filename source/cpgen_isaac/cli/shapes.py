"""`--shapes` and `--warp`, for the commands that draw scenes."""

import argparse
import math
import sys
from pathlib import Path
from typing import TYPE_CHECKING

from cpgen_isaac.cli.streams import progress
from cpgen_isaac.errors import UserError, unknown

if TYPE_CHECKING:
    from cpgen_isaac.task.task import Task
    from cpgen_isaac.task.variety import Variety

_MAX_STRENGTH = 3


def add_shapes(parser: argparse._ActionsContainer) -> None:
    parser.add_argument(
        "--shapes",
        type=_folder,
        nargs="+",
        action="extend",
        default=[],
        metavar="OBJECT=FOLDER",
        help="put the meshes or asset folders in FOLDER in an object's place, each in turn",
    )
    parser.add_argument(
        "--warp",
        type=_strength,
        nargs="+",
        action="extend",
        default=[],
        metavar="OBJECT[=STRENGTH]",
        help="taper, bend and stretch an object at random (default strength: 1)",
    )


def read_variety(args: argparse.Namespace, task: "Task") -> "Variety":
    """What those arguments ask for, to give to `Task.with_variety`. Poor fits are reported on stderr."""
    from cpgen_isaac.task.variety import Variety
    from cpgen_isaac.task.warps import Warps

    for flag, names in (("--shapes", [name for name, _ in args.shapes]), ("--warp", [name for name, _ in args.warp])):
        for name in names:
            if name not in task.objects:
                raise UserError(f"{flag}: {unknown('object', name, task.objects)}")
            if names.count(name) > 1:
                raise UserError(f"{flag} names {name} twice")
    warps = {name: task.warps.get(name, Warps()).times(strength) for name, strength in args.warp}
    task.with_variety(Variety(warps=warps))  # This checks them, before any fit is waited for.
    meshes = {}
    for name, folder in args.shapes:
        from cpgen_isaac.fitting.folder import fit_folder

        with progress() as show:
            meshes[name] = fit_folder(task, name, folder, show, lambda text: print("cpgen:", text, file=sys.stderr))
    return Variety(meshes, warps)


def _folder(text: str) -> tuple[str, Path]:
    name, _, folder = text.partition("=")
    if not (name and folder):
        raise argparse.ArgumentTypeError(f"expected OBJECT=FOLDER, such as mug=assets/mugs, not {text}")
    return name, Path(folder).expanduser()


def _strength(text: str) -> tuple[str, float]:
    name, given, number = text.partition("=")
    try:
        strength = float(number) if given else 1.0
    except ValueError:
        strength = math.nan
    if not 0 <= strength <= _MAX_STRENGTH:
        raise argparse.ArgumentTypeError(f"expected OBJECT, or OBJECT=0 to {_MAX_STRENGTH} as in mug=1.5, not {text}")
    return name, strength
