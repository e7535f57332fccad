"""`annotate` tries its proposal in physics."""

import json
import shutil

import pytest

import cpgen_isaac
from cpgen_isaac.dataset.reader import open_dataset
from cpgen_isaac.dataset.records import Simulator
from cpgen_isaac.demo.skills import Skills
from cpgen_isaac.rollout.scripted import record_source
from cpgen_isaac.schema import read_yaml
from cpgen_isaac.task.registry import find_task

pytestmark = pytest.mark.slow

TASK = """
from cpgen_isaac.geometry import pose
from cpgen_isaac.geometry.model import ObjectModel
from cpgen_isaac.geometry.part import box
from cpgen_isaac.task.predicates import near, released
from cpgen_isaac.task.script import pointing_down
from cpgen_isaac.task.task import Distractors, Placement, Task
from cpgen_tasks.cells import simulation_cell

BAR = ObjectModel((box((0.12, 0.03, 0.03), (0, 0, 0.015)),), sites={"end": (0.06, 0, 0)})
MAT = ObjectModel((box((0.3, 0.1, 0.004), (0, 0, 0.002)),), fixed=True, sites={"spot": (0, 0, 0.004)})

def success(state):
    return near(state, ("bar", "end"), ("mat", "spot"), 0.005) | released(state, "bar")

def script(arm):
    arm.pick("bar", arm.at("bar", pointing_down((0, 0, 0.018))))
    arm.place(arm.at("mat", pose.make((-0.06, 0, 0.005))))

TASK = Task(
    "Bar",
    simulation_cell("B"),
    {"bar": BAR, "mat": MAT, "can": ObjectModel((box((0.04, 0.04, 0.05)),))},
    {
        "bar": Placement((-0.1, 0), (-0.2, -0.15)),
        "mat": Placement((-0.05, 0), (0.15, 0.2)),
        "can": Placement((0.15, 0.2), (-0.2, -0.1)),
    },
    success,
    scale_ranges={"bar": (1.2, 1.5)},
    script=script,
    distractors=Distractors(["can"], (0, 1)),
)
"""


@pytest.fixture
def bar(tmp_path):
    """A task with a demo and no skills. Its first proposal fails."""
    (tmp_path / "task.py").write_text(TASK)
    record_source(find_task(tmp_path), tmp_path / "source.hdf5", Simulator())
    return tmp_path


def test_check_judges_the_proven_skills(bar):
    result = cpgen_isaac.check(task=bar, num_attempts=6, obs="state")
    assert result.ok and result.demos == 6 and not (bar / "skills.yaml").exists()


def test_learn_trains_on_the_proven_skills_among_distractors(bar):
    result = cpgen_isaac.learn(task=bar, output_dir=bar / "run", max_minutes=0.1, num_episodes=2, no_relabel=True)
    with open_dataset(bar / "run/demos.hdf5") as demos:
        assert demos.run.settings["answers"] and len(demos) > 0.8 * len(demos.column("number"))
        assert {"can" in demos.demo(index).scene.present for index in range(len(demos))} == {True, False}
    assert result.steps > 0 and result.episodes == 2


def test_keypoints_that_fail_on_new_shapes_are_replaced_and_a_resumed_run_keeps_them(cpgen, bar, tmp_path):
    """The base of a longer bar is centred where the demo's was, which puts its end beyond the spot."""
    command = ["generate", "--task", tmp_path, "--output_file", tmp_path / "bar.hdf5", "--obs", "state", "--json"]
    command += ["--workers", 1, "--no_preview"]
    first = cpgen(*command, "--num_attempts", 4)
    assert "so its skills were proposed" in first.stderr and json.loads(first.stdout)["demos"] == 4
    again = cpgen(*command, "--num_attempts", 6, "--resume")
    assert "so its skills were proposed" not in again.stderr and json.loads(again.stdout)["demos"] == 6

    assert cpgen("annotate", "--task", tmp_path, "--no_proof").returncode == 0
    unproven = read_yaml(tmp_path / "skills.yaml", Skills).skills[1]
    assert sum(point[0] for point in unproven.keypoints) == pytest.approx(0, abs=0.01)


def test_skills_that_cannot_redo_their_demo_are_an_error_and_replace_nothing(cpgen, tmp_path):
    for name in ("task.py", "source.hdf5", "skills.yaml"):
        shutil.copy(find_task("Lift").folder / name, tmp_path)
    before = (tmp_path / "skills.yaml").read_text()
    with (tmp_path / "task.py").open("a") as file:
        file.write("\nfrom dataclasses import replace\nTASK = replace(TASK, horizon=20)\n")
    result = cpgen("annotate", "--task", tmp_path, "--overwrite")
    assert result.returncode == 1 and "no proposal can redo" in result.stderr and "too long" in result.stderr
    assert (tmp_path / "skills.yaml").read_text() == before
    assert read_yaml(tmp_path / "skills.failed.yaml", Skills).skills[0].reference == "cube"
