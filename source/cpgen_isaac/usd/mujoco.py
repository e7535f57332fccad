"""What Newton's MuJoCo solver needs beyond the USD that PhysX reads."""

from pxr import Sdf

from cpgen_isaac.usd.prims import Types, attribute, attributes

_IMPEDANCE = [0.99, 0.999, 0.001, 0.5, 2.0]  # With MuJoCo's softer default, the fingers sink into a light object.


def adapt_to_mujoco(spec: Sdf.PrimSpec) -> None:
    """Add MuJoCo's attributes to this prim and to all below it."""
    if "physxRigidBody:disableGravity" in spec.attributes:
        attributes(spec, "mjc", gravcomp=1.0)
    if "physxCollision:contactOffset" in spec.attributes:
        attribute(spec, "mjc:solimp", Types.DoubleArray, _IMPEDANCE)
    for child in spec.nameChildren:
        adapt_to_mujoco(child)
