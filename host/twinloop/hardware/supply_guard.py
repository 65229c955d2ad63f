"""Watches the bench supply for the control loop. Modbus calls run on the worker's thread alone."""

import logging
import math
import statistics
from collections import deque
from concurrent.futures import Executor, Future
from contextlib import ExitStack

from twinloop.core.clock import Clock
from twinloop.core.errors import DeviceError
from twinloop.core.rig import SupplySection
from twinloop.hardware.supply import Supply, SupplyState

POLL_INTERVAL = 0.1
RETRY_INTERVAL = 1.0
# Seconds without an answer until steps are invalid, and until the run must stop: a stall would
# go unnoticed.
STALE_AFTER = 1.0
GIVE_UP_AFTER = 4.0
# These supplies read their own output to about half a percent.
METER_TOLERANCE = 1.02

log = logging.getLogger(__name__)


class SupplyGuard:
    """Opens with the output off. Once `emergency` gives a reason, it stays off for good."""

    def __init__(
        self, section: SupplySection, rated_voltage: float, clock: Clock, worker: Executor
    ) -> None:
        self._section, self._rated_voltage = section, rated_voltage
        self._clock, self._worker = clock, worker
        self._asking: Future[SupplyState] | None = None
        self._ask_at = self._on_since = 0.0
        # Silence counts from a question: the control loop may have paused since the last answer.
        self._unanswered_since = math.inf
        self._recent: deque[tuple[float, float]] = deque()
        self.is_on = False
        self.emergency = ""
        with ExitStack() as on_failure:
            on_failure.callback(worker.shutdown)
            self._supply = worker.submit(Supply, section).result()
            on_failure.callback(worker.submit, self._supply.close)
            worker.submit(self._supply.switch_off).result()
            self._supply.check_settings(rated_voltage)
            self.state = worker.submit(self._supply.read).result()
            on_failure.pop_all()
        self.sampled_at = clock.now()

    def switch_on(self) -> None:
        """Waits for the supply, so call it before the servos are driven."""
        if self.is_on or self.emergency:
            return
        # Set first: if this is interrupted, the output may be on all the same.
        self.is_on = True
        self._worker.submit(self._supply.switch_on, self._rated_voltage).result()
        self.state, self._asking = self._worker.submit(self._supply.read).result(), None
        self.sampled_at = self._on_since = self._clock.now()
        self._unanswered_since = math.inf
        self._recent.clear()

    def update(self) -> str:
        """Never waits. Returns why `state` cannot be trusted, if it cannot."""
        now = self._clock.now()
        if self._asking is not None and self._asking.done():
            asked, self._asking = self._asking, None
            try:
                self.state, self.sampled_at = asked.result(), now
                self._unanswered_since = math.inf
                self.emergency = self.emergency or self._judge(now)
            except DeviceError:
                self._ask_at = now + RETRY_INTERVAL
        if self._asking is None and now >= self._ask_at:
            self._asking, self._ask_at = self._worker.submit(self._supply.read), now + POLL_INTERVAL
            self._unanswered_since = min(self._unanswered_since, now)
        silence = now - self._unanswered_since
        fault = "The supply has gone silent. Check its USB cable and its power."
        if silence > GIVE_UP_AFTER:
            self.emergency = self.emergency or fault
        return fault if silence > STALE_AFTER else ""

    def switch_off(self) -> None:
        """Never raises, so that the rest of a shutdown goes on."""
        if self.is_on:
            try:
                self._worker.submit(self._supply.switch_off).result()
            except DeviceError as error:
                log.warning("The supply may still be on: switch it off by hand. %s", error)
            self.is_on = False

    def close(self) -> None:
        self.switch_off()
        self._worker.shutdown()
        self._supply.close()

    def _judge(self, now: float) -> str:
        state, section, rated = self.state, self._section, self._rated_voltage
        if state.set_volts > rated or state.volts > rated * METER_TOLERANCE:
            return (
                f"The supply went to {max(state.set_volts, state.volts):g} V, and the servos are "
                f"rated for {rated:g} V. Leave its knob alone during a run."
            )
        if state.tripped:
            return "The supply's own protection tripped. Look for a short circuit."
        if not state.output_on:
            return "The supply's output was switched off, by hand or by a power cut."
        self._recent.append((now, state.amps))
        while self._recent[0][0] < now - section.stall_seconds:
            self._recent.popleft()
        mean_amps = statistics.fmean(amps for _, amps in self._recent)
        # After a gap in the samples, one peak is not yet a sustained current.
        sustained = now - self._recent[0][0] >= section.stall_seconds / 2
        started = now - self._on_since >= section.stall_seconds
        if started and sustained and mean_amps >= section.stall_amps:
            return (
                f"The servos have stalled: they drew {mean_amps:.2f} A for "
                f"{section.stall_seconds:g} s. Free the legs and the tether. If nothing is "
                "jammed, raise supply.stall_amps in the rig file."
            )
        return ""
