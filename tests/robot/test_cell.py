import numpy as np
import pytest

from cpgen_isaac.errors import UserError
from cpgen_isaac.robot.cell import Cell
from cpgen_isaac.schema import read_yaml
from cpgen_isaac.task.registry import find_task

DEFAULT = find_task("Lift").cell


def read(tmp_path, text):
    (tmp_path / "cell.yaml").write_text(text)
    return read_yaml(tmp_path / "cell.yaml", Cell, defaults=DEFAULT)


def test_a_file_changes_only_what_it_names(tmp_path):
    cell = read(tmp_path, "cameras: {front: {width: 160}}\ngripper: {delay: 1e-1}")
    assert (cell.cameras.front.width, cell.gripper.delay) == (160, 0.1)
    assert cell.cameras.front.position == DEFAULT.cameras.front.position and cell.table == DEFAULT.table


def test_custom_fingers_face_each_other(tmp_path):
    cell = read(tmp_path, "gripper: {fingers: [{position: [0, 0.01, 0.05], size: [0.02, 0.02, 0.1]}]}")
    (left,), (right,) = cell.link_parts("panda_leftfinger"), cell.link_parts("panda_rightfinger")
    assert np.allclose([left.vertices.mean(0), right.vertices.mean(0)], [(0, 0.01, 0.05), (0, -0.01, 0.05)])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("tabel: {}", "tabel: unknown key"),
        ("table: {position: [1, 2]}", r"table.position\[2\]: missing"),
        ("table: {position: [.nan, 0, 0]}", "finite"),
        ("home: [0, 0, 0, 0, 0, 0, 0]", "joint 4"),
        ("cameras: {wrist: {orientation: [0, 0, 0, 0]}}", "length 1"),
        ("gripper: {force: 1}\ngripper: {force: 2}", "given twice"),
        ("table: [", "not valid YAML"),
        ("", "key: value"),
    ],
)
def test_mistakes_are_named(tmp_path, text, message):
    with pytest.raises(UserError, match=message):
        read(tmp_path, text)
