"""Joint angles to pulse widths and back, for one physical robot."""

from collections.abc import Sequence
from pathlib import Path
from typing import Self

import numpy as np
from pydantic import Field, model_validator

from twinloop.core.arrays import Floats
from twinloop.core.errors import InputError
from twinloop.core.files import read_toml
from twinloop.core.names import choices
from twinloop.core.schema import FormatVersion1, Schema, validate
from twinloop.hardware.wire import MAX_PULSE_US, MAX_US_PER_S, MIN_PULSE_US, ServoLimit
from twinloop.robots.description import Joint, Robot
from twinloop.robots.kinematics import Vector

CENTRE_US = 1500.0
OSCILLATOR_RANGE_HZ = (20e6, 30e6)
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


class ImuCalibration(Schema):
    """In the chip's axes: two of the robot's directions, and biases in m/s^2 and rad/s."""

    forward: Vector
    up: Vector
    accel_bias: Vector = (0.0, 0.0, 0.0)
    gyro_bias: Vector = (0.0, 0.0, 0.0)

    @model_validator(mode="after")
    def _axes_are_square(self) -> Self:
        axes = np.array([self.forward, self.up])
        if not np.allclose(axes @ axes.T, np.eye(2), atol=0.05):
            raise ValueError("forward and up must be of length 1, and at right angles")
        return self


class ServoCalibration(Schema):
    format_version: FormatVersion1 = 1
    emulated: bool = False
    oscillator_hz: float = Field(default=25e6, ge=OSCILLATOR_RANGE_HZ[0], le=OSCILLATOR_RANGE_HZ[1])
    joints: dict[str, JointCalibration] = Field(default_factory=dict)
    imu: ImuCalibration | None = None

    def with_joint(self, name: str, **values: object) -> Self:
        """A copy with these values of one joint changed."""
        known = self.joints.get(name, JointCalibration()).model_dump()
        joint = validate(JointCalibration, known | values, f"The calibration of {name}")
        return self.model_copy(update={"joints": self.joints | {name: joint}})


def read_servo_calibration(path: Path, robot: Robot) -> ServoCalibration:
    calibration = read_toml(path, "servo calibration", ServoCalibration)
    for name in calibration.joints.keys() - robot.joint_names:
        raise InputError(
            f"The servo calibration {path} has a joint '{name}' that the {robot.name} lacks. "
            + choices(name, robot.joint_names)
        )
    limits = PulseMap(robot, calibration).limits
    for index, (name, limit) in enumerate(zip(robot.joint_names, limits, strict=True)):
        if limit.min_us >= limit.max_us:
            raise InputError(
                f"The servo calibration {path} leaves {name} no room to move. "
                "Check its min_us, centre_us and max_us."
            )
        if any(other.channel == limit.channel for other in limits[:index]):
            raise InputError(
                f"The servo calibration {path} has two joints on channel {limit.channel}."
            )
    return calibration


class PulseMap:
    """`us_per_rad` is negative for a mirrored servo."""

    def __init__(self, robot: Robot, calibration: ServoCalibration) -> None:
        self.oscillator_hz = calibration.oscillator_hz
        found = [calibration.joints.get(name, JointCalibration()) for name in robot.joint_names]
        pairs = list(zip(robot.joints, found, strict=True))
        self.centre_us = np.array([each.centre_us for each in found])
        self.us_per_rad = np.array([_slope(robot, joint, each) for joint, each in pairs])
        self.limits = [_limit(robot, joint, each) for joint, each in pairs]
        self._low, self._high = np.array([(limit.min_us, limit.max_us) for limit in self.limits]).T

    @property
    def reach(self) -> Floats:
        """Shape (2, joints): the lowest angles that can be commanded, then the highest."""
        return np.sort([self.angles(self._low), self.angles(self._high)], axis=0)

    def pulses_us(self, angles: Floats) -> list[int]:
        pulses = np.rint(self.centre_us + self.us_per_rad * angles).clip(self._low, self._high)
        return pulses.astype(int).tolist()

    def angles(self, pulses_us: Sequence[float] | Floats) -> Floats:
        return (pulses_us - self.centre_us) / self.us_per_rad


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
        max_us_per_s=min(SLEW_OVER_TOP_SPEED * robot.servo.max_speed * abs(slope), MAX_US_PER_S),
    )
