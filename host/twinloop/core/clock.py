"""Time is injected, so that the same loop runs on the wall clock and in lockstep."""

import time
from typing import Protocol


class Clock(Protocol):
    def now(self) -> float:
        """Seconds since an arbitrary origin. Never goes back."""

    def sleep_until(self, deadline: float) -> None:
        """Return once `now()` has reached `deadline`; at once if it already has."""


class WallClock:
    def now(self) -> float:
        return time.perf_counter()

    def sleep_until(self, deadline: float) -> None:
        time.sleep(max(0.0, deadline - self.now()))
