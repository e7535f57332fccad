import json
from dataclasses import replace

import numpy as np
import pytest
from playwright.sync_api import expect

from cpgen_isaac.dataset.coverage import meshes, sampled_values
from cpgen_isaac.dataset.reader import open_dataset
from cpgen_isaac.dataset.summary import summarise
from cpgen_isaac.dataset.writer import write_shard
from cpgen_isaac.task.registry import find_task
from cpgen_isaac.viewer import clips, plots
from cpgen_isaac.viewer.html_report import HtmlReport


@pytest.mark.slow
def test_the_page_stands_alone_plays_its_clips_and_keeps_text_as_text(cpgen, tab, small_dataset, hostile, tmp_path):
    assert cpgen("report", small_dataset, "--output_file", tmp_path / "report.html").returncode == 0
    with tab((tmp_path / "report.html").as_uri()) as page:
        expect(page.locator(".figures .card").first).to_contain_text("50.0%")
        expect(page.get_by_role("row").nth(1)).to_contain_text(f"grasp missed {hostile} 3 {hostile}")
        expect(page.get_by_text(small_dataset.name, exact=True)).to_be_visible()
        assert page.locator("img[src=x], script").count() == 0
        assert page.locator("video[controls]").count() == 5 and page.locator("figure img").count() == 1
        for video in page.locator("video").all()[-2:]:
            video.scroll_into_view_if_needed()
            while not video.evaluate("video => video.error || video.currentTime > 0.2"):
                page.wait_for_timeout(100)
            assert video.evaluate("video => video.videoWidth") == 256
        dots = {kind: page.locator(f".dots.{kind}").first.get_attribute("d").count("M") for kind in ("kept", "failed")}
        assert dots == {"kept": 3, "failed": 3} and page.locator("svg").count() == 2 + 6
        captions = page.locator("figure.failed figcaption").all_inner_texts()
        assert ["re-run" in each for each in captions] == [True, False, False] and "at step 20" in captions[2]
        assert page.locator(".histogram").first.locator(".count").all_text_contents()[:2] == ["0", "1"]
        page.set_viewport_size({"width": 380, "height": 700})
        assert page.evaluate("document.documentElement.scrollWidth") <= 380
        assert (
            page.evaluate(
                "Math.max(...[...document.querySelectorAll('td')].map(td => td.getBoundingClientRect().right))"
            )
            < 360
        )


def test_a_clip_has_a_border_from_the_moment_of_its_failure(small_dataset):
    with open_dataset(small_dataset) as dataset:
        attempt = dataset.attempt(5)
    steps = clips._shown_steps(attempt, 7)
    video = np.zeros((len(steps), 256, 256, 3), np.uint8)
    clips._clip(attempt, 7, steps, video)
    assert {20, attempt.steps[-1]} <= set(steps)
    assert video[:, 0, 0].any(1).tolist() == [step >= 20 for step in steps] and not video[:, 128, 128].any()


def test_a_task_that_is_not_installed_is_run_only_when_it_is_given(cpgen, colleagues_files, tmp_path):
    command = ("report", colleagues_files / "dataset.hdf5", "--no_clips", "--output_file", tmp_path / "report.html")
    assert cpgen(*command).returncode == 0 and not (colleagues_files / "ran").exists()
    assert str(colleagues_files) not in (tmp_path / "report.html").read_text()
    assert cpgen(*command, "--overwrite", "--task", "task", cwd=colleagues_files).returncode == 0
    assert "--attempt 3 --task task" in (tmp_path / "report.html").read_text()
    (colleagues_files / "ran").unlink()


def test_an_unfinished_recording_is_no_success(cpgen, tmp_path):
    lift, path = find_task("Lift"), tmp_path / "lift.unfinished.hdf5"
    with open_dataset(lift.folder / "source.hdf5") as dataset, path.open("w+b") as stream:
        assert summarise(dataset)["yield"] == 1
        write_shard(stream, dataset.run, [replace(dataset.demo(0), succeeded=False)])
    printed = cpgen("inspect", path).stdout
    assert "0 demos" in printed and "yield 0.0%" in printed and "stops before the task is done" in printed
    with open_dataset(path) as dataset:
        assert "<b>0.0%</b>" in HtmlReport(dataset).html() and HtmlReport(dataset).clip_attempts == [0]


@pytest.mark.parametrize("tallest", [1, 2, 3, 4, 7, 19, 20, 199, 5000])
def test_a_count_axis_has_a_few_whole_numbers(tallest):
    counts = plots.Histogram(plots.Axis("x", 0, 1), [0, tallest], [0, 0]).counts
    assert 2 <= len(counts) <= 4 and counts[0] == 0 and tallest / 2 < counts[-1] <= tallest


def test_the_command_writes_beside_the_dataset_and_replaces_nothing_unasked(cpgen, small_dataset):
    assert cpgen("report", small_dataset, "--no_clips").returncode == 0
    assert "50.0%" in small_dataset.with_suffix(".html").read_text("utf-8")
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
    (mug,) = plots.coverage(sampled_values(scenes), meshes(scenes), np.array([True, False, True]))
    assert [each.x.label for each in mug.histograms] == ["scale x, y", "bend (1/m)"]
    assert (mug.histograms[1].attempts[0], mug.histograms[1].kept[0]) == (2, 1)
    assert mug.meshes == [("", 1, 2), ("tall", 1, 1)]
