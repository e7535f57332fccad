"""Record tasks' scripted source demos again, and print the steps from which to write their skills.yaml."""

import argparse

from cpgen_isaac.dataset.records import Simulator
from cpgen_isaac.errors import UserError
from cpgen_isaac.generate.scripted import record_source
from cpgen_isaac.task.registry import find_task

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--task", nargs="+", required=True)
    try:
        for task in map(find_task, parser.parse_args().task):
            for step, mark in record_source(task, task.folder / "source.hdf5", Simulator()).items():
                print(f"{task.name} step {step}: {mark}")
    except UserError as error:
        parser.exit(1, f"error: {error}\n")
