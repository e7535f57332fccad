"""The physics engines and renderers, under the names of Isaac Lab's presets."""

from isaaclab_newton.physics import MJWarpSolverCfg, NewtonCfg, NewtonShapeCfg
from isaaclab_newton.renderers import NewtonWarpRendererCfg
from isaaclab_ov.physics import OvPhysxCfg
from isaaclab_physx.physics import PhysxCfg
from isaaclab_physx.renderers import IsaacRtxRendererCfg

PHYSICS_CFGS = {
    "ovphysx": OvPhysxCfg(),
    "newton_mjwarp": NewtonCfg(
        solver_cfg=MJWarpSolverCfg(
            use_mujoco_contacts=False,  # MuJoCo's own collision detection gives every environment the first's meshes.
            integrator="implicitfast",
            cone="pyramidal",  # An elliptic cone throws light objects out of the fingers.
            nconmax=512,
            njmax=400,
        ),
        default_shape_cfg=NewtonShapeCfg(ke=1.0e4, kd=200.0),
        num_substeps=2,
    ),
    "isaacsim_physx": PhysxCfg(),
}

RENDERER_CFGS = {
    "newton_renderer": NewtonWarpRendererCfg(colorize_semantic_segmentation=False, enable_textures=False),
    "isaacsim_rtx": IsaacRtxRendererCfg(colorize_semantic_segmentation=False, depth_clipping_behavior="zero"),
}
