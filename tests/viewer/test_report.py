import json

import numpy as np
import pytest
from playwright.sync_api import expect

from cpgen_isaac.dataset.coverage import draws, meshes
from cpgen_isaac.viewer import plots


def test_the_page_stands_alone_plays_its_clips_and_keeps_text_as_text(cpgen, tab, small_dataset, hostile, tmp_path):
    assert cpgen("report", small_dataset, "--output_file", tmp_path / "report.html").returncode == 0
    with tab((tmp_path / "report.html").as_uri()) as page:
        expect(page.locator(".figures .card").first).to_contain_text("60.0%")
        expect(page.get_by_role("row").nth(1)).to_contain_text(f"grasp missed {hostile} 3 {hostile}")
        expect(page.get_by_text(small_dataset.name, exact=True)).to_be_visible()
        assert page.locator("img[src=x], script").count() == 0
        assert page.locator("video").count() == 4 and page.locator("figure img").count() == 1
        for video in page.locator("video").all()[-2:]:
            video.scroll_into_view_if_needed()
            while not video.evaluate("video => video.error || video.currentTime > 0.2"):
                page.wait_for_timeout(100)
            assert video.evaluate("video => video.videoWidth") == 256
        dots = {kind: page.locator(f".dots.{kind}").first.get_attribute("d").count("M") for kind in ("kept", "failed")}
        assert dots == {"kept": 3, "failed": 2} and page.locator("svg").count() == 2 + 6
        page.set_viewport_size({"width": 380, "height": 700})
        assert page.evaluate("document.documentElement.scrollWidth") <= 380


def test_the_command_writes_beside_the_dataset_and_replaces_nothing_unasked(cpgen, small_dataset):
    assert cpgen("report", small_dataset, "--no_clips").returncode == 0
    assert "60.0%" in small_dataset.with_suffix(".html").read_text("utf-8")
    assert "exists" in cpgen("report", small_dataset, "--no_clips").stderr
    assert "an .html file" in cpgen("report", small_dataset, "--output_file", small_dataset, "--overwrite").stderr


@pytest.mark.parametrize("seed", range(20))
def test_ticks_are_few_and_lie_where_their_values_do(seed):
    rng = np.random.default_rng(seed)
    low = rng.uniform(-1, 1)
    axis = plots.Axis("x", low, low + 10 ** rng.uniform(-3, 2.5))
    places, values = np.array(axis.ticks, float).T
    assert 2 <= len(places) <= 6 and places.min() >= 0 and places.max() <= 100
    assert np.allclose(axis.place(values), places, atol=0.1)


def test_warps_meshes_and_factors_drawn_as_one_are_plotted():
    def scene(size, transform):
        objects = {"mug": {"pose": [0, 0, 0, 0, 0, 0, 1], "transform": transform}}
        return json.dumps({"objects": objects, "scales": {"mug": [size, size, 1]}})

    bent = {"kind": "warp", "steps": [{"kind": "bend", "rates": [0.5, -2, 0]}]}
    scenes = [scene(1, {"kind": "scale"}), scene(2, bent), scene(3, {"kind": "fitted", "mesh": "tall", "then": bent})]
    (mug,) = plots.coverage(draws(scenes), meshes(scenes), np.array([True, False, True]))
    assert [each.x.label for each in mug.histograms] == ["scale x, y", "bend (1/m)"]
    assert (mug.histograms[1].attempts[0], mug.histograms[1].kept[0]) == (2, 1)
    assert mug.meshes == [("", 1, 2), ("tall", 1, 1)]
