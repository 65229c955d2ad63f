"""Joint angles to pulse widths and back, for one physical robot."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from pydantic import Field

from twinloop.core.arrays import Floats
from twinloop.core.errors import InputError
from twinloop.core.files import read_toml
from twinloop.core.names import choices
from twinloop.core.schema import FormatVersion1, Schema
from twinloop.hardware.wire import MAX_PULSE_US, MIN_PULSE_US, ServoLimit
from twinloop.robots.description import Joint, Robot

CENTRE_US = 1500.0
# The board's slew limit guards against wild commands. Well above what the servo can do, it
# adds no lag to sane ones.
SLEW_OVER_TOP_SPEED = 4.0


class JointCalibration(Schema):
    """What is left out comes from the robot's description."""

    centre_us: float = Field(default=CENTRE_US, ge=MIN_PULSE_US, le=MAX_PULSE_US)
    us_per_rad: float | None = Field(default=None, ge=100, le=2000)
    mirrored: bool | None = None
    channel: int | None = Field(default=None, ge=0, le=15)
    min_us: int | None = Field(default=None, ge=MIN_PULSE_US, le=MAX_PULSE_US)
    max_us: int | None = Field(default=None, ge=MIN_PULSE_US, le=MAX_PULSE_US)


class ServoCalibration(Schema):
    format_version: FormatVersion1 = 1
    oscillator_hz: float = Field(default=25e6, ge=20e6, le=30e6)
    joints: dict[str, JointCalibration] = Field(default_factory=dict)


def read_servo_calibration(path: Path, robot: Robot) -> ServoCalibration:
    calibration = read_toml(path, "servo calibration", ServoCalibration)
    for name in calibration.joints.keys() - robot.joint_names:
        raise InputError(
            f"The servo calibration {path} has a joint '{name}' that the {robot.name} lacks. "
            + choices(name, robot.joint_names)
        )
    return calibration


class PulseMap:
    def __init__(self, robot: Robot, calibration: ServoCalibration) -> None:
        self.oscillator_hz = calibration.oscillator_hz
        found = [calibration.joints.get(name, JointCalibration()) for name in robot.joint_names]
        pairs = list(zip(robot.joints, found, strict=True))
        self._centre = np.array([each.centre_us for each in found])
        self._slope = np.array([_slope(robot, joint, each) for joint, each in pairs])
        self.limits = [_limit(robot, joint, each) for joint, each in pairs]
        self._low, self._high = np.array([(limit.min_us, limit.max_us) for limit in self.limits]).T

    def pulses_us(self, angles: Floats) -> list[int]:
        pulses = np.rint(self._centre + self._slope * angles).clip(self._low, self._high)
        return pulses.astype(int).tolist()

    def angles(self, pulses_us: Sequence[float] | Floats) -> Floats:
        return (pulses_us - self._centre) / self._slope


def _slope(robot: Robot, joint: Joint, found: JointCalibration) -> float:
    mirrored = joint.mirrored if found.mirrored is None else found.mirrored
    return (found.us_per_rad or robot.servo.us_per_rad) * (-1 if mirrored else 1)


def _limit(robot: Robot, joint: Joint, found: JointCalibration) -> ServoLimit:
    slope = _slope(robot, joint, found)
    low, high = sorted(round(found.centre_us + slope * angle) for angle in joint.limits)
    return ServoLimit(
        channel=joint.channel if found.channel is None else found.channel,
        min_us=max(low, found.min_us or robot.servo.min_pulse_us),
        max_us=min(high, found.max_us or robot.servo.max_pulse_us),
        max_us_per_s=SLEW_OVER_TOP_SPEED * robot.servo.max_speed * abs(slope),
    )
