"""Merging shards or datasets into one file, in the order of their attempts' numbers."""

import json
from collections.abc import Iterator, Sequence
from itertools import groupby
from pathlib import Path
from typing import Any

import numpy as np

from cpgen_isaac.dataset.output import new_file
from cpgen_isaac.dataset.reader import open_dataset
from cpgen_isaac.dataset.records import Run
from cpgen_isaac.dataset.writer import COLUMNS, create, write_table
from cpgen_isaac.errors import UserError
from cpgen_isaac.progress import Report, ignore


def require_same_run(run: Run, other: Run, path: Path) -> None:
    """Raise unless the attempts of `other`, which is read from `path`, may be mixed with those of `run`."""
    for key in run.settings.keys() | other.settings.keys():
        if (here := run.settings.get(key)) != (there := other.settings.get(key)):
            raise UserError(f"{path} was made with other settings: its {key} is {there}, not {here}")
    for key, here, there in _differences(run.cell.model_dump(), other.cell.model_dump()):
        raise UserError(f"{path} was made with other settings: its cell differs: {key} is {there}, not {here}")


def _differences(here: Any, there: Any, key: str = "") -> Iterator[tuple[str, str, str]]:
    if isinstance(here, dict) and isinstance(there, dict):
        for name in here:
            yield from _differences(here[name], there[name], f"{key}.{name}".lstrip("."))
    elif here != there:
        yield key, json.dumps(here), json.dumps(there)


def merge(paths: Sequence[Path], output: Path, last: int | None = None, report: Report = ignore) -> None:
    """Attempts numbered above `last` are left out. `output` may be one of the `paths`."""
    runs, tables = [], []
    for index, path in enumerate(paths):
        with open_dataset(path) as dataset:
            runs.append(dataset.run)
            require_same_run(runs[0], dataset.run, path)
            table = {name: dataset.column(name) for name in COLUMNS}
            kept = table["cause"] == ""
            tables.append(table | {"file": np.full(len(kept), index), "demo": np.where(kept, kept.cumsum() - 1, -1)})
    table = {name: np.concatenate([part[name] for part in tables]) for name in tables[0]}
    order = np.argsort(table["number"], kind="stable")
    order = order if last is None else order[table["number"][order] <= last]
    table = {name: column[order] for name, column in table.items()}
    for row in np.flatnonzero(np.diff(table["number"]) == 0):
        first, second = (paths[index] for index in table["file"][row : row + 2])
        raise UserError(f"{first} and {second} both hold attempt {table['number'][row]}. Give each run its own --shard")

    with new_file(output) as stream, create(stream, runs[0]) as file:
        data, count, steps = file["data"], 0, 0
        for index, rows in groupby(zip(table["file"], table["demo"], strict=True), key=lambda row: row[0]):
            with open_dataset(paths[index]) as dataset:
                for digest in dataset.file["assets"].keys() - file["assets"].keys():
                    dataset.file.copy(f"assets/{digest}", file["assets"])
                for demo in (dataset.file[f"data/demo_{number}"] for _, number in rows if number >= 0):
                    dataset.file.copy(demo, data, f"demo_{count}")
                    count, steps = count + 1, steps + demo.attrs["num_samples"]
                    report(f"merging demo {count}")
        data.attrs["total"] = steps
        write_table(file, table)
