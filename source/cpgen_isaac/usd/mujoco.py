"""What Newton's MuJoCo solver needs beyond the USD that PhysX reads."""

from pxr import Sdf

from cpgen_isaac.usd.prims import Types, attribute, attributes

_IMPEDANCE = [0.95, 0.99, 0.001, 0.5, 2.0]  # Any harder, and a light object rattles out of the fingers.
_LIMIT_SPRING = [
    0.01,
    1.0,
]  # A time constant (s) and a damping ratio. The default lets a drawer overrun by centimetres.


def adapt_to_mujoco(spec: Sdf.PrimSpec) -> None:
    """Add MuJoCo's attributes to this prim and to all below it."""
    if "physxRigidBody:disableGravity" in spec.attributes:
        attributes(spec, "mjc", gravcomp=1.0)
    if "physics:lowerLimit" in spec.attributes:
        attribute(spec, "mjc:solimplimit", Types.DoubleArray, _IMPEDANCE)
        attribute(spec, "mjc:solreflimit", Types.DoubleArray, _LIMIT_SPRING)
    if "physxCollision:contactOffset" in spec.attributes:
        if "purpose" not in spec.attributes:
            _split_off_visual(spec)
        attribute(spec, "mjc:solimp", Types.DoubleArray, _IMPEDANCE)
    for child in list(spec.nameChildren):
        adapt_to_mujoco(child)


def _split_off_visual(collider: Sdf.PrimSpec) -> None:
    """Newton would draw a convex collider under a name of its own, which is in no mask."""
    path = collider.path.ReplaceName(f"{collider.name}_shown")
    Sdf.CopySpec(collider.layer, collider.path, collider.layer, path)
    collider.layer.GetPrimAtPath(path).ClearInfo("apiSchemas")
    attribute(collider, "purpose", Types.Token, "guide")
