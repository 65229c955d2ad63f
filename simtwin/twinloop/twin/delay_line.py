"""A short memory of past frames, which each robot reads at its own delay."""

import math

import numpy as np

from twinloop.core.arrays import Floats, Indices


class DelayLine:
    def __init__(self, size: int, width: int, frame_time: float, longest_delay: float) -> None:
        self._frame_time = frame_time
        self._rows = np.arange(size)
        # Newest first.
        self._frames = np.zeros((math.ceil(longest_delay / frame_time) + 2, size, width))

    def fill(self, rows: Indices, values: Floats) -> None:
        self._frames[:, rows] = values

    def push(self, values: Floats) -> None:
        self._frames[1:] = self._frames[:-1]
        self._frames[0] = values

    def held(self, age: Floats) -> Floats:
        """What was in force `age` (N, 1) seconds before the newest push; negative means after."""
        frames = np.ceil(np.maximum(age[:, 0], 0) / self._frame_time).astype(np.intp)
        return self._frames[frames, self._rows]

    def interpolated(self, age: Floats) -> Floats:
        fraction, whole = np.modf(age / self._frame_time)
        frames = whole[:, 0].astype(np.intp)
        newer, older = self._frames[frames, self._rows], self._frames[frames + 1, self._rows]
        return newer + fraction * (older - newer)
