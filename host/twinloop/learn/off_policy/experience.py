"""One episode as a learner sees it. This imports no torch."""

from dataclasses import dataclass
from itertools import accumulate

import numpy as np

from twinloop.core.arrays import Floats


@dataclass(frozen=True)
class Experience:
    """Valid steps only: an episode with a fault ends at the step before it."""

    # One more than there are steps.
    observations: Floats
    actions: Floats
    rewards: Floats
    # Whether nothing could follow the last step, as opposed to its being cut short.
    terminated: bool

    def __len__(self) -> int:
        return len(self.rewards)


def discounted_sums(values: Floats, discount: float) -> Floats:
    """For each step, of its value and those after it."""
    backward = accumulate(values[::-1].tolist(), lambda later, value: value + discount * later)
    return np.array(list(backward))[::-1]
