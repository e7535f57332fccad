import sys
from pathlib import Path

import pytest

from cpgen_isaac.task.registry import find_task
from cpgen_real.rehearsal.stage import open_stage

sys.path.append(str(Path(__file__).parent))  # For scripted_policies.


@pytest.fixture(scope="session")
def task():
    return find_task("LiftG")


@pytest.fixture
def stage(task):
    with open_stage(task.cell, size=(84, 84)) as stage:
        yield stage


@pytest.fixture
def rig(stage):
    with stage.rig() as rig:
        yield rig
