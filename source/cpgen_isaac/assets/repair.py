"""From triangles as they were exported to closed solids that face outwards."""

from collections.abc import Sequence
from dataclasses import replace

import networkx as nx
import numpy as np
import shapely
import trimesh
from scipy import ndimage

from cpgen_isaac.assets.surfaces import Probe, grid, level_surface, simplified
from cpgen_isaac.geometry.surface import Surface, joined

TRIANGLES = 3000  # Of one body, as cameras see it.
_MAX_SHELLS = 40  # More than this are fused into one.
_SPECK = 0.005  # Of the whole area. A smaller shell that touches no larger one is a scanner's stray.
_SMALL_HOLE = 0.2  # Of the object's size.
_BASE = 0.1  # Of its height.
_FLAT = 1e-3  # rad between two triangles of one face.
_WRAP_CELLS = 110  # Along its longest side.


def solids(surfaces: Sequence[Surface]) -> list[Surface]:
    """Closed surfaces of few triangles, which may overlap, that together are the object.

    Small holes and an open base are capped. What is still open after that is a sheet, and is given a thickness.
    """
    shells = _without_specks([shell for surface in surfaces for shell in _shells(surface)])
    whole = joined(shells)
    if len(shells) > _MAX_SHELLS:
        return [wrapped(whole)]
    closed, sheets, area = [], [], whole.area
    for shell in shells:
        light = simplified(shell, max(200, int(TRIANGLES * shell.area / area)))
        solid = _facing_outwards(_capped(_unfolded(light), whole))
        if solid is None:
            sheets.append(light)
        else:
            closed.append(solid)
    if sheets:
        closed.append(wrapped(joined(sheets)))
    return [solid for solid in closed if not any(_encloses(other, solid) for other in closed if other is not solid)]


def is_solid(surface: Surface) -> bool:
    return bool(_as_trimesh(surface).is_volume)


def wrapped(surface: Surface) -> Surface:
    """A solid about any triangles: they are thickened by under 1% of their size, and what they enclose is filled."""
    pitch = surface.size / _WRAP_CELLS
    low, high = surface.bounds
    points = grid(low - 2 * pitch, high + 2 * pitch, pitch)
    field = Probe(surface).distance(points) - 0.7 * pitch
    field[ndimage.binary_fill_holes(field < 0) & (field >= 0)] = -pitch
    skin = simplified(level_surface(field, points[0, 0, 0], pitch), TRIANGLES)
    margin = np.where(high - low < 2 * pitch, pitch, 0)  # Back to the true extents, unless that would flatten it.
    return replace(skin.mapped(lambda vertices: vertices.clip(low - margin, high + margin)), colour=surface.colour)


def _as_trimesh(surface: Surface) -> trimesh.Trimesh:
    return trimesh.Trimesh(surface.vertices, surface.triangles, process=False)


def _shells(surface: Surface) -> list[Surface]:
    """The connected pieces, once equal vertices are welded, without the faces that are doubled or have collapsed."""
    mesh = _as_trimesh(surface)
    mesh.merge_vertices(digits_vertex=7)
    faces = np.array(mesh.faces)[mesh.unique_faces()]
    faces = faces[(faces != np.roll(faces, 1, axis=1)).all(1)]
    if not len(faces):
        return []
    edges = np.concatenate([faces[:, :2], faces[:, 1:]])
    labels = trimesh.graph.connected_component_labels(edges, len(mesh.vertices))[faces[:, 0]]
    vertices, order = np.array(mesh.vertices), np.argsort(labels, kind="stable")
    groups = np.split(faces[order], np.flatnonzero(np.diff(labels[order])) + 1)
    if len(groups) > 5000:  # Loose triangles, which can only be wrapped.
        groups = [faces]
    kept = (np.unique(group, return_inverse=True) for group in groups)
    return [Surface(vertices[used], corners.reshape(-1, 3), surface.colour) for used, corners in kept]


