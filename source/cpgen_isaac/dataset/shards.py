"""The folder of shards beside an output file, in which a run's finished waves survive whatever stops it."""

import fcntl
import glob
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from cpgen_isaac.dataset.merge import merge, require_same_run
from cpgen_isaac.dataset.output import new_file
from cpgen_isaac.dataset.reader import open_dataset
from cpgen_isaac.dataset.records import Run
from cpgen_isaac.errors import UserError


class Shards:
    """What a run has finished so far: its shards, and the dataset that it extends, if any."""

    def __init__(self, output: Path, run: Run) -> None:
        self.output, self._run = output, run
        self.folder = output.with_name(f"{output.name}.shards")
        self.kept: dict[int, bool] = {}  # By attempt number.
        self.scenes: dict[int, str] = {}  # Only for a run that balances.
        self._files: list[Path] = []
        self._floor = -1  # The last attempt of the dataset being extended, none of which may be dropped.

    def load(self, resume: bool, overwrite: bool) -> None:
        shards, replacing = sorted(self.folder.glob("shard_*.hdf5")), self.folder / "replaces_the_output"
        if shards and not (resume or overwrite):
            raise UserError(
                f"{self.folder} holds an unfinished run. Pass --resume to carry on, or --overwrite to start again"
            )
        if overwrite:
            for path in shards:
                path.unlink()
            replacing.touch()
            return
        if self.output.exists() and not (replacing.exists() and shards):
            self._admit(self.output)
            self._floor = max(self.kept)
            replacing.unlink(missing_ok=True)
        for path in shards:
            self._admit(path)

    def add(self, shard: bytes, first_attempt: int) -> None:
        path = self.folder / f"shard_{first_attempt:09d}.hdf5"
        with new_file(path) as stream:
            stream.write(shard)
        self._admit(path)

    def finish(self, path: Path, last: int) -> None:
        """Merge the attempts up to number `last` into `path`. Only then are the shards deleted."""
        merge(self._files, path, max(last, self._floor))
        (self.folder / "replaces_the_output").unlink(missing_ok=True)
        shutil.rmtree(self.folder)

    def _admit(self, path: Path) -> None:
        with open_dataset(path) as dataset:
            require_same_run(self._run, dataset.run, path)
            numbers = dataset.column("number").tolist()
            if self.kept.keys() & numbers:  # The last run stopped after merging this shard, but before deleting it.
                path.unlink()
                return
            self.kept |= zip(numbers, (dataset.column("cause") == "").tolist(), strict=True)
            if self._run.settings["balance"]:
                self.scenes |= zip(numbers, dataset.column("scene"), strict=True)
        self._files.append(path)


@contextmanager
def open_shards(output: Path, run: Run, resume: bool, overwrite: bool) -> Iterator[Shards]:
    """Claim `output` for this run alone."""
    shards = Shards(output, run)
    shards.folder.mkdir(exist_ok=True)
    with (shards.folder / "lock").open("w") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise UserError(f"another run is writing {output}. Choose another --output_file") from None
        try:
            for partial in (
                *shards.folder.glob(".*.partial.*"),
                *output.parent.glob(f".{glob.escape(output.stem)}.[0-9]*.partial{output.suffix}"),
            ):
                partial.unlink()
            shards.load(resume, overwrite)
            yield shards
        finally:
            if not any(shards.folder.glob("shard_*.hdf5")):
                shutil.rmtree(shards.folder, ignore_errors=True)
