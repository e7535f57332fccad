"""Authoring prims with USD's Sdf layer API, which is many times faster than going through a stage."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from pxr import Gf, Sdf, Vt

from cpgen_isaac.geometry.part import Colour, Part

Types = Sdf.ValueTypeNames
_TYPE_OF = {bool: Types.Bool, int: Types.Int, float: Types.Float, str: Types.Token, Gf.Quatf: Types.Quatf}
_CONTACT_OFFSET = (
    0.002  # m. At twice this, every wall of a standing mug is in contact, and physics takes twice as long.
)


def prim(parent: Sdf.PrimSpec, name: str, kind: str, apis: Sequence[str] = ()) -> Sdf.PrimSpec:
    spec = Sdf.PrimSpec(parent, name, Sdf.SpecifierDef, kind)
    if apis:
        spec.SetInfo("apiSchemas", Sdf.TokenListOp.Create(prependedItems=list(apis)))
    return spec


def attribute(spec: Sdf.PrimSpec, name: str, kind: Any, value: Any) -> None:
    Sdf.AttributeSpec(spec, name, kind).default = value


def attributes(spec: Sdf.PrimSpec, namespace: str, **values: Any) -> None:
    """Set attributes whose USD type follows from their Python type."""
    for name, value in values.items():
        value = value.item() if isinstance(value, np.generic) else value
        attribute(spec, f"{namespace}:{name}", _TYPE_OF[type(value)], value)


def relate(spec: Sdf.PrimSpec, name: str, target: Sdf.PrimSpec) -> None:
    Sdf.RelationshipSpec(spec, name, False).targetPathList.explicitItems = [target.path]


def quaternion(T: np.ndarray) -> Gf.Quatf:
    x, y, z, w = T[3:].tolist()
    return Gf.Quatf(w, x, y, z)


def place(spec: Sdf.PrimSpec, T_parent_prim: np.ndarray, scale: Sequence[float] | np.ndarray = (1, 1, 1)) -> None:
    attribute(spec, "xformOp:translate", Types.Double3, Gf.Vec3d(*T_parent_prim[:3].tolist()))
    attribute(spec, "xformOp:orient", Types.Quatd, Gf.Quatd(quaternion(T_parent_prim)))
    attribute(spec, "xformOp:scale", Types.Double3, Gf.Vec3d(*map(float, scale)))
    attribute(spec, "xformOpOrder", Types.TokenArray, ["xformOp:translate", "xformOp:orient", "xformOp:scale"])


def label(spec: Sdf.PrimSpec, name: str) -> None:
    """Put a prim, made with the API `SemanticsLabelsAPI:class`, into the cameras' masks."""
    attribute(spec, "semantics:labels:class", Types.TokenArray, [name])


def paint(spec: Sdf.PrimSpec, colour: Colour) -> None:
    """`colour` is sRGB; USD's are linear."""
    attribute(spec, "primvars:displayColor", Types.Color3fArray, [Gf.Vec3f(*(channel**2.2 for channel in colour))])


def mesh(
    parent: Sdf.PrimSpec, name: str, vertices: np.ndarray, triangles: np.ndarray, apis: Sequence[str] = ()
) -> Sdf.PrimSpec:
    spec = prim(parent, name, "Mesh", apis)
    attribute(spec, "points", Types.Point3fArray, Vt.Vec3fArray.FromNumpy(vertices.astype(np.float32)))
    attribute(spec, "faceVertexCounts", Types.IntArray, Vt.IntArray([3] * len(triangles)))
    attribute(spec, "faceVertexIndices", Types.IntArray, Vt.IntArray.FromNumpy(triangles.astype(np.int32).ravel()))
    attribute(spec, "subdivisionScheme", Types.Token, "none")
    return spec


def material(parent: Sdf.PrimSpec, friction: float, density: float = 0.0) -> Sdf.PrimSpec:
    """The physics material under `parent` with this friction. A contact takes the larger of its two frictions."""
    name = f"friction_{friction:.6f}".replace(".", "_")
    if name not in parent.nameChildren:
        spec = prim(parent, name, "Material", ["PhysicsMaterialAPI", "PhysxMaterialAPI"])
        attributes(
            spec, "physics", staticFriction=float(friction), dynamicFriction=float(friction), density=float(density)
        )
        attributes(spec, "physxMaterial", frictionCombineMode="max")
    return parent.nameChildren[name]


def collider(parent: Sdf.PrimSpec, name: str, part: Part, surface: Sdf.PrimSpec, visible: bool = True) -> None:
    apis = ["PhysicsCollisionAPI", "PhysxCollisionAPI", "MaterialBindingAPI"]
    if part.as_box:
        spec = prim(parent, name, "Cube", apis)
        attribute(spec, "size", Types.Double, 1.0)
        place(spec, *part.as_box)
    else:
        unit, centre, size = part.in_unit_cube  # PhysX then cooks one mesh for all environments.
        spec = mesh(parent, name, unit, part.triangles, [*apis, "PhysicsMeshCollisionAPI"])
        attributes(spec, "physics", approximation="convexHull")
        place(spec, np.array([*centre, 0, 0, 0, 1]), size)
    attributes(spec, "physxCollision", contactOffset=_CONTACT_OFFSET, restOffset=0.0)
    relate(spec, "material:binding:physics", surface)
    if visible:
        paint(spec, part.colour)
    else:
        attribute(spec, "purpose", Types.Token, "guide")
