import json
import re
import shutil
from pathlib import Path

import h5py
import numpy as np
import pytest
from playwright.sync_api import expect

from cpgen_isaac.demo.source import read_source
from cpgen_isaac.task.registry import find_task


def act(page, action):
    """Do something that moves the arm, and wait until all is at rest. Returns the seconds recorded."""
    status = page.get_by_text(re.compile(r"s recorded"))
    before = status.inner_text()
    action()
    expect(status).not_to_have_text(before)
    expect(status).not_to_contain_text("Moving")
    return float(status.inner_text().split()[0])


def press(page, keys):
    return act(page, lambda: [page.keyboard.press(key) for key in keys])


@pytest.mark.slow
def test_mouse_keys_and_undo_and_nothing_is_lost_with_the_tab_or_the_process(served, tab, drag_up_arrow, tmp_path):
    server = served("record", "--task", "Lift", "--output_file", "lift.hdf5")
    assert server.url.startswith("http://127.0.0.1:")
    with tab(server.url) as page:
        expect(page.get_by_text("○ cube raised")).to_be_visible()
        expect(page.get_by_role("button", name="Save")).to_be_disabled()
        dragged = act(page, lambda: drag_up_arrow(page, 50))
        longest = press(page, "l" * 30)
        assert longest > dragged + 1 and press(page, "z") == dragged
        assert press(page, ["Control+Shift+z"]) == longest and press(page, ["Control+z"]) == dragged
        seconds = press(page, "j" * 4 + "g")
    with tab(server.url) as page:
        expect(page.get_by_text(f"{seconds} s recorded")).to_be_visible()
        expect(page.get_by_role("button", name="Open the gripper")).to_be_visible()
    status, printed = server.interrupt()
    assert status == 130 and "--input_file lift.unfinished.hdf5" in printed

    draft = tmp_path / "lift.unfinished.hdf5"
    assert sorted(tmp_path.iterdir()) == [tmp_path / "lift.takes", draft]
    assert len(read_source(tmp_path / "lift.takes/take.hdf5")) == pytest.approx(20 * longest, abs=1.1)
    demo = read_source(draft)
    path = demo.T_world_tool[:, :3] - demo.T_world_tool[0, :3]
    assert len(demo) == pytest.approx(20 * seconds, abs=1.1) and demo.closed[-1]
    assert path[-1, 2] < -0.02, "the drag lowered it"
    assert path[-1, 1] == pytest.approx(-0.02, abs=0.002) and path[:, 1].max() < 0.002, "L was undone, and J was not"
    with h5py.File(draft) as file:
        assert not file["data/demo_0"].attrs["success"]


@pytest.mark.slow
def test_a_lift_recorded_in_two_sittings_annotates_and_generates(served, tab, cpgen, tmp_path):
    command = ("record", "--task", "Lift", "--output_file", "lift.hdf5", "--seed", 3)
    (tmp_path / "lift.skills.yaml").write_text("of an earlier demo")
    server = served(*command)
    with tab(server.url) as page:
        act(page, page.get_by_role("button", name="cube", exact=True).click)
    server.hang_up()
    demo = read_source(tmp_path / "lift.unfinished.hdf5")
    drop = demo.T_world_tool[-1, 2] - demo.T_world_object["cube"][-1, 2]

    server = served(*command, "--input_file", "lift.unfinished.hdf5")
    with tab(server.url) as page:
        press(page, "o" * round(drop / 0.005) + "g" + "u" * 14)
        expect(page.get_by_text("✓ cube raised")).to_be_visible()
        page.get_by_role("button", name="Save").click()
        status, printed = server.finish()
    assert status == 0 and "cpgen generate" in printed
    assert sorted(path.name for path in tmp_path.iterdir()) == ["lift.hdf5", "lift.skills.old.yaml"]
    resumed = read_source(tmp_path / "lift.hdf5")
    assert np.allclose(resumed.T_world_tool[: len(demo)], demo.T_world_tool, atol=1e-4)

    options = "--task LiftG --input_file lift.hdf5 --num_attempts 20 --obs state --workers 1 --no_preview --json"
    result = cpgen("generate", *options.split(), "--output_file", "lifts.hdf5", cwd=tmp_path)
    assert result.returncode == 0, result.stderr
    assert json.loads(result.stdout)["demos"] >= 18


@pytest.mark.slow
def test_starting_again_and_stopping_leaves_the_resumed_take_as_it_was(served, tab, tmp_path):
    draft = Path(shutil.copy(find_task("Lift").folder / "source.hdf5", tmp_path / "lift.unfinished.hdf5"))
    before = read_source(draft)
    server = served("record", "--task", "Lift", "--output_file", "lift.hdf5", "--input_file", draft)
    with tab(server.url) as page:
        assert act(page, page.get_by_role("button", name="Start again").click) < 1
    assert server.interrupt()[0] == 130
    assert np.allclose(read_source(draft).T_world_tool[: len(before)], before.T_world_tool, atol=0.005)


@pytest.mark.slow
def test_the_script_is_recorded_with_no_page(cpgen, tmp_path):
    result = cpgen("record", "--task", "Lift", "--scripted", "--output_file", tmp_path / "lift.hdf5")
    assert result.returncode == 0 and "grasp cube starts" in result.stdout
    assert np.ptp(read_source(tmp_path / "lift.hdf5").T_world_object["cube"][:, 2]) > 0.06


@pytest.mark.slow
def test_a_failed_take_is_viewed_with_its_cause(cpgen, served, tab, tmp_path):
    cpgen("new", "mine", cwd=tmp_path)
    path = tmp_path / "mine" / "task.py"
    path.write_text(path.read_text().replace("    arm.place(", "    # arm.place("))
    result = cpgen("record", "--task", "mine", "--scripted", "--overwrite", cwd=tmp_path)
    server = served("view", result.stderr.split()[-1], "--task", "mine")
    with tab(server.url) as page:
        expect(page.get_by_text(re.compile("block within the walls of bowl")).first).to_be_visible()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("", "Give an --output_file"),
        ("--output_file taken.hdf5", "taken.hdf5 exists"),
        ("--output_file half.hdf5 --overwrite", "--input_file half.unfinished.hdf5 to carry on"),
        ("--output_file new.hdf5 --input_file {} --seed 3", "was not recorded with --seed 3"),
    ],
)
def test_no_recording_is_replaced_unasked(cpgen, tmp_path, arguments, message):
    for name in ("taken.hdf5", "half.unfinished.hdf5"):
        (tmp_path / name).write_text("precious")
    result = cpgen(
        "record", "--task", "Lift", *arguments.format(find_task("Lift").folder / "source.hdf5").split(), cwd=tmp_path
    )
    assert result.returncode == 1 and message in result.stderr
    assert all(path.read_text() == "precious" for path in tmp_path.iterdir())
