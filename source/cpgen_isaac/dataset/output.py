"""Output files: refusing a bad path before any work, and writing so that no reader ever sees half a file."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from cpgen_isaac.errors import UserError


def check_output(path: Path, overwrite: bool, remedy: str = "--overwrite") -> None:
    """Make the file's folder, and raise unless the file may be written."""
    try:
        if path.is_dir():
            raise UserError(f"{path} is a folder. Name a file")
        if path.exists() and not overwrite:
            raise UserError(f"{path} exists. Choose another name, or pass {remedy}")
        path.parent.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=path.parent).close()
    except OSError as error:
        raise UserError(f"cannot write {path}: {error.strerror} ({error.filename})") from error


@contextmanager
def atomically(path: Path) -> Iterator[Path]:
    """A temporary name to write to. It becomes `path`, once on disk, if the block ends well."""
    temporary = path.with_name(f".{path.stem}.{os.getpid()}.partial{path.suffix}")
    try:
        yield temporary
        with temporary.open("rb") as file:
            os.fsync(file.fileno())
        temporary.replace(path)
    finally:
        temporary.unlink(missing_ok=True)


@contextmanager
def new_file(path: Path) -> Iterator[BinaryIO]:
    """A stream to `path`, written atomically. Through it a full disk is an ordinary OSError, even to HDF5."""
    with atomically(path) as temporary, temporary.open("w+b") as stream:
        yield stream
