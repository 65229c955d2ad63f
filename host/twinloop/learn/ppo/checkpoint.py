"""All that PPO needs to carry on, as plain arrays. Any number of workers can load them."""

from typing import Any

import numpy as np
from stable_baselines3 import PPO

from twinloop.core.tensor_file import Tensors
from twinloop.learn.torch_state import load_state, state_of

_MOMENTS = ("mean", "var", "count")


def tensors_of(model: PPO) -> Tensors:
    tensors = dict(state_of({"network": model.policy, "adam": model.policy.optimizer}))
    for name, statistics in _normalisers(model).items():
        tensors |= {f"{name}.{key}": np.asarray(getattr(statistics, key)) for key in _MOMENTS}
    return tensors


def restore(model: PPO, tensors: Tensors) -> None:
    _load_networks(model, tensors)
    load_state({"adam": model.policy.optimizer}, tensors)


def inherit(model: PPO, tensors: Tensors) -> None:
    """Take over an earlier stage's networks, but explore as widely as a new learner."""
    _load_networks(model, {**tensors, "network.log_std": model.policy.log_std.detach().numpy()})


def _load_networks(model: PPO, tensors: Tensors) -> None:
    load_state({"network": model.policy}, tensors)
    for name, statistics in _normalisers(model).items():
        for key in _MOMENTS:
            setattr(statistics, key, tensors[f"{name}.{key}"][()])


def _normalisers(model: PPO) -> dict[str, Any]:
    normaliser = model.get_vec_normalize_env()
    assert normaliser is not None
    return {"observations": normaliser.obs_rms, "returns": normaliser.ret_rms}
