"""RecurrentPPO, and its export to a policy file that runs on numpy."""

from dataclasses import replace
from typing import Any

import numpy as np
import torch
from sb3_contrib import RecurrentPPO
from sb3_contrib.common.recurrent.policies import RecurrentActorCriticPolicy
from stable_baselines3.common.torch_layers import MlpExtractor

from twinloop.core.network import Lstm, RecurrentNetwork
from twinloop.learn.behaviour import Behaviour
from twinloop.learn.ppo.export import feed_forward_part, require_same
from twinloop.learn.ppo.learner import Learner

MEMORY = 32
States = tuple[torch.Tensor, torch.Tensor]


class SeeingAndRemembering(RecurrentActorCriticPolicy):
    """Its layers take the observation as well as the LSTM's output, which need only remember."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        kwargs["lstm_hidden_size"] = MEMORY
        super().__init__(*args, **kwargs)

    def _build_mlp_extractor(self) -> None:
        inputs = self.features_dim + self.lstm_output_dim
        self.mlp_extractor = MlpExtractor(inputs, self.net_arch, self.activation_fn, self.device)

    @staticmethod
    def _process_sequence(  # type: ignore[override]
        features: torch.Tensor, states: States, episode_starts: torch.Tensor, lstm: torch.nn.LSTM
    ) -> tuple[torch.Tensor, States]:
        """The buffer cuts sequences where episodes start, so they need no stepping one by one."""
        count = states[0].shape[1]
        kept = 1 - episode_starts.reshape(1, count, -1)[:, :, :1]
        sequences = features.reshape(count, -1, lstm.input_size).swapaxes(0, 1)
        output, states = lstm(sequences, (kept * states[0], kept * states[1]))
        return torch.cat([features, output.transpose(0, 1).flatten(0, 1)], dim=1), states


class RecurrentLearner(Learner):
    algorithm = RecurrentPPO
    network = SeeingAndRemembering

    def behaviour(self) -> Behaviour:
        """Checks that the result acts as the learner does, over sequences with restarts."""
        model: Any = self._ppo
        plain, lstm = feed_forward_part(model), model.policy.lstm_actor
        parts = {name: each.detach().numpy() for name, each in lstm.named_parameters()}
        matrix = np.hstack([parts["weight_ih_l0"], parts["weight_hh_l0"]])
        bias = parts["bias_ih_l0"] + parts["bias_hh_l0"]
        weights = replace(plain.weights, lstm=Lstm(matrix, bias))

        rng, states = np.random.default_rng(0), None
        network = RecurrentNetwork(weights, plain.activation, plain.squash)
        for scaled in rng.standard_normal((12, 8, len(weights.mean)), np.float32):
            starts = rng.random(len(scaled)) < 0.1
            expected, states = model.predict(scaled, states, starts, deterministic=True)
            network.reset(starts.nonzero()[0])
            require_same(network.act(weights.mean + weights.scale * scaled), expected)
        return replace(plain, weights=weights)
