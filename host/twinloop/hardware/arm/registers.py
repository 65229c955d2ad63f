"""The STS3215's memory, from Feetech's STS memory table."""

import math
from typing import NamedTuple

MODEL_STS3215 = 777
TICKS = 4096
TICKS_PER_RAD = TICKS / math.tau
# By baud code. A new servo has the first.
BAUDS = (1_000_000, 500_000, 250_000, 128_000, 115_200, 76_800, 57_600, 38_400)
# Loads and torque limits count thousandths of the full drive.
FULL_DRIVE = 1000
MULTI_TURN = 0x10  # in PHASE
POSITION_MODE = 0
LARGEST_OFFSET = 2047


class Register(NamedTuple):
    """Little-endian. A negative value is its magnitude with `sign_bit` set."""

    address: int
    size: int = 1
    sign_bit: int | None = None

    @property
    def end(self) -> int:
        return self.address + self.size

    def encode(self, value: int) -> bytes:
        if self.sign_bit is not None:
            if abs(value) >> self.sign_bit:
                raise OverflowError(f"{value} does not fit register {self.address}")
            value = abs(value) | (value < 0) << self.sign_bit
        return value.to_bytes(self.size, "little")

    def decode(self, memory: bytes | bytearray, start: int = 0) -> int:
        """From a stretch of memory that begins at the address `start`."""
        at = self.address - start
        value = memory[at] if self.size == 1 else memory[at] | memory[at + 1] << 8
        if self.sign_bit is not None and value >> self.sign_bit & 1:
            return -(value & ((1 << self.sign_bit) - 1))
        return value


FIRMWARE_MAJOR = Register(0)
FIRMWARE_MINOR = Register(1)
MODEL = Register(3, 2)

# These outlive a power cut if they are written while LOCK is 0.
ID = Register(5)
BAUD_CODE = Register(6)
ANSWERS_WRITES = Register(8)
LOWEST = Register(9, 2)
HIGHEST = Register(11, 2)
HOTTEST = Register(13)  # degrees Celsius
STORED_TORQUE_LIMIT = Register(16, 2)
PHASE = Register(18)
P_GAIN = Register(21)
D_GAIN = Register(22)
I_GAIN = Register(23)
OFFSET = Register(31, 2, sign_bit=11)  # a reported position is the encoder's less this
MODE = Register(33)
# After OVERLOAD_TIME above OVERLOAD_LEVEL, the drive falls to OVERLOAD_FALLBACK.
OVERLOAD_FALLBACK = Register(34)  # percent
OVERLOAD_TIME = Register(35)  # 10 ms
OVERLOAD_LEVEL = Register(36)  # percent

TORQUE_ON = Register(40)
ACCELERATION = Register(41)  # 100 ticks/s^2; 0 is no limit
GOAL = Register(42, 2, sign_bit=15)
GOAL_SPEED = Register(46, 2, sign_bit=15)  # ticks/s; 0 is no limit
TORQUE_LIMIT = Register(48, 2)
LOCK = Register(55)

POSITION = Register(56, 2, sign_bit=15)
SPEED = Register(58, 2, sign_bit=15)  # ticks/s
LOAD = Register(60, 2, sign_bit=10)
VOLTAGE = Register(62)  # 0.1 V
TEMPERATURE = Register(63)  # degrees Celsius
ALARMS = Register(65)
MOVING = Register(66)
CURRENT = Register(69, 2)  # 6.5 mA


def nearest_turn(ticks: float) -> float:
    """The same direction, within half a turn of 0."""
    return (ticks + TICKS / 2) % TICKS - TICKS / 2


def storable_offset(ticks: float) -> int:
    """The nearest that OFFSET can hold, which has no value for half a turn."""
    return max(-LARGEST_OFFSET, int(nearest_turn(round(ticks))))
