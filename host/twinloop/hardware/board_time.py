"""Places a board's timestamps on the host's clock."""

import math

_WRAP = 2**32 / 1e6  # the board counts microseconds in 32 bits
_MAX_DRIFT = 0.006  # a Nano's ceramic resonator is good to about 0.5%


class BoardTime:
    """Follows one boot of a board.

    A sample cannot be younger than its arrival, so each arrival bounds the offset between the
    clocks from above. The lowest bound is the estimate, loosened as fast as the clocks can drift.
    """

    def __init__(self) -> None:
        self._stamp: float | None = None
        self._host_time = math.inf

    def to_host(self, stamps: list[float], newest_by: float) -> list[float]:
        """Host times for `stamps`, in order; the last was taken no later than `newest_by`."""
        newest = stamps[-1]
        earliest = -math.inf
        if self._stamp is not None:
            earliest = self._host_time
            self._host_time += (newest - self._stamp) % _WRAP * (1 + _MAX_DRIFT)
        self._stamp = newest
        self._host_time = max(earliest, min(self._host_time, newest_by))
        return [max(earliest, self._host_time - (newest - stamp) % _WRAP) for stamp in stamps]
