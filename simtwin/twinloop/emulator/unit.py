"""One emulated robot: its hidden flaws, and what a careful user would have measured of them."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from twinloop.core.arena import Arena
from twinloop.core.arrays import Floats
from twinloop.core.rotations import to_matrix
from twinloop.emulator.optics import Optics
from twinloop.hardware.servo_calibration import CENTRE_US, JointCalibration, ServoCalibration
from twinloop.robots.description import Robot
from twinloop.robots.kinematics import standing_marker_height
from twinloop.twin.variation import Ranges, Variation
from twinloop.vision.camera import CameraModel

# A horn fits its spline only every 17 degrees, and no two servos have the same gain.
HIDDEN_RANGES = Ranges(offset=(-0.1, 0.1), gain=(0.93, 1.07), gyro_bias=(-0.06, 0.06))

# Standard deviations of a careful user's errors.
ANGLE_ERROR = 0.02
GAIN_ERROR = 0.015
OSCILLATOR_ERROR = 0.003
HEIGHT_ERROR = 0.001
MOUNTING_ERROR = 0.03


@dataclass(frozen=True)
class Hidden:
    variation: Variation
    optics: Optics
    oscillator_hz: float
    # The camera's true frame rate over the one that it was asked for.
    frame_rate_scale: float
    body_to_imu: Floats


@dataclass(frozen=True)
class Measured:
    camera_model: CameraModel
    servos: ServoCalibration
    marker_height: float
    imu_forward: tuple[float, ...]


@dataclass(frozen=True)
class Unit:
    hidden: Hidden
    measured: Measured

    @classmethod
    def numbered(
        cls, number: int, robot: Robot, arena: Arena, ranges: Ranges = HIDDEN_RANGES
    ) -> Self:
        """The same number always gives the same robot."""
        rng = np.random.default_rng([number, len(robot.joints)])
        mounting = rng.standard_normal((1, 4))
        hidden = Hidden(
            variation=Variation.draw(ranges, 1, len(robot.joints), rng),
            optics=Optics.draw(rng, arena),
            oscillator_hz=rng.uniform(23e6, 27e6),
            frame_rate_scale=rng.uniform(0.98, 1.005),
            body_to_imu=to_matrix(mounting / np.linalg.norm(mounting))[0],
        )
        measured = Measured(
            camera_model=hidden.optics.calibration(rng),
            servos=_calibrate_servos(hidden, robot, rng),
            marker_height=standing_marker_height(robot) + rng.normal(0, HEIGHT_ERROR),
            imu_forward=tuple(hidden.body_to_imu[:, 0] + rng.normal(0, MOUNTING_ERROR, 3)),
        )
        return cls(hidden, measured)


def _calibrate_servos(hidden: Hidden, robot: Robot, rng: np.random.Generator) -> ServoCalibration:
    joints = {}
    for joint, offset, gain in zip(
        robot.joints, hidden.variation.offset[0], hidden.variation.gain[0], strict=True
    ):
        us_per_rad = robot.servo.us_per_rad / gain
        trim_us = (offset + rng.normal(0, ANGLE_ERROR)) * us_per_rad
        joints[joint.name] = JointCalibration(
            centre_us=CENTRE_US + (trim_us if joint.mirrored else -trim_us),
            us_per_rad=us_per_rad * rng.normal(1, GAIN_ERROR),
        )
    oscillator_hz = hidden.oscillator_hz * rng.normal(1, OSCILLATOR_ERROR)
    return ServoCalibration(oscillator_hz=oscillator_hz, joints=joints)
