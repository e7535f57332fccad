"""The presets, and what must hold for Isaac Sim to start."""

from importlib.util import find_spec
from itertools import product

import pytest
from isaaclab.app.sim_launcher import validate_launch
from isaaclab_tasks.utils.hydra import resolve_task_runs
from sim_helpers import python

from cpgen_isaac.dataset.records import Simulator
from cpgen_isaac.errors import UserError
from cpgen_isaac.sim.env_cfg import simulator_cfg
from cpgen_isaac.sim.launch import PHYSICS, RENDERERS, require, start

CLASH = ("ovphysx", "isaacsim_rtx")
PAIRS = [pair for pair in product(PHYSICS, RENDERERS) if pair != CLASH]
without_isaac_sim = pytest.mark.skipif(find_spec("isaacsim") is not None, reason="Isaac Sim is installed")


@pytest.mark.parametrize(("physics", "renderer"), PAIRS)
def test_isaac_lab_accepts_the_presets_and_sees_which_need_isaac_sim(physics, renderer):
    scan, _ = validate_launch(simulator_cfg(Simulator("cpu", physics, renderer)))
    assert (scan.has_kit_physics, scan.has_kit_camera) == (physics == "isaacsim_physx", renderer == "isaacsim_rtx")


def test_we_refuse_the_pair_that_isaac_lab_refuses():
    with pytest.raises(ValueError, match="Invalid backend combination"):
        validate_launch(simulator_cfg(Simulator("cpu", *CLASH)))
    with pytest.raises(UserError, match="--physics isaacsim_physx"):
        require(*CLASH)


def test_an_unknown_preset_is_named():
    with pytest.raises(UserError, match="Did you mean newton_mjwarp"):
        require("newton_mjwrap", "newton_renderer")


def test_list_envs_finds_the_presets():
    """`isaaclab list_envs --show_presets` prints these."""
    assert sorted(run[:2] for run in resolve_task_runs("CpGen-Lift-Franka")) == sorted(PAIRS)


@without_isaac_sim
@pytest.mark.parametrize("presets", [("isaacsim_physx", "newton_renderer"), ("newton_mjwarp", "isaacsim_rtx")])
def test_a_missing_isaac_sim_is_named(presets):
    with pytest.raises(UserError, match="Isaac Sim.*is not installed"):
        start(Simulator("cpu", *presets))


def test_starting_without_isaac_sim_imports_no_isaac_lab():
    result = python("""
import sys
from cpgen_isaac.sim.launch import Simulator, start
start(Simulator())
start(Simulator(physics="newton_mjwarp"))
print([name for name in sys.modules if name.startswith(("isaaclab", "torch"))])
""")
    assert result.stdout == "[]\n", result.stderr


def test_no_config_imports_what_isaac_sim_forbids():
    result = python("""
import contextlib, sys, traceback

class Watch:
    def find_spec(self, name, *_):
        if name in ("pxr", "omni", "carb", "isaacsim", "scipy"):
            culprits[name] = "".join(traceback.format_stack())

culprits = {}
sys.meta_path.insert(0, Watch())
from cpgen_isaac.sim.launch import Simulator
from cpgen_isaac.sim.env_cfg import installed_tasks, simulator_cfg
from isaaclab.app.sim_launcher import validate_launch
from isaaclab_tasks.utils import parse_env_cfg

validate_launch(simulator_cfg(Simulator("cpu", "isaacsim_physx", "isaacsim_rtx")))
for task in installed_tasks().values():
    validate_launch(parse_env_cfg(task.gym_id, overrides=["physics=isaacsim_physx", "renderer=isaacsim_rtx"]))
sys.exit("".join(stack for name, stack in culprits.items() if name in sys.modules) or 0)
""")
    assert result.returncode == 0, result.stderr
