"""Rebuild robot/data/panda from the `panda_description` folder of example-robot-data."""

import argparse
import shutil
from pathlib import Path

import trimesh

TARGET = Path(__file__).parents[1] / "source/cpgen_isaac/robot/data/panda"
TRIANGLES_PER_LINK = 2500


def decimated(path: Path) -> trimesh.Scene:
    """The mesh at `path`, as one simplified mesh per colour."""
    by_colour: dict[tuple[int, ...], list[trimesh.Trimesh]] = {}
    for mesh in trimesh.load_scene(path).dump():
        bare = trimesh.Trimesh(mesh.vertices, mesh.faces)
        by_colour.setdefault(tuple(mesh.visual.material.main_color), []).append(bare)
    joined = {colour: trimesh.util.concatenate(meshes).process() for colour, meshes in by_colour.items()}
    total = sum(len(mesh.faces) for mesh in joined.values())
    scene = trimesh.Scene()
    for colour, mesh in joined.items():
        budget = max(200, TRIANGLES_PER_LINK * len(mesh.faces) // total)
        mesh = mesh.simplify_quadric_decimation(face_count=budget) if len(mesh.faces) > budget else mesh
        mesh = trimesh.graph.smooth_shade(mesh, angle=0.6, facet_minarea=None)  # Splits vertices along sharp edges.
        mesh.visual.vertex_colors = colour
        scene.add_geometry(mesh)
    return scene


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("panda_description", type=Path)
    source = parser.parse_args().panda_description
    shutil.copy(source / "LICENSE", TARGET)
    urdf = (source / "urdf/panda.urdf").read_text()
    urdf = urdf.replace("package://example-robot-data/robots/panda_description/", "").replace(".dae", ".glb")
    notice = "<!-- Changed for cpgen-isaac: mesh paths are relative, and visual meshes are GLB. -->"
    (TARGET / "panda.urdf").write_text(urdf.replace("<robot ", f"{notice}\n<robot ", 1))
    shutil.copytree(source / "meshes/collision", TARGET / "meshes/collision", dirs_exist_ok=True)
    (TARGET / "meshes/visual").mkdir(exist_ok=True)
    for path in sorted((source / "meshes/visual").glob("*.dae")):
        decimated(path).export(TARGET / f"meshes/visual/{path.stem}.glb")
