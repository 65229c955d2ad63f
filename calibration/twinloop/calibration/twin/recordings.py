"""What a fit learns from: stretches of commands, with what the sensors saw meanwhile."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from twinloop.core.arrays import Floats


@dataclass(frozen=True)
class Samples:
    """Values (K, columns) at rising times (K,), in seconds from the first command."""

    times: Floats
    values: Floats

    @classmethod
    def without_repeats(cls, times: Floats, values: Floats) -> Self:
        """A sensor with nothing new repeats its last sample, time and all."""
        fresh = np.diff(times, prepend=-np.inf) > 1e-4
        return cls(times[fresh], values[fresh])


@dataclass(frozen=True)
class Recording:
    """One episode, which begins at rest, up to its first fault."""

    frame_time: float
    # Joint targets (frames, joints). Row k is sent at k * frame_time.
    commands: Floats
    # x, y and unwrapped yaw, at the times when their frames arrived.
    poses: Samples
    # Unwrapped yaw, pitch and roll, at the times when the IMU sampled them.
    attitudes: Samples | None = None
    # Seconds that a pose had typically waited, since it arrived, when the control loop read it.
    frame_age: float = 0.0

    @property
    def seconds(self) -> float:
        return len(self.commands) * self.frame_time