def _without_specks(shells: Sequence[Surface]) -> list[Surface]:
    areas, bounds = np.array([shell.area for shell in shells]), np.array([shell.bounds for shell in shells])
    kept = areas >= _SPECK * areas.sum()
    if areas[kept].sum() < 0.9 * areas.sum():  # The small shells are the object.
        return list(shells)
    reach = 0.02 * np.ptp(bounds[kept], axis=(0, 1)).max()
    near = (bounds[:, None, 0] < bounds[kept, 1] + reach) & (bounds[kept, 0] - reach < bounds[:, None, 1])
    return [shell for shell, touches in zip(shells, near.all(2).any(1), strict=True) if touches]


def _outlines(triangles: np.ndarray) -> list[np.ndarray]:
    """The loops of vertices along the edges that only one triangle has."""
    edges, uses = np.unique(np.sort(trimesh.geometry.faces_to_edges(triangles)), axis=0, return_counts=True)
    return [np.array(loop) for loop in nx.cycle_basis(nx.Graph(edges[uses == 1].tolist()))]


def _unfolded(shell: Surface) -> Surface:
    """A concave polygon is read as a fan, whose triangles fold back over its notches. Such faces are cut afresh."""
    mesh = _as_trimesh(shell)
    pairs, angles = mesh.face_adjacency, mesh.face_adjacency_angles
    folded = angles > np.pi - _FLAT
    kept, fresh = np.ones(len(shell.triangles), bool), []
    for face in trimesh.graph.connected_components(pairs[folded | (angles < _FLAT)]) if folded.any() else ():
        loops = _outlines(shell.triangles[face]) if np.isin(pairs[folded], face).any() else []
        if len(loops) == 1 and len(triangles := _triangulated(shell.vertices[loops[0]])):
            kept[face] = False
            fresh.append(loops[0][triangles])
    return replace(shell, triangles=np.concatenate([shell.triangles[kept], *fresh]))


def _capped(shell: Surface, whole: Surface) -> Surface:
    (_, _, bottom), (_, _, top) = whole.bounds
    caps = []
    for loop in _outlines(shell.triangles):
        rim = shell.vertices[loop]
        if np.ptp(rim, axis=0).max() < _SMALL_HOLE * whole.size or rim[:, 2].max() < bottom + _BASE * (top - bottom):
            caps.append(loop[_triangulated(rim)])
    return replace(shell, triangles=np.concatenate([shell.triangles, *caps]))


def _triangulated(rim: np.ndarray) -> np.ndarray:
    """Triangles (F, 3) that span a loop (N, 3). There are none if it crosses itself, as seen face on."""
    flat = rim @ np.linalg.svd(rim - rim.mean(0), full_matrices=False)[2][:2].T
    outline = shapely.Polygon(flat)
    if not outline.is_valid:
        return np.empty((0, 3), int)
    corners = shapely.get_coordinates(shapely.constrained_delaunay_triangles(outline)).reshape(-1, 4, 2)[:, :3]
    return np.linalg.norm(corners[:, :, None] - flat, axis=-1).argmin(-1)


def _facing_outwards(shell: Surface) -> Surface | None:
    """None if it is not closed, or has no thickness."""
    mesh = _as_trimesh(shell)
    if not mesh.is_watertight:
        return None
    trimesh.repair.fix_winding(mesh)
    solid = replace(shell, triangles=np.array(mesh.faces))
    if not mesh.is_winding_consistent or abs(solid.volume) < 5e-5 * solid.area:
        return None
    return solid if solid.volume > 0 else replace(solid, triangles=solid.triangles[:, ::-1])


def _encloses(outer: Surface, inner: Surface) -> bool:
    within = (outer.bounds[0] < inner.bounds[0]).all() and (inner.bounds[1] < outer.bounds[1]).all()
    return bool(within and Probe(outer).contains(inner.vertices[inner.triangles].mean(1)).all())
