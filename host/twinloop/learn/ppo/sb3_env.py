"""The workers as a Stable-Baselines3 VecEnv."""

from typing import Any

from stable_baselines3.common.vec_env import VecEnv

from twinloop.core.arrays import Flags, Floats
from twinloop.core.policy_file import Interface
from twinloop.envs.gym_env import spaces
from twinloop.envs.results import Episode
from twinloop.learn.workers import Workers


class WorkersEnv(VecEnv):
    def __init__(self, workers: Workers, interface: Interface) -> None:
        self._workers = workers
        # Whoever reads these clears them.
        self.finished: list[Episode] = []
        super().__init__(workers.size, *spaces(interface.observation_size, interface.action_size))

    def reset(self) -> Floats:
        return self._workers.first_observation()

    def step_async(self, actions: Floats) -> None:
        self._actions = actions

    def step_wait(self) -> tuple[Floats, Floats, Flags, list[dict[str, Any]]]:
        step = self._workers.step(self._actions)
        infos: list[dict[str, Any]] = [{} for _ in step.done]
        ends = zip(step.done.nonzero()[0], step.final_observations, step.truncated, strict=True)
        for row, final, truncated in ends:
            infos[row] = {"terminal_observation": final, "TimeLimit.truncated": truncated}
        self.finished += step.episodes
        return step.observation, step.reward, step.done, infos

    def close(self) -> None:
        """The workers belong to whoever started them."""

    def get_attr(self, attr_name: str, indices: Any = None) -> list[Any]:
        return [{"render_mode": None}[attr_name]] * self.num_envs

    def set_attr(self, attr_name: str, value: Any, indices: Any = None) -> None:
        raise AttributeError(f"The batch has no separate envs on which to set {attr_name}.")

    def env_method(
        self, method_name: str, *args: Any, indices: Any = None, **kwargs: Any
    ) -> list[Any]:
        raise AttributeError(f"The batch has no separate envs on which to call {method_name}.")

    def env_is_wrapped(self, wrapper_class: Any, indices: Any = None) -> list[bool]:
        return [False] * self.num_envs
