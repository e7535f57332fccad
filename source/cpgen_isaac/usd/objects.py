"""Object models as USD."""

from collections.abc import Mapping, Sequence

import numpy as np
from pxr import Sdf

from cpgen_isaac.geometry import pose
from cpgen_isaac.geometry.model import ObjectModel
from cpgen_isaac.geometry.part import Part
from cpgen_isaac.usd.physics import assembly, joint, rigid_body
from cpgen_isaac.usd.prims import attributes, collider, material, prim


def author_object(parent: Sdf.PrimSpec, name: str, model: ObjectModel, T_parent_object: np.ndarray) -> None:
    """Write `parent/name`, holding the bodies `name` and `name__link` and a joint named after each link."""
    holder = assembly(parent, name, articulated=bool(model.links))
    root = rigid_body(holder, name, T_parent_object, mass=model.density * model.volume)
    _add_parts(holder, root, model.parts, model)
    if model.fixed and model.links:
        joint(holder, "mount", "fixed", (None, root), (T_parent_object, pose.IDENTITY))
    elif model.fixed:
        attributes(root, "physics", kinematicEnabled=True)
    for key, link in model.links.items():
        body = rigid_body(holder, f"{name}__{key}", T_parent_object)
        _add_parts(holder, body, link.parts, model)
        kind = "prismatic" if link.kind == "slide" else "revolute"
        joint(holder, key, kind, (root, body), (pose.make(link.pivot),) * 2, link.axis, link.limits)


def author_fixtures(parent: Sdf.PrimSpec, fixtures: Mapping[str, ObjectModel]) -> None:
    """Write the table and the cell's obstacles as static colliders, which are in no mask."""
    for name, model in fixtures.items():
        holder = prim(parent, name, "Xform")
        _add_parts(holder, holder, model.parts, model)


def _add_parts(holder: Sdf.PrimSpec, body: Sdf.PrimSpec, parts: Sequence[Part], model: ObjectModel) -> None:
    for index, part in enumerate(parts):
        surface = material(holder, model.friction if part.friction is None else part.friction, model.density)
        collider(body, f"part_{index}", part, surface)
