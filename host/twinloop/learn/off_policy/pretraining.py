"""A head start from logged episodes: the actor copies them, and the critic learns their returns."""

import copy
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from twinloop.core.errors import InputError
from twinloop.learn.networks import descend
from twinloop.learn.off_policy.actor_critic import ActorCritic
from twinloop.learn.off_policy.agent import Agent
from twinloop.learn.off_policy.experience import Experience, discounted_sums

FEWEST_EPISODES = 3
# Of the episodes, for each of the dev and the test split.
HELD_OUT_SHARE = 0.15
BATCH, RATE = 128, 2e-3
# Training stops once this many checks in a row find the dev split no better.
STEPS_BETWEEN_CHECKS, PATIENCE, MOST_CHECKS = 50, 3, 100


@dataclass(frozen=True)
class Split:
    observations: Tensor
    actions: Tensor
    returns: Tensor


def pretrain(
    learner: Agent | ActorCritic,
    episodes: Sequence[Experience],
    views: Callable[[Experience], list[Experience]],
    actor_too: bool,
    seed: int,
) -> dict[str, float]:
    """Returns the RMS errors on each split. An episode's `views` all go to the same split."""
    episodes = [episode for episode in episodes if len(episode)]
    if len(episodes) < FEWEST_EPISODES:
        raise InputError(
            f"Pretraining needs {FEWEST_EPISODES} episodes, one for each of its train, dev and "
            f"test splits, and there are {len(episodes)} with valid steps."
        )
    rng = np.random.default_rng(seed)
    held = max(1, round(HELD_OUT_SHARE * len(episodes)))
    test, dev, train = np.split(rng.permutation(len(episodes)), [held, 2 * held])
    splits = {
        name: _split([view for index in chosen for view in views(episodes[index])], learner.gamma)
        for name, chosen in (("train", train), ("dev", dev), ("test", test))
    }

    def actor_errors(split: Split, rows: Tensor | slice) -> Tensor:
        means, actions = learner.actor(split.observations[rows]), split.actions[rows]
        # Past a limit there is no error for an action at that limit, and a pull back for others.
        return torch.where(actions.abs() >= 1, means.clamp(-1, 1), means) - actions

    def critic_errors(split: Split, rows: Tensor | slice) -> Tensor:
        values = learner.values(split.observations[rows], split.actions[rows])
        return values - split.returns[rows, None]

    jobs = [("critic", learner.critic, critic_errors)]
    jobs += actor_too * [("actor", learner.actor.layers, actor_errors)]
    return {
        f"{part}_{name}_error": error
        for part, network, errors in jobs
        for name, error in _fit(network, errors, splits, rng).items()
    }


def _split(episodes: list[Experience], gamma: float) -> Split:
    returns = []
    for episode in episodes:
        rewards = episode.rewards.astype(float)
        if not episode.terminated:
            # An episode that was cut short is taken to go on as it went.
            rewards[-1] += gamma * episode.rewards.mean() / (1 - gamma)
        returns.append(discounted_sums(rewards, gamma))
    columns = ([e.observations[:-1] for e in episodes], [e.actions for e in episodes], returns)
    return Split(*(torch.from_numpy(np.concatenate(each, dtype=np.float32)) for each in columns))


def _fit(
    network: torch.nn.Module,
    errors: Callable[[Split, Tensor | slice], Tensor],
    splits: dict[str, Split],
    rng: np.random.Generator,
) -> dict[str, float]:
    def rms(name: str) -> float:
        with torch.no_grad():
            return errors(splits[name], slice(None)).square().mean().sqrt().item()

    train, optimiser = splits["train"], torch.optim.Adam(network.parameters(), RATE, fused=True)
    lowest, best_check, best = np.inf, 0, network.state_dict()
    for check in range(MOST_CHECKS):
        network.train()
        for rows in rng.integers(len(train.actions), size=(STEPS_BETWEEN_CHECKS, BATCH)):
            descend(optimiser, errors(train, torch.from_numpy(rows)).square().mean())
        network.eval()
        if (error := rms("dev")) < lowest:
            lowest, best_check, best = error, check, copy.deepcopy(network.state_dict())
        elif check - best_check >= PATIENCE:
            break
    network.load_state_dict(best)
    return {name: rms(name) for name in splits}
