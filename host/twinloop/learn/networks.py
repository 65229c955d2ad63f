"""An actor in torch with the layout of the policy file, and what its learners share."""

import copy
import math
from collections.abc import Sequence
from itertools import pairwise
from typing import Self

import numpy as np
import torch
from torch import Tensor, nn

from twinloop.core.arrays import Floats
from twinloop.core.network import Activation, Squash, Weights
from twinloop.core.policy_file import Interface, PolicyFile
from twinloop.learn.behaviour import Behaviour

ACTIVATIONS = {"tanh": nn.Tanh, "relu": nn.ReLU, "swish": nn.SiLU}
LOG_STD_LIMITS = (-4.0, 0.5)


def prepare_torch(seed: int) -> None:
    torch.manual_seed(seed % 2**32)
    # With networks this small, more threads only fight the processes that drive the robots.
    torch.set_num_threads(1)


def descend(optimiser: torch.optim.Optimizer, loss: Tensor) -> float:
    optimiser.zero_grad()
    torch.autograd.backward(loss)
    optimiser.step()
    return loss.item()


def perceptron(sizes: Sequence[int], activation: Activation) -> nn.Sequential:
    layers = [(nn.Linear(*pair), ACTIVATIONS[activation]()) for pair in pairwise(sizes)]
    return nn.Sequential(*[module for layer in layers for module in layer][:-1])


class Actor(nn.Module):
    """A Gaussian before the squash, whose spread does not depend on the state."""

    optimizer: torch.optim.Optimizer
    mean: Tensor
    scale: Tensor

    def __init__(
        self, sizes: Sequence[int], activation: Activation, squash: Squash, std: float
    ) -> None:
        super().__init__()
        self.activation, self.squash = activation, squash
        self.layers = perceptron(sizes, activation)
        self.log_std = nn.Parameter(torch.full((sizes[-1],), math.log(std)))
        self.register_buffer("mean", torch.zeros(sizes[0]))
        self.register_buffer("scale", torch.ones(sizes[0]))
        self.anchor: nn.Module | None = None

    @classmethod
    def starting(
        cls,
        start: PolicyFile | None,
        interface: Interface,
        hidden: Sequence[int],
        activation: Activation,
        squash: Squash,
        std: float,
    ) -> Self:
        """A copy of `start`, or without one a new actor of this form."""
        if start is None:
            sizes = [interface.observation_size, *hidden, interface.action_size]
            return cls(sizes, activation, squash, std)
        weights = start.weights
        sizes = [len(weights.mean), *(len(bias) for _, bias in weights.layers)]
        actor = cls(sizes, start.header.activation, start.header.squash, std)
        arrays = [weights.mean, weights.scale, *(a for layer in weights.layers for a in layer)]
        own = [actor.mean, actor.scale, *actor.layers.parameters()]
        for tensor, array in zip(own, arrays, strict=True):
            tensor.data.copy_(torch.tensor(array))
        return actor

    def drop_anchor(self) -> None:
        """From now on it pays for straying from what it does now, and not for being certain."""
        self.anchor = copy.deepcopy(self.layers).requires_grad_(False)
        self.log_std.requires_grad_(False)

    def normalised(self, observations: Tensor) -> Tensor:
        return (observations - self.mean) / self.scale

    def forward(self, observations: Tensor) -> Tensor:
        """The mean, before the squash."""
        return self.layers(self.normalised(observations))

    def squashed(self, values: Tensor) -> Tensor:
        return values.tanh() if self.squash == "tanh" else values.clamp(-1, 1)

    def action_log_prob(self, observations: Tensor) -> tuple[Tensor, Tensor]:
        """Sampled actions, and the cost that SB3 weighs against their value."""
        inputs = self.normalised(observations)
        means, log_std = self.layers(inputs), self.log_std.clamp(*LOG_STD_LIMITS)
        noise = torch.randn_like(means)
        actions = self.squashed(torch.addcmul(means, noise, log_std.exp()))
        if self.anchor is not None:
            return actions, (means - self.anchor(inputs)).square().sum(dim=1)
        log_densities = -0.5 * noise.square() - (log_std + 0.5 * math.log(2 * math.pi))
        if self.squash == "tanh":
            log_densities = log_densities - (1 + 1e-6 - actions.square()).log()
        return actions, log_densities.sum(dim=1)

    def set_bn_training_mode(self, mode: bool) -> None:
        """CrossQ calls this. Only the critics are normalised here."""

    def behaviour(self) -> Behaviour:
        arrays = [_copied(tensor) for tensor in self.layers.parameters()]
        layers = list(zip(arrays[::2], arrays[1::2], strict=True))
        weights = Weights(_copied(self.mean), _copied(self.scale), layers)
        return Behaviour(weights, self.activation, self.squash)

    def std(self) -> Floats:
        return np.exp(_copied(self.log_std).clip(*LOG_STD_LIMITS))


def approach(network: nn.Module, target: nn.Module, share: float) -> None:
    """Moves the network's parameters this share of the way to the target's."""
    for own, other in zip(network.parameters(), target.parameters(), strict=True):
        own.data.lerp_(other.data, share)


def _copied(tensor: Tensor) -> Floats:
    return tensor.detach().numpy().copy()
