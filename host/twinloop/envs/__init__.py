"""Gymnasium environments. Importing this package registers them."""

import gymnasium

from twinloop.envs.catalogue import TASKS

for _entry in TASKS.values():
    gymnasium.register(
        _entry.gym_id,
        entry_point="twinloop.envs.gym_env:RobotEnv",
        vector_entry_point="twinloop.envs.gym_env:RobotVectorEnv",
        kwargs={"task": _entry.name},
    )
