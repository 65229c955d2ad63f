"""PPO, tuned for a large batch of cheap robots on a few cores."""

from typing import Any, cast

import torch
from stable_baselines3 import PPO
from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.vec_env import VecNormalize

from twinloop.learn.behaviour import Behaviour
from twinloop.learn.ppo.checkpoint import inherit, restore, tensors_of
from twinloop.learn.ppo.export import adopt, behaviour_of, shaped_like
from twinloop.learn.ppo.sb3_env import WorkersEnv
from twinloop.learn.ppo.tuning import PpoTuning
from twinloop.learn.sitting import BatchSitting
from twinloop.learn.workers import Workers


class Learner(BaseCallback):
    """Builds the model, and between its updates keeps the sitting up to date."""

    algorithm: type[Any] = PPO
    network: Any = "MlpPolicy"

    def __init__(self, sitting: BatchSitting, workers: Workers, tuning: PpoTuning) -> None:
        super().__init__()
        self._sitting, self._tuning = sitting, tuning
        self._episodes = WorkersEnv(workers, sitting.state.interface)
        # With networks this small, more threads only fight the workers.
        torch.set_num_threads(1)
        gamma = 1 - min(sitting.dt / tuning.horizon, 0.5)
        earlier_stage = sitting.job.inheritance()
        fine_tuned = sitting.start if earlier_stage is None else None
        rate_scale = tuning.fine_tuning_rate_scale if fine_tuned else 1.0
        rate, final_rate = tuning.learning_rate, tuning.final_learning_rate
        steps_each = max(tuning.steps_in_a_rollout // workers.size, 16)
        self._ppo: PPO = self.algorithm(
            self.network,
            VecNormalize(
                self._episodes, gamma=gamma, clip_obs=1e6, epsilon=tuning.smallest_scale**2
            ),
            learning_rate=lambda left: rate_scale * max(rate * left, final_rate),
            n_steps=steps_each,
            batch_size=steps_each * workers.size // tuning.batches,
            n_epochs=tuning.epochs,
            gamma=gamma,
            gae_lambda=tuning.gae,
            ent_coef=tuning.entropy_weight,
            policy_kwargs={
                "net_arch": list(tuning.layers),
                **(shaped_like(fine_tuned, tuning.layers) if fine_tuned else {}),
                "log_std_init": tuning.fine_tuning_log_std if fine_tuned else tuning.log_std,
                "optimizer_kwargs": {"eps": 1e-5, "fused": True},
            },
            seed=sitting.seed,
            device="cpu",
        )
        self._ppo.num_timesteps = sitting.steps
        if sitting.resume_from is not None:
            restore(self._ppo, sitting.resume_from)
        elif earlier_stage is not None:
            inherit(self._ppo, earlier_stage)
        elif fine_tuned:
            adopt(self._ppo, fine_tuned)

    def learn(self) -> None:
        sitting, model = self._sitting, self._ppo
        with sitting.saving(lambda: (self.behaviour(), tensors_of(model))):
            model.set_logger(sitting.board)
            # PPO's losses reach the board with the sitting's next point.
            left = sitting.total_steps - sitting.steps
            model.learn(left, self, log_interval=cast(int, None), reset_num_timesteps=False)

    def behaviour(self) -> Behaviour:
        return behaviour_of(self._ppo)

    def _on_step(self) -> bool:
        return True

    def _on_rollout_start(self) -> None:
        first, final = self._tuning.log_std, self._tuning.final_log_std
        if final is not None:
            ceiling = first + (final - first) * self._sitting.done**2
            self._ppo.policy.log_std.data.clamp_(max=ceiling)
        self._sitting.save_if_due()

    def _on_rollout_end(self) -> None:
        self._sitting.steps = self.num_timesteps
        self._sitting.note(self._episodes.finished, {})
        self._episodes.finished.clear()
