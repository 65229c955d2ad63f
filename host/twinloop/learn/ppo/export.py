"""Between a Stable-Baselines3 actor and the policy file."""

from collections.abc import Sequence
from typing import Any, cast

import numpy as np
import torch
from stable_baselines3 import PPO

from twinloop.core.arrays import Floats
from twinloop.core.errors import TwinloopError
from twinloop.core.network import Activation, Weights
from twinloop.core.policy_file import PolicyFile
from twinloop.learn.behaviour import Behaviour
from twinloop.learn.networks import ACTIVATIONS

TOLERANCE = 1e-3


def _actor(model: PPO) -> list[torch.nn.Linear]:
    modules = [*model.policy.mlp_extractor.policy_net, model.policy.action_net]
    return [module for module in modules if isinstance(module, torch.nn.Linear)]


def _activation(model: PPO) -> Activation:
    name = next(name for name, kind in ACTIVATIONS.items() if kind is model.policy.activation_fn)
    return cast(Activation, name)


def shaped_like(policy: PolicyFile, critic_layers: Sequence[int]) -> dict[str, Any]:
    """SB3's arguments for an actor that can `adopt` this policy."""
    hidden = [len(bias) for _, bias in policy.weights.layers[:-1]]
    return {
        "net_arch": {"pi": hidden, "vf": list(critic_layers)},
        "activation_fn": ACTIVATIONS[policy.header.activation],
    }


def feed_forward_part(model: PPO) -> Behaviour:
    size = model.policy.features_dim
    mean, scale = np.zeros(size), np.ones(size)
    if (normaliser := model.get_vec_normalize_env()) is not None:
        assert not isinstance(normaliser.obs_rms, dict)
        mean, scale = normaliser.obs_rms.mean, np.sqrt(normaliser.obs_rms.var + normaliser.epsilon)
    layers = [
        (layer.weight.detach().numpy().copy(), layer.bias.detach().numpy().copy())
        for layer in _actor(model)
    ]
    weights = Weights(mean.astype(np.float32), scale.astype(np.float32), layers)
    return Behaviour(weights, _activation(model), "clip")


def behaviour_of(model: PPO) -> Behaviour:
    """Checks that the result acts as the learner does, normalisation and clipping included."""
    behaviour, normaliser = feed_forward_part(model), model.get_vec_normalize_env()
    mean, scale = behaviour.weights.mean, behaviour.weights.scale
    probes = (mean + 2 * scale * np.random.default_rng(0).normal(size=(64, len(mean)))).astype("f")
    expected, _ = model.predict(
        normaliser.normalize_obs(probes) if normaliser else probes, deterministic=True
    )
    require_same(behaviour.network().act(probes), expected)
    return behaviour


def require_same(exported: Floats, expected: Floats) -> None:
    if not np.allclose(exported, expected, atol=TOLERANCE):
        raise TwinloopError("The exported policy does not act as the learner does.")


def adopt(model: PPO, policy: PolicyFile) -> None:
    """Start from this policy's actor. Its normalisation is kept as it is."""
    actor, weights = _actor(model), policy.weights
    with torch.no_grad():
        for layer, (matrix, bias) in zip(actor, weights.layers, strict=True):
            layer.weight.copy_(torch.tensor(matrix))
            layer.bias.copy_(torch.tensor(bias))
    normaliser = model.get_vec_normalize_env()
    assert normaliser is not None and not isinstance(normaliser.obs_rms, dict)
    statistics = normaliser.obs_rms
    statistics.mean = weights.mean.astype(float)
    statistics.var = np.maximum(weights.scale.astype(float) ** 2 - normaliser.epsilon, 0)
    statistics.count = 1e12
