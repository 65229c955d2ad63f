"""The connection to the servo board: kept up through reboots and unplugging, with faults named."""

import contextlib
import logging
from collections.abc import Callable, Sequence

from twinloop.core.clock import Clock
from twinloop.core.errors import DeviceError
from twinloop.hardware.ports import SerialPort
from twinloop.hardware.servo_board import BoardInfo, ServoBoard, Telemetry
from twinloop.hardware.servo_calibration import PulseMap

RECONNECT_INTERVAL = 0.5
# Telemetry comes every 10 ms, and a USB adapter may hold it for 16.
TELEMETRY_TIMEOUT = 0.15
# A board that stays mute this long is reset, by opening its port again.
RESET_AFTER = 1.0
SERVOS_OFF = "The servos are not all being driven yet."

log = logging.getLogger(__name__)


class BoardLink:
    """Only the constructor raises. After that, `fault` says what is wrong, or is empty."""

    def __init__(self, open_port: Callable[[], SerialPort], pulses: PulseMap, clock: Clock) -> None:
        self._open_port, self._pulses, self._clock = open_port, pulses, clock
        self._board: ServoBoard | None = None
        self._heard_at = self._retry_at = 0.0
        self._earlier_link_errors = 0
        self._warn_at_errors = 1
        self.latest: Telemetry | None = None
        self.fault = ""
        self.reconnects = 0
        self.info = self._connect()

    @property
    def link_errors(self) -> int:
        return self._earlier_link_errors + (self._board.link_errors if self._board else 0)

    def send(self, pulses_us: Sequence[int]) -> None:
        try:
            if self._board is None and self._clock.now() >= self._retry_at:
                self.info = self._connect()
                self.reconnects += 1
                log.warning("The board is connected again.")
            if self._board is not None:
                self._board.send(pulses_us)
        except DeviceError as error:
            self._drop(str(error))

    def poll(self) -> list[Telemetry]:
        if self._board is None:
            return []
        try:
            samples = self._board.poll()
        except DeviceError as error:
            self._drop(str(error))
            return []
        if not samples:
            self._note_silence()
        elif not samples[-1].configured:
            self._drop("The board rebooted. Check that the servos do not share its power.")
        else:
            self.fault = self._diagnose(self.latest or samples[0], samples)
            self.latest, self._heard_at = samples[-1], self._clock.now()
            self._note_link_errors()
        return samples

    def release(self) -> None:
        if self._board is not None:
            try:
                self._board.release()
            except DeviceError as error:
                # A board that no longer hears us releases the servos by itself.
                log.warning("%s", error)
                self._drop(str(error))

    def close(self) -> None:
        board, self._board = self._board, None
        if board is not None:
            self._earlier_link_errors += board.link_errors
            board.close()

    def _connect(self) -> BoardInfo:
        with contextlib.ExitStack() as on_failure:
            board = on_failure.enter_context(ServoBoard(self._open_port(), self._clock))
            info = board.handshake(self._pulses.limits, self._pulses.oscillator_hz)
            on_failure.pop_all()
        self._board, self.latest, self._heard_at = board, None, self._clock.now()
        return info

    def _drop(self, fault: str) -> None:
        self.close()
        self.fault, self._retry_at = fault, self._clock.now() + RECONNECT_INTERVAL

    def _note_link_errors(self) -> None:
        if self.link_errors >= self._warn_at_errors:
            # Ever more seldom, so that a bad cable does not fill the night's log.
            self._warn_at_errors = 10 * self.link_errors
            log.warning(
                "Bytes on the serial link were damaged or lost, and their frames ignored (%d so "
                "far). If this grows, use a shorter USB cable, away from the servo wires.",
                self.link_errors,
            )

    def _note_silence(self) -> None:
        silence = self._clock.now() - self._heard_at
        if silence > TELEMETRY_TIMEOUT:
            self.fault = "The board has gone silent. Check its USB cable and its power."
        if silence > RESET_AFTER:
            self._drop(self.fault)

    def _diagnose(self, before: Telemetry, samples: list[Telemetry]) -> str:
        now = samples[-1]
        if now.faults.brown_outs != before.faults.brown_outs:
            return "The PCA9685 browned out. Check its power and its wires."
        if not all(sample.driver_ok for sample in samples):
            return "The I2C bus is stuck, or the PCA9685 does not answer. Check SDA and SCL."
        if now.faults.i2c_errors != before.faults.i2c_errors:
            log.warning("The I2C bus failed, and the board has recovered it.")
        if not all(sample.outputs_on for sample in samples):
            return SERVOS_OFF
        return ""
