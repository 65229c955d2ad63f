"""The messages between host and servo board. docs/wire-format.md is the specification."""

import math
import struct
from collections.abc import Container, Sequence
from dataclasses import dataclass
from enum import IntEnum
from typing import NamedTuple

from twinloop.core.errors import InputError
from twinloop.hardware.framing import Frame

PROTOCOL_VERSION = 2
FIRMWARE_VERSION = (0, 2, 0)  # of the sources that come with this package
BAUD = 115200
CHANNELS = 16
FOOT_SWITCHES = 4
MIN_PULSE_US = 600
MAX_PULSE_US = MIN_PULSE_US + 2047
MAX_US_PER_S = 0xFFFF

# The firmware sets the IMU to +-8 g and +-1000 degrees a second.
ACCEL_PER_COUNT = 9.80665 / 4096
GYRO_PER_COUNT = math.radians(1 / 32.8)

_CONFIG = struct.Struct("<IH")
_LIMIT = struct.Struct("<B3H")
_IDENTITY = struct.Struct("<4BH2B")
# By the payload's size, which tells how many servos it reports.
_TELEMETRY = {
    layout.size: layout
    for layout in (struct.Struct(f"<IH2B{servos}H6h6H") for servos in range(1, CHANNELS + 1))
}

_DRIVER_OK = 0x01
_IMU_OK = 0x02
_CONFIGURED = 0x04
_FEET = [tuple(bool(bits >> foot & 1) for foot in range(FOOT_SWITCHES)) for bits in range(16)]


class Kind(IntEnum):
    HELLO = 0x01
    CONFIGURE = 0x02
    COMMAND = 0x03
    RELEASE = 0x04
    IDENTITY = 0x81
    REPLY = 0x82
    TELEMETRY = 0x83


class Status(IntEnum):
    DONE = 0
    BAD_CONFIG = 1
    NO_DRIVER = 2


# A dropped or inserted byte never leaves one of these, and the CRC alone would miss it at times.
_ANSWER_SIZES: dict[int, Container[int]] = {
    Kind.IDENTITY: [_IDENTITY.size],
    Kind.REPLY: [1],
    Kind.TELEMETRY: _TELEMETRY,
}


@dataclass(frozen=True)
class ServoLimit:
    """Where a servo is plugged into the PCA9685, and what the board lets it be told."""

    channel: int
    min_us: int
    max_us: int
    max_us_per_s: float


@dataclass(frozen=True)
class BoardInfo:
    protocol_version: int
    firmware_version: tuple[int, int, int]
    boot_count: int
    has_driver: bool
    has_imu: bool
    imu_id: int  # WHO_AM_I: 0x68 on a genuine MPU-6050

    @property
    def firmware(self) -> str:
        return ".".join(map(str, self.firmware_version))


class Faults(NamedTuple):
    """Counts since the board booted, modulo 65536."""

    bad_frames: int
    lost_frames: int
    i2c_errors: int
    brown_outs: int
    silences: int
    imu_dropouts: int


class Telemetry(NamedTuple):
    time: float  # of sampling, in seconds; ServoBoard moves it from the board's clock to the host's
    pulses_us: tuple[int, ...]  # last written to the PCA9685, by servo id; 0 where off
    outputs_on: bool  # all the servos are being driven
    configured: bool
    driver_ok: bool  # the PCA9685 answers
    accel: tuple[float, float, float] | None  # m/s^2 in the chip's axes
    gyro: tuple[float, float, float] | None  # rad/s in the chip's axes
    feet: tuple[bool, ...]  # front right, front left, back left, back right
    boot_count: int
    last_sequence: int  # of the last command accepted
    faults: Faults


def encode_config(limits: Sequence[ServoLimit], oscillator_hz: float, silence: float) -> bytes:
    """Raises InputError for anything that the board would refuse."""
    _require_range("The number of servos", len(limits), 1, CHANNELS)
    _require_range("The PCA9685's oscillator frequency in Hz", oscillator_hz, 20e6, 30e6)
    _require_range("The silence timeout in seconds", silence, 0.02, 0.215)
    payload = _CONFIG.pack(round(oscillator_hz), round(silence * 1000))
    for servo, limit in enumerate(limits):
        _require_range(f"Servo {servo}'s channel", limit.channel, 0, CHANNELS - 1)
        _require_range(f"Servo {servo}'s min_us", limit.min_us, MIN_PULSE_US, MAX_PULSE_US)
        _require_range(f"Servo {servo}'s max_us", limit.max_us, limit.min_us, MAX_PULSE_US)
        _require_range(f"Servo {servo}'s max_us_per_s", limit.max_us_per_s, 1, MAX_US_PER_S)
        if any(other.channel == limit.channel for other in limits[:servo]):
            raise InputError(f"Two servos are on channel {limit.channel}. Give each its own.")
        payload += _LIMIT.pack(
            limit.channel, round(limit.min_us), round(limit.max_us), round(limit.max_us_per_s)
        )
    return payload


def encode_command(pulses_us: Sequence[int]) -> bytes:
    """One two-byte word for each servo. Pulses that a word cannot hold saturate."""
    payload = bytearray()
    for servo, pulse_us in enumerate(pulses_us):
        if not math.isfinite(pulse_us):
            raise InputError(f"Servo {servo}'s pulse is {pulse_us}, so nothing was sent.")
        word = (min(max(int(pulse_us), MIN_PULSE_US), MAX_PULSE_US) - MIN_PULSE_US) << 3
        word |= servo % 8
        payload += bytes((word >> 7, word & 0x7F | 0x80))
    return bytes(payload)


def is_answer(frame: Frame) -> bool:
    """Whether the kind is one that the board sends, and the size one that the kind can have."""
    return len(frame.payload) in _ANSWER_SIZES.get(frame.kind, ())


def telemetry_frame_bytes(servos: int) -> int:
    """On the wire, where nothing needs escaping."""
    return list(_TELEMETRY)[servos - 1] + 6


def decode_identity(payload: bytes) -> BoardInfo:
    protocol, major, minor, patch, boot_count, flags, imu_id = _IDENTITY.unpack(payload)
    return BoardInfo(
        protocol_version=protocol,
        firmware_version=(major, minor, patch),
        boot_count=boot_count,
        has_driver=bool(flags & _DRIVER_OK),
        has_imu=bool(flags & _IMU_OK),
        imu_id=imu_id,
    )


def decode_telemetry(payload: bytes) -> Telemetry:
    fields = _TELEMETRY[len(payload)].unpack(payload)
    time_us, boot_count, last_sequence, flags = fields[:4]
    pulses_us = fields[4:-12]
    driver_ok = bool(flags & _DRIVER_OK)
    has_imu = flags & _IMU_OK
    return Telemetry(
        time=time_us / 1e6,
        pulses_us=pulses_us,
        outputs_on=driver_ok and all(pulses_us),
        configured=bool(flags & _CONFIGURED),
        driver_ok=driver_ok,
        accel=_scaled(fields[-12:-9], ACCEL_PER_COUNT) if has_imu else None,
        gyro=_scaled(fields[-9:-6], GYRO_PER_COUNT) if has_imu else None,
        feet=_FEET[flags >> 4],
        boot_count=boot_count,
        last_sequence=last_sequence,
        faults=Faults(*fields[-6:]),
    )


def _scaled(counts: tuple[int, ...], unit: float) -> tuple[float, float, float]:
    x, y, z = counts
    return x * unit, y * unit, z * unit


def _require_range(what: str, value: float, low: float, high: float) -> None:
    if not low <= value <= high:
        raise InputError(f"{what} is {value:g}. It must be from {low:g} to {high:g}.")
