"""Slows a simulation to real time, for somebody who is watching or steering it."""

from twinloop.core.clock import WallClock


class Pacer:
    def __init__(self) -> None:
        self._clock, self._due = WallClock(), 0.0

    def wait(self, simulated: float) -> None:
        """Until this many seconds after the last wait ended. It never catches up."""
        self._due = max(self._due + simulated, self._clock.now())
        self._clock.sleep_until(self._due)
