import json

import pytest

from cpgen_isaac.dataset.reader import open_dataset


@pytest.mark.slow
def test_the_tutorial_hangs_a_scanned_mug_on_an_imported_rack(reader):
    reader.follow("twin-tutorial.md")
    summary = json.loads(reader.run("cpgen inspect datasets/my_mugs.hdf5 --json"))
    assert summary["yield"] >= 0.8 and summary["distinct_shapes"] == summary["demos"]

    (reader.folder / "my_mugs").rename(reader.folder / "elsewhere")
    with open_dataset(reader.folder / "datasets/my_mugs.hdf5") as dataset:
        assert all(body.visual for body in dataset.demo(0).scene.bodies.values())
