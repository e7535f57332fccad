"""`cpgen check` on tasks that are broken on purpose. Where it suggests a change, the change is tried."""

import json
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from cpgen_isaac.checking import camera_check, source_check
from cpgen_isaac.checking.checker import Check
from cpgen_isaac.checking.narrowing import best_cut
from cpgen_isaac.checking.spans import sample_with_values, spans_of
from cpgen_isaac.checking.start_check import bad_starts
from cpgen_isaac.dataset.reader import open_dataset
from cpgen_isaac.dataset.records import Attempt
from cpgen_isaac.generation.run.config import GenerationSettings
from cpgen_isaac.generation.run.wave import run_attempts
from cpgen_isaac.geometry.shape import Fit, Scale
from cpgen_isaac.geometry.warp import Flow
from cpgen_isaac.task.registry import find_task
from cpgen_isaac.task.sampling import sample_scene
from cpgen_isaac.task.shape_randomization import Mesh, ShapeRandomization
from cpgen_isaac.task.template import new_task
from cpgen_isaac.task.warps import Warps

ON_THE_TABLE = "anywhere(source=(0, 0, 0))"


def changed(folder, original, changes, file="task.py"):
    """The folder of a copy of a task, with some text replaced."""
    path = new_task(folder, original).folder / file
    text = path.read_text().replace("import Margins,", "import Margins, Placement,")
    for old, new in changes.items():
        assert old in text
        text = text.replace(old, new, 1)
    path.write_text(text)
    return str(folder)


def problems(check):
    return {(each.about, each.name): each for each in check.findings if each.level == "problem"}


@pytest.mark.slow
def test_a_range_out_of_reach_is_narrowed_to_one_that_works(tmp_path, device):
    placement = "Placement((-0.2, {}), (-0.2, 0.2))"
    far = changed(tmp_path / "far", "Lift", {ON_THE_TABLE: placement.format(0.39)})
    (tmp_path / "cell.yaml").write_text("table: {position: [0.66, 0, -0.112]}")
    check = Check(GenerationSettings(f"{far}:poses", obs="state", cell_file=tmp_path / "cell.yaml"), 24, device)
    (finding,) = check.findings
    assert (finding.level, finding.name) == ("problem", "cube x") and "unreachable" in finding.message
    assert finding.narrowed[0] == -0.2 and 0.08 < finding.narrowed[1] < 0.2
    fixed = changed(tmp_path / "fixed", "Lift", {ON_THE_TABLE: placement.format(finding.narrowed[1])})
    again = run_attempts(
        GenerationSettings(f"{fixed}:poses", 1, cell_file=tmp_path / "cell.yaml"), range(16), 16, device
    )
    assert sum(not attempt.failure for attempt in again) >= 15


@pytest.mark.slow
def test_a_scale_too_wide_for_the_gripper_through_the_command(cpgen, tmp_path):
    wide = changed(tmp_path / "wide", "Lift", {ON_THE_TABLE: "Placement((0, 0), (0, 0))"})
    output = tmp_path / "check.hdf5"
    arguments = "--scale_range", "cube=1,3", "--num_attempts", 16, "--json", "--output_file", output
    result = cpgen("check", "--task", wide, *arguments)
    summary = json.loads(result.stdout)
    assert result.returncode == 1 and result.stderr.endswith("problems with: range 'cube scale'\n")
    (finding,) = summary["findings"]
    assert "too wide" in finding["message"] and 0.065 < 0.04 * finding["narrowed"][1] < 0.08
    assert f"--scale_range cube=1,{finding['narrowed'][1]:g}" in finding["change"]
    assert summary["source_scenes"] == [True] and summary["seconds_per_1000_demos"] > 0
    with open_dataset(output) as dataset:
        assert dataset.attempt(finding["attempt"]).failure
        assert sum(dataset.kept_rows < 16) == summary["demos"]


def test_an_object_that_outgrew_its_demo(tmp_path, device):
    big = changed(tmp_path / "big", "Lift", {"block(0.04": "block(0.09", ON_THE_TABLE: "Placement((0, 0.1), (0, 0))"})
    check = Check(GenerationSettings(f"{big}:poses"), 4, device)
    skill, demo = check.findings
    assert skill.name == "lift the cube" and "own scene fails: too wide" in skill.message and "80 mm" in skill.change
    assert "cube was 40 x 40 x 40 mm, and that is now 90 x 90 x 90 mm" in demo.message
    assert check.summary(1)["seconds_per_1000_demos"] is None


