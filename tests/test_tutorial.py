"""The manual's pages on a task of one's own, followed block by block."""

import json
import re
import shlex
import sys

import pytest
from uv import find_uv_bin

pytestmark = pytest.mark.slow


def test_the_tutorial_puts_a_pen_in_a_cup(reader):
    reader.follow("tutorial.md")
    suggested = float(re.search(r"set x=\(-0\.1, (\S+)\) in the Placement of cup", reader.output_of("cpgen check"))[1])
    assert 0.2 <= suggested < 0.35
    result = json.loads(reader.run("cpgen inspect pen.hdf5 --json"))
    assert result["demos"] == result["distinct_shapes"] == 100 and result["yield"] >= 0.85
    assert "<html" in (reader.folder / "pen.html").read_text()


def test_a_task_in_a_users_package_is_an_isaac_lab_environment(reader):
    """The package goes into a folder of its own, and not into the environment that runs the tests."""
    for block in reader.blocks("tasks.md"):
        if block.title or block.text.startswith("cpgen new my_lab"):
            reader.do(block)
    reader.run(
        shlex.join([find_uv_bin(), "pip", "install", "-p", sys.executable, "--no-deps", "--target", "site", "."])
    )
    reader.variables["PYTHONPATH"] = f"{reader.folder / 'site'}:{reader.variables.get('PYTHONPATH', '')}"
    listed = reader.run("rm -r my_lab pyproject.toml; cpgen tasks; python -m isaaclab list_envs").split()
    assert {"TidyG", "CpGen-Tidy-Franka", "CpGen-Tidy-Geometry-Franka"} <= set(listed)
    assert "torch.Size([4, 84, 84, 1])" in reader.run("python try_env.py").splitlines()
