"""The reference robot's learner: advantage actor-critic with experience replay.

The actor raises the log-likelihood of replayed actions, weighted by their advantage. The weight is
exp(advantage), as in AWR (Peng et al. 2019): a negative weight would push the actor away from old
actions without bound.
"""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from twinloop.learn.networks import LOG_STD_LIMITS, Actor, descend, perceptron
from twinloop.learn.off_policy.experience import Experience, discounted_sums
from twinloop.learn.torch_state import Parts


@dataclass(frozen=True)
class ActorCriticTuning:
    gamma: float = 0.9
    trace: float = 0.8
    critic_layers: tuple[int, ...] = (64, 64)
    batch: int = 256
    # The newest steps that are replayed.
    capacity: int = 3000
    critic_rate: float = 1e-3
    actor_rate: float = 5e-4
    # In standard deviations of the advantage.
    temperature: float = 0.7
    heaviest_weight: float = 20.0
    learn_variance: bool = False


class ActorCritic:
    def __init__(self, actor: Actor, tuning: ActorCriticTuning, seed: int) -> None:
        self.actor, self._tuning = actor, tuning
        self.critic = perceptron([len(actor.mean), *tuning.critic_layers, 1], "tanh")
        actor.log_std.requires_grad_(tuning.learn_variance)
        self._actor_adam = torch.optim.Adam(actor.parameters(), tuning.actor_rate, fused=True)
        self._critic_adam = torch.optim.Adam(
            self.critic.parameters(), tuning.critic_rate, fused=True
        )
        self._episodes: list[Experience] = []
        self._rng = np.random.default_rng(seed)

    @property
    def parts(self) -> Parts:
        return {
            "actor": self.actor,
            "critic": self.critic,
            "actor_adam": self._actor_adam,
            "critic_adam": self._critic_adam,
        }

    @property
    def gamma(self) -> float:
        return self._tuning.gamma

    def values(self, observations: Tensor, actions: Tensor) -> Tensor:
        return self._value(observations)[:, None]

    def add(self, episode: Experience) -> None:
        if len(episode):
            self._episodes.append(episode)
        while sum(map(len, self._episodes[1:])) >= self._tuning.capacity:
            del self._episodes[0]

    def update(self, steps: int, critic_only: bool = False) -> dict[str, float]:
        """Returns the mean losses."""
        if steps == 0 or not self._episodes:
            return {}
        tuning = self._tuning
        observations = _stacked([episode.observations[:-1] for episode in self._episodes])
        actions = _stacked([episode.actions for episode in self._episodes])
        advantages, targets = self._advantages_and_targets()
        scaled = (advantages - advantages.mean()) / (advantages.std(correction=0) + 1e-6)
        weights = (scaled / tuning.temperature).exp().clamp(max=tuning.heaviest_weight)
        weights /= weights.mean()
        critic_loss = objective = 0.0
        for rows in torch.from_numpy(self._rng.integers(len(actions), size=(steps, tuning.batch))):
            error = (self._value(observations[rows]) - targets[rows]).square().mean()
            critic_loss += descend(self._critic_adam, error)
            if not critic_only:
                likelihood = self._log_likelihood(observations[rows], actions[rows])
                objective -= descend(self._actor_adam, -(weights[rows] * likelihood).mean())
        losses = {"critic_loss": critic_loss / steps}
        return losses if critic_only else losses | {"actor_objective": objective / steps}

    def _value(self, observations: Tensor) -> Tensor:
        # Returns are about 1 / (1 - gamma) times a reward, and a fresh network gives about 1.
        return self.critic(self.actor.normalised(observations))[:, 0] / (1 - self.gamma)

    def _log_likelihood(self, observations: Tensor, actions: Tensor) -> Tensor:
        """An action at its limit stands for any beyond it, so it does not pull the mean back."""
        log_std = self.actor.log_std.clamp(*LOG_STD_LIMITS)
        scores = (actions - self.actor(observations)) / log_std.exp()
        beyond = torch.special.log_ndtr(-actions.sign() * scores)
        return torch.where(actions.abs() >= 1, beyond, -0.5 * scores.square() - log_std).sum(dim=1)

    def _advantages_and_targets(self) -> tuple[Tensor, Tensor]:
        gamma, fading = self.gamma, self.gamma * self._tuning.trace
        with torch.no_grad():
            everything = self._value(_stacked([e.observations for e in self._episodes]))
        advantages, baselines = [], []
        lengths = [len(episode) + 1 for episode in self._episodes]
        for episode, estimates in zip(
            self._episodes, torch.split(everything, lengths), strict=True
        ):
            values = estimates.numpy()
            values[-1] *= not episode.terminated
            surprises = episode.rewards + gamma * values[1:] - values[:-1]
            advantages.append(discounted_sums(surprises, fading))
            baselines.append(values[:-1])
        return _stacked(advantages), _stacked(advantages) + _stacked(baselines)


def _stacked(arrays: list[np.ndarray]) -> Tensor:
    return torch.from_numpy(np.concatenate(arrays, dtype=np.float32))
