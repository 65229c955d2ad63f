"""What a learner's actor does at one moment, on numpy alone."""

from dataclasses import dataclass

import numpy as np

from twinloop.core.errors import TwinloopError
from twinloop.core.network import Activation, Network, Squash, Weights
from twinloop.core.policy_file import Interface, PolicyFile, PolicyHeader, Provenance


@dataclass(frozen=True)
class Behaviour:
    """Every policy that is saved or sent to a robot is one of these first, and so is finite."""

    weights: Weights
    activation: Activation
    squash: Squash

    def __post_init__(self) -> None:
        if not all(np.isfinite(array).all() for layer in self.weights.layers for array in layer):
            raise TwinloopError("Training has diverged. What was last saved is still sound.")

    def network(self) -> Network:
        return Network(self.weights, self.activation, self.squash)

    def policy(
        self, interface: Interface, provenance: Provenance, robot_seconds: float = 0
    ) -> PolicyFile:
        """`robot_seconds` are added to the provenance's own, which earlier stages took."""
        experience = {"robot_seconds": provenance.robot_seconds + robot_seconds}
        header = PolicyHeader(
            interface=interface,
            provenance=provenance.model_copy(update=experience),
            layers=len(self.weights.layers),
            activation=self.activation,
            squash=self.squash,
            recurrent=self.weights.lstm is not None,
        )
        return PolicyFile(header, self.weights)
