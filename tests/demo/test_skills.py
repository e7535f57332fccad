import numpy as np
import pytest

from cpgen_isaac.demo.extract import load_constraints
from cpgen_isaac.errors import UserError
from cpgen_isaac.task.registry import find_task

TASK = find_task("StackThree")
CLEAN = (TASK.folder / "skills.yaml").read_text()


def load(tmp_path, content):
    (tmp_path / "skills.yaml").write_bytes(content.encode() if isinstance(content, str) else content)
    return load_constraints(TASK, TASK.folder / "source.hdf5", tmp_path / "skills.yaml")


@pytest.mark.parametrize(
    "saved",
    [
        CLEAN.replace("\n", "\r\n"),
        CLEAN.encode("utf-8-sig"),
        CLEAN.encode("utf-16"),
        CLEAN.replace("0.02", "2e-2"),
        CLEAN.replace(": cube", ": CUBE"),
    ],
    ids=["crlf", "bom", "utf-16", "exponent", "case"],
)
def test_a_file_as_people_save_it_reads_like_a_clean_one(tmp_path, saved):
    for clean, found in zip(load(tmp_path, CLEAN), load(tmp_path, saved), strict=True):
        assert found.skill == clean.skill and np.array_equal(found.targets, clean.targets)


@pytest.mark.parametrize(
    ("skills", "message"),
    [
        ("{steps: [30, 66], reference: cubeZ}", r"skills\[0\].*unknown object 'cubeZ'.*cubeA, cubeB, cubeC"),
        ("{steps: [30, 9999], reference: cubeA}", r"\[30, 9999\].*within the demo's 0 to \d+"),
        ("{steps: [66, 30], reference: cubeA}", "not a range"),
        ("{steps: [0, 20], reference: cubeA}", "does not close on cubeA"),
        ("{steps: [30, 66], reference: cubeC}", "from cubeC"),
        ("{steps: [30, 66], reference: cubeA}", r"lets go at step \d+"),
        ("{steps: [30, 66], reference: cubeA}, {steps: [50, 140], reference: cubeB}", "before the skill above it ends"),
        ("{steps: [108, 142], reference: cubeB, actor: cubeA}", "cubeA is not in the hand"),
        ("{steps: [30, 66], refrence: cubeA}", r"skills\[0\].refrence: unknown key"),
        ("{steps: [30, 66], reference: cubeA, keypoints: [[0, 0, 0], [0, 0, 0.1], [0, 0, 0.2]]}", "not on one line"),
        ("{steps: [30, 66], reference: cubeA, keypoints: [[0, 0, 0], [20, 0, 0], [0, 20, 0]]}", "metre"),
        ("{steps: [30, 66], reference: cubeA, symmetries: [{axis: z}]}", "either `order` or `angles`"),
        ("{steps: [30, 66], reference: cubeA, symmetries: [{order: 36}, {order: 4, axis: x}]}", "144 turns"),
        ("", "at least 1 item"),
    ],
)
def test_mistakes_are_named(tmp_path, skills, message):
    with pytest.raises(UserError, match=message):
        load(tmp_path, f"skills: [{skills}]")
