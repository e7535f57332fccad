import json
import re
import shutil

import imageio.v2 as imageio
import numpy as np
import pytest
import trimesh

from cpgen_isaac.assets.asset_writer import write_asset
from cpgen_isaac.assets.importer import import_asset
from cpgen_isaac.dataset.reader import open_dataset
from cpgen_isaac.demo.source import read_source
from cpgen_isaac.errors import UserError
from cpgen_isaac.fitting.mesh_folder import fit_folder
from cpgen_isaac.fitting.mesh_loading import find_meshes
from cpgen_isaac.task.registry import find_task

TASK = find_task("MugHanging")


def write_obj(path, parts, unit=1.0):
    """Each part is a body of its own, so the file needs no splitting."""
    path.parent.mkdir(exist_ok=True)
    trimesh.Scene([trimesh.Trimesh(part.vertices / unit, part.triangles) for part in parts]).export(path)
    return path


@pytest.mark.slow
def test_files_and_assets_are_fitted_once_and_a_poor_fit_is_left_out_with_a_picture(mugs, tmp_path):
    folder, warnings, mug = tmp_path / "mugs", [], mugs["round_high_straight_0"]
    file = write_obj(folder / "In Millimetres.OBJ", mug.parts, 0.001)
    write_asset(import_asset([file], "mm"), folder / "imported")
    write_obj(folder / "cup.obj", mug.parts[:17])
    for other in ("notes.txt", "._cup.obj"):
        (folder / other).write_text("not a mesh")
    write_obj(folder / "nested" / "model.obj", mug.parts)

    plain, imported = fit_folder(TASK, "mug", folder, warn=warnings.append)
    assert (plain.fit.name, imported.fit.name) == (file.name, "imported") and plain.origin == imported.origin
    assert np.ptp(plain.model.vertices[:, 2]) == pytest.approx(np.ptp(mug.vertices[:, 2]), abs=1e-3)
    assert plain.model.sites.keys() == TASK.objects["mug"].sites.keys()
    assert "nested is passed over" in warnings[0] and "cup.obj poorly" in warnings[1] and "left out" in warnings[1]
    assert imageio.imread(warnings[1].rpartition("See ")[2]).std() > 10

    written = {path: path.stat().st_mtime_ns for path in (tmp_path / "cache").iterdir()}
    assert fit_folder(TASK, "mug", folder)[0].fit.digest == plain.fit.digest
    assert written == {path: path.stat().st_mtime_ns for path in (tmp_path / "cache").iterdir()}
    write_obj(file, mugs["D_low_straight_0"].parts)
    assert fit_folder(TASK, "mug", file)[0].model.digest != plain.model.digest


def test_a_folder_that_cannot_serve_names_the_cause(mugs, tmp_path):
    with pytest.raises(UserError, match="no asset folder and no mesh file"):
        fit_folder(TASK, "mug", tmp_path)
    with pytest.raises(UserError, match="inches.obj.*--units"):
        fit_folder(TASK, "mug", write_obj(tmp_path / "inches.obj", mugs["D_low_straight_0"].parts, 0.0254))
    (tmp_path / "empty.stl").touch()
    with pytest.raises(UserError, match="empty.stl"):
        fit_folder(TASK, "mug", tmp_path / "empty.stl")


def test_an_asset_of_quite_another_size_is_refused(mugs, tmp_path):
    write_asset(import_asset([write_obj(tmp_path / "a.obj", mugs["D_low_straight_0"].parts)], scale=6), tmp_path / "a")
    with pytest.raises(UserError, match=r"a is 0\.\d+ m long.*--scale"):
        fit_folder(TASK, "mug", tmp_path / "a")


def test_a_urdf_stands_for_the_meshes_that_it_names(mugs, tmp_path):
    urdf = '<robot><link name="a"><visual><geometry><mesh filename="mug.obj"/></geometry></visual></link></robot>'
    for folder in (tmp_path, tmp_path / "other"):
        write_obj(folder / "mug.obj", mugs["D_low_straight_0"].parts[:2])
        (folder / "model.urdf").write_text(urdf)
        (folder / "package.xml").write_text("<package/>")
    (tmp_path / "plain.stl").touch()
    assert [path.name for path in find_meshes(tmp_path, pytest.fail)] == ["model.urdf", "other", "plain.stl"]


@pytest.mark.slow
def test_a_scanned_mug_with_a_rolled_lip_fits_well(outside_data):
    (mesh,) = fit_folder(TASK, "mug", outside_data("objects/ycb_mug"), warn=pytest.fail)
    rim, top = mesh.model.sites["rim"], mesh.model.vertices[:, 2].max()
    assert 0.005 < top - rim[2] < 0.02 and mesh.model.sites["hook"][1] > 0.03


@pytest.mark.slow
def test_demos_on_other_mugs_resume_and_replay_from_the_file_alone(
    cpgen, mugs, tiny_card, train, tmp_path, monkeypatch
):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    folder, path = tmp_path / "mugs", tmp_path / "mugs.hdf5"
    for name in ("round_high_tapered_0", "D_low_straight_0"):
        write_obj(folder / f"{name}.obj", mugs[name].parts)
    command = ["generate", "--task", "MugHanging", "--output_file", path, "--obs", "state", "--no_preview", "--resume"]
    for count in (2, 8):
        result = cpgen(*command, "--shapes", f"mug={folder}", "--num_attempts", count, "--workers", 1, "--json")
        assert result.returncode == 0, result.stderr
    summary = json.loads(result.stdout)
    assert summary["demos"] >= 6 and len(summary["settings"]["shapes"]["mug"]) == 2
    assert "its shapes is" in cpgen(*command, "--num_attempts", 9).stderr

    train([path], tiny_card(path), tmp_path / "policy", 2)
    (folder / "round_high_tapered_0.obj").unlink()
    (folder / "D_low_straight_0.obj").rename(folder / "renamed.obj")
    write_obj(folder / "new.obj", mugs["square_high_straight_0"].parts)
    result = cpgen("evaluate", "--checkpoint", tmp_path / "policy", "--shapes", f"mug={folder}", "--num_episodes", 2)
    assert re.findall(r"mug: (\w+).* 0/1 +(\w+)", result.stdout) == [("new", "no"), ("renamed", "yes")], result.stderr

    shutil.rmtree(folder)
    shutil.rmtree(tmp_path / "cache")
    with open_dataset(path) as dataset:
        assert len(dataset.assets) == 5 and max(map(len, dataset.column("scene"))) < 1500
    assert read_source(path).shapes["mug"].fit.name in summary["settings"]["shapes"]["mug"]
    assert json.loads(cpgen("replay", path, "--actions", "--json").stdout)["succeeded"] == summary["demos"]