def test_a_range_wholly_out_of_reach(tmp_path, device):
    gone = changed(tmp_path / "gone", "Lift", {ON_THE_TABLE: "Placement((0.33, 0.37), (0, 0))"})
    found = problems(Check(GenerationSettings(f"{gone}:poses", obs="state"), 4, device))
    assert found.keys() == {("skill", "lift the cube"), ("range", "cube x")}
    assert found["range", "cube x"].change == "move it towards 0"


@pytest.mark.slow
def test_a_wrong_reference(tmp_path, device):
    """The demo's own scene still works, and the failures show only at the end of the last skill."""
    wrong = changed(tmp_path / "wrong", "StackThree", {"reference: cubeB": "reference: cubeC"}, "skills.yaml")
    (finding,) = Check(GenerationSettings(f"{wrong}:poses", obs="state"), 8, device).findings
    assert finding.name == "stack cubeA on cubeB" and finding.change.startswith("set `reference: cubeB`")


@pytest.mark.slow
def test_warps_that_are_too_strong(tmp_path, device):
    """A heavy, slippery block is squeezed out of the fingers once its sides slope."""
    changes = {
        ON_THE_TABLE: "Placement((0, 0), (0, 0))",
        "SCALE_RANGE}": "(1, 1)}",
        "RED)}": "RED)}, physics={'cube': Physics((0.4, 0.4), (0.2, 0.2))}",
        "Placement,": "Physics, Placement,",
    }
    randomization = ShapeRandomization(warps={"cube": Warps(taper=0.6, bend=0, stretch=0, along="z")})
    (tmp_path / "cell.yaml").write_text("gripper: {friction: 0.2}")
    slippery = GenerationSettings(
        changed(tmp_path / "slippery", "Lift", changes),
        obs="state",
        randomization=randomization,
        cell_file=tmp_path / "cell.yaml",
    )
    assert [finding.name for finding in Check(slippery, 16, device).findings] == ["cube warps"]


def test_a_mesh_that_fails_is_named(tmp_path, device):
    def cube(name, factor):
        scales, still = (factor,) * 3, Flow(np.zeros((1, 3)), np.zeros((1, 3)), reach=1.0, steps=1)
        return Mesh(name, name, find_task("Lift").objects["cube"].reshaped(Scale(scales)), Fit(name, scales, still))

    lift = changed(tmp_path / "lift", "Lift", {ON_THE_TABLE: "Placement((0, 0), (0, 0))"})
    randomization = ShapeRandomization({"cube": [cube("die", 0.8), cube("crate", 2.2)]})
    (finding,) = Check(
        GenerationSettings(f"{lift}:poses", obs="state", randomization=randomization), 6, device
    ).findings
    assert (finding.about, finding.name) == ("mesh", "crate") and "all 3 attempts fail: too wide" in finding.message


def test_a_demo_from_elsewhere_is_laid_out_on_our_table(outside_data):
    foreign = GenerationSettings("StackThree", input_files=[outside_data("mimicgen_stack_three.hdf5")])
    (demo,), ((path, _),) = foreign.demos, foreign.source_files
    poses = source_check.demo_scene(foreign.task, demo, path).poses
    recorded = demo.T_world_object["cubeA"][0] - demo.T_world_object["cubeC"][0]
    assert np.allclose((poses["cubeA"] - poses["cubeC"])[:2], recorded[:2])
    assert np.allclose(np.mean([*poses.values()], axis=0)[:2], foreign.task.cell.table.position[:2])


def test_a_missing_skill():
    stack = GenerationSettings("StackThree")
    skills = stack.annotations[0].skills
    assert not [*source_check.wrong_skills(stack.task, stack.demos[0], skills)]
    grasp, place = source_check.wrong_skills(stack.task, stack.demos[0], skills[:2])
    assert "no skill covers" in grasp.message and "cubeC meets cubeA" in place.message


