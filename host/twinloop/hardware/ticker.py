"""Absolute deadlines for the control loop. A late tick is counted, and never caught up."""

from twinloop.core.clock import Clock

# Seconds late, past which the robot has been without orders for too long to trust the step.
LONG_OVERRUN = 0.1


class Ticker:
    def __init__(self, clock: Clock, period: float) -> None:
        self._clock, self._period = clock, period
        self._deadline: float | None = None
        self.lateness = 0.0
        self.misses = 0

    def begin(self) -> str:
        """Call as a command goes out. Returns a fault if that is far too late."""
        now = self._clock.now()
        due = now if self._deadline is None else self._deadline
        self.lateness = now - due
        if self.lateness > self._period / 2:
            self.misses += 1
            due = now
        self._deadline = due + self._period
        if self.lateness > LONG_OVERRUN:
            return f"The control loop overran by {self.lateness:.2f} s."
        return ""

    def wait(self) -> None:
        if self._deadline is not None:
            self._clock.sleep_until(self._deadline)

    def pause(self) -> None:
        """No tick is due until the next `begin`."""
        self._deadline = None
