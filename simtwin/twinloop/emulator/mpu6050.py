"""The MPU-6050's raw outputs, register by register, after InvenSense's RM-MPU-6000A."""

import math
import struct
from collections.abc import Iterable

from twinloop.hardware.imu import GENUINE_ID

ADDRESS = 0x68

_GYRO_CONFIG, _ACCEL_CONFIG = 0x1B, 0x1C
_FIRST_OUTPUT, _PWR_MGMT_1, _WHO_AM_I = 0x3B, 0x6B, 0x75
_DEVICE_RESET, _SLEEP = 0x80, 0x40
_OUTPUTS = struct.Struct(">7h")

_GRAVITY = 9.80665
_COUNTS_PER_G = (16384, 8192, 4096, 2048)
_COUNTS_PER_DEGREE_PER_S = (131, 65.5, 32.8, 16.4)
_ROOM_TEMPERATURE_COUNTS = round((25 - 36.53) * 340)


class Mpu6050:
    """Quantises and saturates at the configured ranges. Adds no noise, bias or filter lag."""

    def __init__(self, who_am_i: int = GENUINE_ID) -> None:
        self._who_am_i = who_am_i
        self.set_motion((0.0, 0.0, _GRAVITY), (0.0, 0.0, 0.0))
        self.power_cycle()

    def power_cycle(self) -> None:
        self._registers = bytearray(128)
        self._registers[_PWR_MGMT_1] = _SLEEP
        self._registers[_WHO_AM_I] = self._who_am_i
        self._pointer = 0

    def set_motion(self, accel: Iterable[float], gyro: Iterable[float]) -> None:
        """Specific force in m/s^2 and rotation in rad/s, in the chip's axes."""
        self._accel, self._gyro = tuple(accel), tuple(gyro)

    def write(self, message: bytes, time: float) -> None:
        if message:
            self._pointer = message[0] % len(self._registers)
        for value in message[1:]:
            if self._pointer == _PWR_MGMT_1 and value & _DEVICE_RESET:
                self.power_cycle()
                return
            if self._pointer != _WHO_AM_I:
                self._registers[self._pointer] = value
            self._pointer = (self._pointer + 1) % len(self._registers)

    def read(self) -> bytes:
        awake = not self._registers[_PWR_MGMT_1] & _SLEEP
        if awake and self._pointer < _FIRST_OUTPUT + _OUTPUTS.size:
            self._sample()
        return bytes(self._registers[self._pointer :])

    def _sample(self) -> None:
        per_accel = _COUNTS_PER_G[self._registers[_ACCEL_CONFIG] >> 3 & 3] / _GRAVITY
        per_gyro = math.degrees(_COUNTS_PER_DEGREE_PER_S[self._registers[_GYRO_CONFIG] >> 3 & 3])
        _OUTPUTS.pack_into(
            self._registers,
            _FIRST_OUTPUT,
            *(_counts(value * per_accel) for value in self._accel),
            _ROOM_TEMPERATURE_COUNTS,
            *(_counts(value * per_gyro) for value in self._gyro),
        )


def _counts(value: float) -> int:
    return round(min(max(float(value), -32768), 32767))
