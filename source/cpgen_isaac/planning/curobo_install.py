"""Whether the right cuRobo is installed, and can run."""

from importlib.util import find_spec
from pathlib import Path

from cpgen_isaac.errors import UserError

COMMIT = "a35a708"  # The one tested.


def has_curobo() -> bool:
    """Whether cuRobo v2 is installed. It is not imported."""
    spec = find_spec("curobo")
    return any(
        Path(folder, "batch_motion_planner.py").exists() for folder in spec and spec.submodule_search_locations or ()
    )


def require_curobo(device: str) -> None:
    """Raise a `UserError` unless cuRobo v2 can run on `device`."""
    advice = f"Install cuRobo v2 (commit {COMMIT}) by its own instructions, or use --planner warp."
    if not find_spec("curobo"):
        raise UserError(f"cuRobo is not installed. {advice}")
    try:
        if not find_spec("curobo.batch_motion_planner"):
            found = "v1, which has another API" if find_spec("curobo.wrap") else "not NVIDIA's cuRobo v2"
            raise UserError(f"the installed package curobo is {found}. {advice}")
        import curobo.batch_motion_planner  # noqa: F401
    except ImportError as error:
        raise UserError(f"cuRobo cannot be imported: {error}. {advice}") from error
    import torch

    if torch.device(device).type != "cuda" or not torch.cuda.is_available():
        raise UserError(f"cuRobo needs a CUDA device, and {device} is not one, or does not work. Use --planner warp.")
    from curobo._src.curobolib.backends import get_backend

    try:
        get_backend()
    except (ValueError, RuntimeError) as error:
        raise UserError(f"cuRobo cannot load its CUDA kernels: {error}. {advice}") from error
