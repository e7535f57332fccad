"""List the tasks.

cpgen tasks
"""

import argparse
import json
from typing import TextIO

from cpgen_isaac.cli import arguments
from cpgen_isaac.cli.streams import print_table


def add_arguments(parser: argparse.ArgumentParser) -> None:
    arguments.add_json(parser)


def run(args: argparse.Namespace, out: TextIO) -> None:
    from cpgen_isaac.task.registry import installed_tasks

    tasks = installed_tasks()
    if args.json:
        described = [
            {
                "name": name,
                "id": task.gym_id,
                "summary": task.summary,
                "objects": list(task.objects),
                "scale_ranges": task.scale_ranges if task.vary_shapes else {},
            }
            for name, task in tasks.items()
        ]
        print(json.dumps(described), file=out)
        return
    rows = [
        [
            task.name,
            name,
            task.summary,
            " ".join(f"{key}={low},{high}" for key, (low, high) in task.scale_ranges.items()),
        ]
        for name, task in tasks.items()
        if task.vary_shapes
    ]
    print_table(out, ["New poses", "And new shapes", "Goal", "Scale ranges"], rows)