def test_bad_starts(tmp_path, device):
    changes = {
        "y=(0.05, 0.25)": "y=(0.5, 0.6)",
        'inside(state, "block", "bowl") | upright(state, "bowl")': "upright(state, 'block')",
    }
    broken = GenerationSettings(changed(tmp_path / "broken", None, changes))
    attempts = [Attempt(number, sample_scene(broken.task, 0, number)) for number in range(2)]
    success, bowl = bad_starts(broken.task, attempts, broken.simulator(device))
    assert "before the arm moves, in 2 of 2" in success.message and bowl.name == "bowl" and "itself" in bowl.message


@pytest.fixture(scope="module")
def lifts(device):
    return run_attempts(GenerationSettings("LiftG"), range(4), 4, device)


def blind_spots(attempts, cell_file, text):
    cell_file.write_text(text)
    lift = GenerationSettings("LiftG", cell_file=cell_file)
    return [*camera_check.blind_spots(camera_check.sightings(lift, attempts), lift.task.cell)]


def test_a_camera_that_faces_away_is_aimed_at_the_table(lifts, tmp_path):
    (finding,) = blind_spots(lifts, tmp_path / "cell.yaml", "cameras: {front: {orientation: [0, 0.7071, 0, 0.7071]}}")
    assert (finding.level, finding.name) == ("problem", "front") and "out of its view" in finding.message
    assert not blind_spots(lifts, tmp_path / "cell.yaml", finding.change.partition("file: ")[2])


@pytest.mark.parametrize(
    ("cell", "camera", "reason"),
    [
        ("obstacles: [{position: [1.1, 0, 0.4], size: [0.02, 0.6, 0.6]}]", "front", "hidden by obstacle_0"),
        ("cameras: {front: {height: 2, width: 2}}", "front", "smaller than a pixel"),
        ("cameras: {wrist: {orientation: [1, 0, 0, 0]}}", "wrist", "out of its view"),
        ("hand_attachments: [{position: [0.05, 0, 0.03], size: [0.1, 0.1, 0.01]}]", "wrist", "hidden by the robot"),
    ],
)
def test_each_reason_not_to_see(lifts, tmp_path, cell, camera, reason):
    (finding,) = blind_spots(lifts, tmp_path / "cell.yaml", cell)
    assert finding.name == camera and reason in finding.message


@pytest.mark.parametrize("name", ["HammerCleanupG", "WineGlassHangingG", "ThreadingG"])
def test_a_scene_gives_back_the_values_that_it_was_drawn_with(name):
    task = find_task(name)
    assert sample_with_values(task, 3, 5)[0].to_json() == sample_scene(task, 3, 5).to_json()
    for span in spans_of(task):
        value = float(span.stops(5)[3])
        drawn = sample_with_values(span.set(task, (value, value)), 3, 5)[1][span.name]
        assert drawn == pytest.approx(value, abs=2 if span.key == "yaw" else 0.1 if span.key == "scale" else 1e-6)


@pytest.mark.parametrize("name", ["RealHammerCleanup", "WineGlassHanging", "Kitchen"])
def test_the_demos_scene_is_rebuilt_on_a_table_that_has_moved(name):
    own = GenerationSettings(name)
    table = own.task.cell.table
    table = table.model_copy(update={"position": tuple(np.add(table.position, (0.1, 0, -0.03)))})
    task, path = replace(own.task, cell=own.task.cell.model_copy(update={"table": table})), own.source_files[0][0]
    for key, T_base_object in source_check.demo_scene(task, own.demos[0], path).poses.items():
        recorded = own.demos[0].T_world_object[key][0]
        assert np.allclose(T_base_object[:3], recorded[:3] + (0.1, 0, -0.03), atol=1e-4)
        assert abs(T_base_object[3:] @ recorded[3:]) > 0.9999
    assert not [*source_check.changed_objects(task, path)]


@settings(max_examples=40, derandomize=True, deadline=None)
@given(st.integers(0, 2**32), st.floats(0, 0.3), st.floats(0.5, 0.85))
def test_the_best_cut_is_the_part_that_works(seed, low, high):
    values = np.append(np.random.default_rng(seed).random(40), [0.4, 1])
    kept = (low <= values) & (values <= high)
    assert best_cut(values, kept).ends == (values[kept].min(), values[kept].max())
    assert best_cut(values, np.ones(42, bool)) is best_cut(values, np.zeros(42, bool)) is None
