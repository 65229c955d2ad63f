"""The chip models against the worked figures of their data sheets."""

import math
import struct

import pytest

from twinloop.emulator.mpu6050 import Mpu6050
from twinloop.emulator.pca9685 import Pca9685


def write(chip, *message):
    chip.write(bytes(message), 0.0)


def read(chip, register, count=1):
    write(chip, register)
    return chip.read()[:count]


def test_the_pca9685_powers_up_asleep_at_200_hz_without_auto_increment():
    chip = Pca9685()
    assert read(chip, 0x00, 2) == b"\x11\x11"
    assert 1 / chip.period == pytest.approx(200, rel=0.02)
    write(chip, 0x08, 0x33, 0x01)
    assert read(chip, 0x08) + read(chip, 0x09) == b"\x01\x10"
    write(chip, 0x09, 0x01)
    assert not chip.pulses_us().any()


def test_the_prescaler_changes_only_in_sleep():
    chip = Pca9685()
    write(chip, 0xFE, 121)
    write(chip, 0x00, 0x20)
    write(chip, 0xFE, 3)
    assert 1 / chip.period == pytest.approx(50, rel=0.001)


@pytest.mark.parametrize(
    ("on", "off", "duty"),
    [(0x199, 0x4CC, 0.2), (0xE65, 0xCCB, 0.9), (0x1000, 0, 1), (0x1000, 0x1000, 0)],
)
def test_duty_cycles(on, off, duty):
    chip = Pca9685()
    write(chip, 0x00, 0x20)
    write(chip, 0x16, *struct.pack("<2H", on, off))
    assert chip.pulses_us()[4] * 1e-6 / chip.period == pytest.approx(duty, abs=0.001)
    write(chip, 0xFD, 0x10)
    assert not chip.pulses_us().any()


@pytest.mark.parametrize(("setting", "full_g", "full_dps"), [(0x00, 2, 250), (0x18, 16, 2000)])
def test_the_mpu6050_reads_zero_asleep_then_scales_and_saturates(setting, full_g, full_dps):
    chip = Mpu6050()
    chip.set_motion((full_g * 9.80665 / 2, -1e3, 1e3), (-math.radians(full_dps) / 2, 1e3, 0))
    assert read(chip, 0x3B, 14) == bytes(14)
    write(chip, 0x6B, 0)
    write(chip, 0x1B, setting, setting)
    *accel, _, roll, pitch, yaw = struct.unpack(">7h", read(chip, 0x3B, 14))
    assert accel == [16384, -32768, 32767]
    assert (roll, pitch, yaw) == (pytest.approx(-16384, rel=0.002), 32767, 0)
