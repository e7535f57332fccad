"""Arguments that several commands take, and the types of arguments."""

import argparse
import math
from pathlib import Path

OBS_CHOICES = ("depth_seg", "rgb", "state")
PHYSICS_CHOICES = ("ovphysx", "newton_mjwarp", "isaacsim_physx")
METHOD_CHOICES = ("cpgen", "paper", "demogen", "mimicgen")


def positive(text: str) -> int:
    if int(text) < 1:
        raise argparse.ArgumentTypeError(f"must be 1 or more, not {text}")
    return int(text)


def non_negative(text: str) -> int:
    if int(text) < 0:
        raise argparse.ArgumentTypeError(f"must be 0 or more, not {text}")
    return int(text)


def positive_number(text: str) -> float:
    if not 0 < float(text) < math.inf:
        raise argparse.ArgumentTypeError(f"must be more than 0, not {text}")
    return float(text)


def sampling_steps(text: str) -> int:
    if not 1 <= int(text) <= 100:
        raise argparse.ArgumentTypeError(f"must be from 1 to 100, not {text}")
    return int(text)


def shard(text: str) -> tuple[int, int]:
    index, _, count = text.partition("/")
    if not (index.isdecimal() and count.isdecimal() and int(index) < int(count)):
        raise argparse.ArgumentTypeError(f"expected I/N with I from 0 to N - 1, such as 0/4, not {text}")
    return int(index), int(count)


def scale_range(text: str) -> tuple[str, tuple[float, float]]:
    name, _, ends = text.partition("=")
    try:
        low, high = map(float, ends.split(","))
    except ValueError:
        low = high = math.nan
    if not 0.1 <= low <= high <= 10:
        raise argparse.ArgumentTypeError(f"expected NAME=LOW,HIGH within 0.1 to 10, such as cube=0.8,1.2, not {text}")
    return name, (low, high)


def push_size(text: str) -> float:
    if not 0 <= float(text) <= 0.05:
        raise argparse.ArgumentTypeError(f"must be from 0 to 0.05 m, not {text}")
    return float(text)


def add_device(parser: argparse._ActionsContainer) -> None:
    parser.add_argument("--device", help="cpu, cuda or cuda:N (default: CUDA where there is one)")


def choose_device(device: str | None) -> str:
    """The first that `--device` names."""
    from cpgen_isaac.devices import choose_devices

    return choose_devices(device)[0]


def add_scale_ranges(parser: argparse._ActionsContainer) -> None:
    parser.add_argument(
        "--scale_range",
        type=scale_range,
        nargs="+",
        default=[],
        metavar="NAME=LOW,HIGH",
        help="replace ranges that `cpgen tasks` lists",
    )


def add_sampling_steps(parser: argparse._ActionsContainer) -> None:
    parser.add_argument(
        "--sampling_steps", type=sampling_steps, help="100 is DDPM, and fewer are DDIM (default: the checkpoint's)"
    )


def add_json(parser: argparse._ActionsContainer) -> None:
    parser.add_argument("--json", action="store_true", help="print only JSON")


def add_output(parser: argparse._ActionsContainer) -> None:
    parser.add_argument("--output_file", type=Path, required=True)
    parser.add_argument("--overwrite", action="store_true", help="replace the output if it exists")
