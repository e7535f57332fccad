"""Following a page of the manual as a reader would, in an empty folder outside the repository.

| A block that opens with     | Is                                                               |
|-----------------------------|------------------------------------------------------------------|
| ```bash                     | run by bash, where `cpgen` and `python` are those under test     |
| ```bash interactive         | left out: it waits for a person                                  |
| ```LANGUAGE title="PATH"    | written to that file                                             |
| ```diff title="PATH"        | applied to it: each run of - lines becomes the + lines after it  |
"""

import os
import re
import shlex
import subprocess
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import pytest

DOCS = Path(__file__).parents[1] / "docs"


@dataclass(frozen=True)
class Block:
    info: str
    text: str

    @property
    def title(self) -> str | None:
        return next(iter(re.findall(r'title="(.+?)"', self.info)), None)


class Reader:
    """`printed` holds the stdout of each shell block that has run, by its text."""

    def __init__(self, folder: Path, programs: Path) -> None:
        self.folder, self.printed = folder, {}
        self.variables = os.environ | {"PATH": f"{programs}:{os.environ['PATH']}"}
        for name, arguments in (("cpgen", "-m cpgen_isaac"), ("python", "")):
            (programs / name).write_text(f'#!/bin/sh\nexec {shlex.quote(sys.executable)} {arguments} "$@"\n')
            (programs / name).chmod(0o755)

    @staticmethod
    def blocks(page: str) -> Iterator[Block]:
        text = (DOCS / page).read_text()
        return (Block(*found) for found in re.findall(r"^```(.*?)\n(.*?)^```$", text, re.DOTALL | re.MULTILINE))

    def follow(self, page: str) -> None:
        for block in self.blocks(page):
            self.do(block)

    def do(self, block: Block) -> None:
        if block.info == "bash":
            self.printed[block.text] = self.run(block.text)
        elif block.title and block.info.startswith("diff"):
            self._edit(self.folder / block.title, block.text)
        elif block.title:
            (self.folder / block.title).parent.mkdir(parents=True, exist_ok=True)
            (self.folder / block.title).write_text(block.text)

    def run(self, commands: str) -> str:
        result = subprocess.run(
            ["bash", "-ec", commands], cwd=self.folder, env=self.variables, capture_output=True, text=True
        )
        assert result.returncode == 0, f"{commands}\n{result.stdout}\n{result.stderr}"
        return result.stdout

    def output_of(self, command: str) -> str:
        """What the last block that holds `command` printed."""
        return [output for text, output in self.printed.items() if command in text][-1]

    @staticmethod
    def _edit(path: Path, diff: str) -> None:
        for removed, added in re.findall(r"((?:^-.*\n)+)((?:^\+.*\n)*)", diff, re.MULTILINE):
            old, new = (re.sub("^.", "", lines, flags=re.MULTILINE) for lines in (removed, added))
            assert path.read_text().count(old) == 1, f"{path.name} does not hold this once:\n{old}"
            path.write_text(path.read_text().replace(old, new))


@pytest.fixture
def reader(tmp_path, tmp_path_factory):
    return Reader(tmp_path, tmp_path_factory.mktemp("programs"))
