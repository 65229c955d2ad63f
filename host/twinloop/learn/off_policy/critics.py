"""Two critics that run as one network.

At these sizes a call into torch costs more than its arithmetic, so they make few calls.
"""

import math
from collections.abc import Sequence
from itertools import pairwise
from typing import Literal

import torch
from torch import Tensor, nn
from torch.nn import functional

CRITICS = 2


class Critics(nn.Module):
    """Normalised over the batch for CrossQ, and over each layer for SAC."""

    optimizer: torch.optim.Optimizer

    def __init__(self, inputs: int, hidden: Sequence[int], norm: Literal["batch", "layer"]) -> None:
        super().__init__()
        self.matrices, self.biases = nn.ParameterList(), nn.ParameterList()
        for before, after in pairwise([inputs, *hidden, 1]):
            bound = 1 / math.sqrt(before)
            self.matrices.append(torch.empty(CRITICS, after, before).uniform_(-bound, bound))
            self.biases.append(torch.zeros(CRITICS, after, 1))
        widths = [inputs, *(CRITICS * width for width in hidden)] if norm == "batch" else []
        self.norms = nn.ModuleList(nn.BatchNorm1d(w, eps=1e-3, momentum=0.01) for w in widths)

    def forward(self, observations: Tensor, actions: Tensor) -> tuple[Tensor, ...]:
        # The batch is the last axis, where a norm sees both critics' features as one list.
        values = torch.cat([observations, actions], dim=1).T
        values = self._normalised(0, values) if self.norms else values
        values = values.expand(CRITICS, -1, -1)
        for index, (matrix, bias) in enumerate(zip(self.matrices, self.biases, strict=True)):
            if index:
                values = self._normalised(index, values.relu())
            values = torch.baddbmm(bias, matrix, values)
        return values.transpose(1, 2).unbind()

    def set_bn_training_mode(self, mode: bool) -> None:
        self.norms.train(mode)

    def _normalised(self, index: int, values: Tensor) -> Tensor:
        if self.norms:
            return self.norms[index](values.reshape(1, -1, values.shape[-1])).view(values.shape)
        return functional.layer_norm(values.mT, values.shape[1:2]).mT
