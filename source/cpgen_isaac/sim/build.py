"""Building an environment for given scenes."""

import contextlib
import io
from collections.abc import Iterator, Sequence

from cpgen_isaac.dataset.records import Simulator
from cpgen_isaac.robot.cell import Cell
from cpgen_isaac.sim import workarounds
from cpgen_isaac.sim.env import TaskEnv
from cpgen_isaac.sim.env_cfg import simulator_cfg
from cpgen_isaac.sim.launch import start
from cpgen_isaac.task.scene import Scene


@contextlib.contextmanager
def build(
    scenes: Sequence[Scene], cell: Cell, simulator: Simulator, obs: str = "state", contacts: bool = True
) -> Iterator[TaskEnv]:
    """One environment per scene, reset and with automatic resets off. A process holds one build at a time."""
    start(simulator)
    workarounds.spare_imports_from_collection()
    cfg = simulator_cfg(simulator, obs)
    with contextlib.redirect_stdout(io.StringIO()):  # Isaac Lab prints a page of tables for every build.
        env = TaskEnv(cfg, scenes=scenes, cell=cell, contacts=contacts)
    with contextlib.closing(env):
        env.reset()
        yield env
    workarounds.return_freed_memory()
