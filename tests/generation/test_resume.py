"""Resuming and replaying: an edited task is never mixed in unsaid, and what 0.2.0 wrote still serves."""

import json
import shutil
from dataclasses import replace
from pathlib import Path

import h5py
import pytest

import cpgen_isaac as cpgen
from cpgen_isaac.dataset.reader import open_dataset
from cpgen_isaac.generation.run.config import GenerationSettings, describe_sources

TWIN = Path(__file__).parents[1] / "dataset/format_1_twin.hdf5"  # One MugHangingG demo that 0.2.0 generated.
QUICK = {"obs": "state", "no_preview": True, "workers": 1}


def edit(folder, old, new):
    text = (folder / "task.py").read_text()
    assert old in text
    (folder / "task.py").write_text(text.replace(old, new, 1))


def as_from_0_2_0(path, folder):
    with h5py.File(path, "r+") as file:
        settings = json.loads(file["run"].attrs["settings"])
        for key in ("task_definition", "task_installed", "images"):
            settings.pop(key, None)
        cell = json.loads(file["run"].attrs["cell"])
        del cell["cameras"]["appearance"]
        file["run"].attrs["cell"] = json.dumps(cell)
        file["run"].attrs["settings"] = json.dumps(settings | {"task": str(folder)})


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    root = tmp_path_factory.mktemp("own")
    cpgen.new(root / "tidy")
    cpgen.generate(task=root / "tidy", num_demos=1, output_file=root / "data.hdf5", **QUICK)
    return root


@pytest.fixture
def own(made, tmp_path):
    """The task and its dataset, moved to another folder."""
    return shutil.copytree(made / "tidy", tmp_path / "moved"), Path(shutil.copy(made / "data.hdf5", tmp_path))


@pytest.mark.parametrize("old_file", [False, True])
def test_a_moved_and_commented_task_resumes_and_an_edited_one_does_not(made, own, old_file):
    folder, data = own
    assert str(made).encode() not in data.read_bytes()
    if old_file:
        as_from_0_2_0(data, made / "tidy")
    edit(folder, "TASK = ", "# A comment.\nTASK = ")
    assert cpgen.generate(task=folder, num_demos=1, output_file=data, resume=True, **QUICK).demos == 1
    before = data.read_bytes()
    edit(folder, "Placement(x=(", "Placement(x=(-0.01 + ")
    with pytest.raises(cpgen.UserError, match="another definition of the task: .*placement"):
        cpgen.generate(task=folder, num_demos=2, output_file=data, resume=True, **QUICK)
    assert data.read_bytes() == before


def test_skills_that_0_2_0_proposed_otherwise_are_named_as_the_cause_and_their_file_resumes(made, own):
    folder, data = own
    as_from_0_2_0(data, made / "tidy")
    skills, before = (folder / "skills.yaml").rename(folder / "old.yaml"), data.read_bytes()
    with pytest.raises(cpgen.UserError, match="begun by 0.2.0.*0.2.0's `cpgen annotate`.*--skills"):
        cpgen.generate(task=folder, num_demos=2, output_file=data, resume=True, **QUICK)
    assert data.read_bytes() == before
    assert cpgen.generate(task=folder, num_demos=1, output_file=data, resume=True, skills=[skills], **QUICK).demos == 1


def test_a_wide_doors_path_is_read_as_0_2_0_read_it():
    """Both the skills and the digest are what 0.2.0 made of this demo."""
    task, skills = (
        Path(__file__).parents[2] / "scripts/benchmarks/user_tasks/cupboard",
        Path(__file__).with_name("format_1_door.yaml"),
    )
    now = GenerationSettings(task, skills_files=[skills])
    then = replace(now, begun_by_0_2_0={"force": 20.0})
    assert describe_sources(now.sources)["sources"] != describe_sources(then.sources)["sources"] == ["af4d3a6a9e2ad53a"]


def test_a_replay_runs_only_a_task_that_it_is_given_and_says_if_it_has_changed(own, capfd):
    folder, data = own
    with pytest.raises(cpgen.UserError, match="not installed. Name its folder with --task"):
        cpgen.replay(data)
    assert cpgen.replay(data, task=folder).succeeded == 1 and "changed" not in capfd.readouterr().err
    edit(folder, "return inside(", 'return {"high": state.height("block") - 0.5} | inside(')
    assert cpgen.replay(data, task=folder).succeeded == 0 and "`success` has changed" in capfd.readouterr().err


def test_a_run_that_keeps_nothing_replaces_no_earlier_failures(own):
    folder, data = own
    edit(folder, "TASK = Task(", "TASK = Task(horizon=5,")
    data.with_suffix(".failed.hdf5").write_text("earlier")
    with pytest.raises(cpgen.FellShort, match="too long") as raised:
        cpgen.generate(task=folder, num_attempts=1, output_file=data, overwrite=True, **QUICK)
    assert raised.value.result.file == str(data.with_suffix(".failed.2.hdf5"))
    assert data.with_suffix(".failed.hdf5").read_text() == "earlier" and cpgen.inspect(data).demos == 1


@pytest.mark.slow
def test_a_twins_dataset_of_0_2_0_resumes_in_its_own_cell_and_replays(tmp_path):
    data = Path(shutil.copy(TWIN, tmp_path))
    for demos in (2, 3):  # The second time, the file has been rewritten by this release.
        assert (
            cpgen.generate(task="MugHangingG", num_demos=demos, output_file=data, resume=True, **QUICK).demos == demos
        )
    with open_dataset(TWIN) as old, open_dataset(data) as new:
        assert new.run.cell == old.run.cell and (new.demo(0).arrays["actions"] == old.demo(0).arrays["actions"]).all()
    assert cpgen.replay(data).succeeded == 3
