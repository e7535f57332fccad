"""The only importer of Isaac Lab. Importing this package registers every installed task with Gymnasium."""

import gymnasium

from cpgen_isaac.task.registry import installed_tasks

for _name, _task in installed_tasks().items():
    gymnasium.register(
        _task.gym_id,
        entry_point=f"{__name__}.env:TaskEnv",
        disable_env_checker=True,
        kwargs={"env_cfg_entry_point": f"{__name__}.env_cfg:{_name}EnvCfg", "task": _name},
    )
