import subprocess
import sys
from pathlib import Path

import pytest

DATA = Path(__file__).parents[2] / "shared" / "data"


@pytest.fixture(scope="session")
def cpgen():
    """Runs the command line in a process of its own."""

    def run(*arguments, **options):
        command = [sys.executable, "-m", "cpgen_isaac", *map(str, arguments)]
        return subprocess.run(command, capture_output=True, text=True, **options)

    return run


@pytest.fixture(scope="session")
def stack_dataset(cpgen, tmp_path_factory):
    """The README's command, for three demos."""
    path = tmp_path_factory.mktemp("stack") / "stack.hdf5"
    result = cpgen("generate", "--task", "StackThreeG", "--num_demos", 3, "--output_file", path)
    assert result.returncode == 0, result.stderr
    path.with_suffix(".txt").write_text(result.stdout)
    return path


@pytest.fixture
def outside_data():
    """Finds a file of outside data, which is not part of the project."""

    def find(name):
        if not (DATA / name).exists():
            pytest.skip(f"the outside data file {name} is absent")
        return DATA / name

    return find


@pytest.fixture(scope="session")
def device():
    """CUDA where there is one: PhysX cannot use both kinds of device in one process."""
    import torch

    return "cuda:0" if torch.cuda.is_available() else "cpu"
