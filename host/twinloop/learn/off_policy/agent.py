"""SB3's CrossQ and SAC updates, on our networks and replay buffer. Others collect the steps."""

import copy
from typing import Any, cast

import torch
from sb3_contrib import CrossQ
from stable_baselines3 import SAC
from stable_baselines3.common.logger import Logger

from twinloop.envs.gym_env import spaces
from twinloop.learn.networks import Actor
from twinloop.learn.off_policy.critics import Critics
from twinloop.learn.off_policy.experience import Experience
from twinloop.learn.off_policy.replay import Replay
from twinloop.learn.off_policy.tuning import Tuning
from twinloop.learn.torch_state import Parts

NEVER = 1 << 62


class _Networks(torch.nn.Module):
    """The part of an SB3 policy that its updates use."""

    def __init__(self, *spaces_and_rate: Any, actor: Actor, critic: Critics, **unused: Any) -> None:
        super().__init__()
        self.actor, self.critic = actor, critic
        if not critic.norms:
            self.critic_target = copy.deepcopy(critic)

    def set_training_mode(self, mode: bool) -> None:
        """The critics' norms are switched by the update itself."""


class Agent:
    def __init__(self, actor: Actor, tuning: Tuning, seed: int) -> None:
        self.actor, self.gamma, self._tuning = actor, tuning.gamma, tuning
        observed, actions = len(actor.mean), len(actor.log_std)
        crossq = tuning.algorithm == "crossq"
        critic = Critics(observed + actions, tuning.critic_layers, "batch" if crossq else "layer")
        weight, entropy = tuning.cost_weight, tuning.target_entropy
        model = (CrossQ if crossq else SAC)(
            cast(Any, _Networks),
            cast(Any, None),
            learning_rate=tuning.critic_rate,
            gamma=tuning.gamma,
            ent_coef=weight if entropy is None else f"auto_{weight}",
            target_entropy=(entropy or 0.0) * actions,
            policy_kwargs={"actor": actor, "critic": critic},
            device="cpu",
            _init_setup_model=False,
        )
        model.observation_space, model.action_space = spaces(observed, actions)
        self.replay = Replay(
            tuning.capacity, observed, actions, tuning.gamma, tuning.lookahead, seed
        )
        model.replay_buffer = cast(Any, self.replay)
        model._setup_model()
        model.set_logger(Logger(None, []))
        # SB3 would put every optimiser on one rate.
        model._update_learning_rate = lambda optimizers: None  # type: ignore[method-assign]
        for network, rate in ((actor, tuning.actor_rate), (critic, tuning.critic_rate)):
            learnt = [parameter for parameter in network.parameters() if parameter.requires_grad]
            betas = (0.5 if crossq else 0.9, 0.999)
            network.optimizer = torch.optim.Adam(learnt, rate, betas, fused=True)
        self.critic, self._model = critic, model

    @property
    def parts(self) -> Parts:
        """All that a checkpoint needs, but for the replay buffer."""
        model = self._model
        parts: dict[str, Any] = {
            "networks": model.policy,
            "actor_adam": model.actor.optimizer,
            "critic_adam": model.critic.optimizer,
        }
        if model.ent_coef_optimizer is not None:
            weight = torch.nn.Module()
            weight.register_buffer("log", model.log_ent_coef)
            parts |= {"weight": weight, "weight_adam": model.ent_coef_optimizer}
        return parts

    def values(self, observations: torch.Tensor, actions: torch.Tensor) -> torch.Tensor:
        """One column for each critic."""
        return torch.cat(self.critic(observations, actions), dim=1)

    def add(self, episode: Experience) -> None:
        self.replay.add(episode)

    def update(self, steps: int, critic_only: bool = False) -> dict[str, float]:
        """Returns the mean losses."""
        model = self._model
        if steps == 0 or len(self.replay) == 0:
            return {}
        if isinstance(model, CrossQ):
            model.policy_delay = NEVER if critic_only else self._tuning.policy_delay
        self.actor.optimizer.param_groups[0]["lr"] = 0 if critic_only else self._tuning.actor_rate
        model.train(steps, self._tuning.batch)
        logged = model.logger.name_to_value
        losses = {"critic_loss": float(logged["train/critic_loss"])}
        if "train/actor_loss" in logged:
            losses["actor_objective"] = -float(logged["train/actor_loss"])
        model.logger.dump()
        return losses
