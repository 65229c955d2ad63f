"""The PCA9685 PWM driver, register by register, after section 7.3 of NXP's data sheet."""

import numpy as np

from twinloop.core.arrays import Floats

ADDRESS = 0x40
CHANNELS = 16

_MODE1, _MODE2, _FIRST_LED, _LAST_LED = 0x00, 0x01, 0x06, 0x45
_FIRST_ALL_LED, _PRESCALE = 0xFA, 0xFE
_RESTART, _AUTO_INCREMENT, _SLEEP = 0x80, 0x20, 0x10
_COUNTS = 4096
_FULL = 0x1000  # in ON or OFF: always on, or always off
_MIN_PRESCALE = 3


class Pca9685:
    def __init__(self, oscillator_hz: float = 25e6) -> None:
        self.oscillator_hz = oscillator_hz
        self.last_output_write = 0.0  # when a transfer to any output register last ended
        self.power_cycle()

    def power_cycle(self) -> None:
        """Back to the power-on state: asleep, with outputs and auto-increment off."""
        self._registers = bytearray(256)
        self._registers[_MODE1 : _MODE2 + 1] = b"\x11\x04"
        self._registers[_FIRST_LED : _LAST_LED + 1] = b"\0\0\0\x10" * CHANNELS
        self._registers[_PRESCALE] = 0x1E
        self._pointer = 0
        self._pulses_us: Floats | None = None

    @property
    def period(self) -> float:
        return _COUNTS * (self._registers[_PRESCALE] + 1) / self.oscillator_hz

    def pulses_us(self) -> Floats:
        """The true width of each channel's pulse, 0 where it is off. Read-only."""
        if self._pulses_us is None:
            leds = np.frombuffer(self._registers, "<u2", 2 * CHANNELS, _FIRST_LED).astype(int)
            on, off = leds[::2], leds[1::2]
            counts = np.where(on & _FULL, _COUNTS, (off - on) % _COUNTS)
            counts[(off & _FULL) != 0] = 0
            running = not self._registers[_MODE1] & _SLEEP
            self._pulses_us = counts * (running * self.period * 1e6 / _COUNTS)
            self._pulses_us.flags.writeable = False
        return self._pulses_us

    def write(self, message: bytes, time: float) -> None:
        if message:
            self._pointer = message[0]
        for value in message[1:]:
            self._store(self._pointer, value, time)
            self._pulses_us = None
            if self._registers[_MODE1] & _AUTO_INCREMENT:
                self._pointer = 0 if self._pointer in (_LAST_LED, _PRESCALE) else self._pointer + 1
                self._pointer %= len(self._registers)

    def read(self) -> bytes:
        registers, pointer = self._registers, self._pointer
        if not registers[_MODE1] & _AUTO_INCREMENT:
            return bytes(registers[pointer : pointer + 1]) * len(registers)
        last = _LAST_LED if pointer <= _LAST_LED else _PRESCALE
        return bytes(registers[pointer : last + 1] + registers[: _LAST_LED + 1])

    def _store(self, register: int, value: int, time: float) -> None:
        if _FIRST_LED <= register <= _LAST_LED:
            self._registers[register] = value
            self.last_output_write = time
        elif _FIRST_ALL_LED <= register < _PRESCALE:
            first = _FIRST_LED + register - _FIRST_ALL_LED
            self._registers[first : _LAST_LED + 1 : 4] = bytes([value]) * CHANNELS
            self.last_output_write = time
        elif register == _PRESCALE:
            if self._registers[_MODE1] & _SLEEP:
                self._registers[register] = max(value, _MIN_PRESCALE)
        elif register < _FIRST_LED:
            self._registers[register] = value & ~_RESTART if register == _MODE1 else value
