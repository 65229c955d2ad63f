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
# The rest are spelt out, so that a unit stays the same robot when the twin's defaults move.
HIDDEN_RANGES = Ranges(
    offset=(-0.1, 0.1),
    gain=(0.93, 1.07),
    gyro_bias=(-0.06, 0.06),
    mass_scale=(0.85, 1.2),
    friction=(0.25, 0.9),
    speed_scale=(0.65, 1.0),
    torque_scale=(0.6, 1.0),
    lag=(0.014, 0.03),
    spin_up=(0.009, 0.02),
    deadband_scale=(0.6, 2.0),
    backlash=(0.005, 0.04),
    camera_delay=(0.03, 0.11),
)
# Worn servos on a weak supply, a camera that queues its frames, and a polished floor.
POOR_RANGES = {
    "friction": (0.12, 0.22),
    "speed_scale": (0.3, 0.45),
    "lag": (0.035, 0.055),
    "backlash": (0.03, 0.07),
    "camera_delay": (0.13, 0.18),
}
# Trims set by eye: this many times a careful user's errors in each servo's angle and gain.
POOR_TRIMS = 4.0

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
        cls,
        number: int,
        robot: Robot,
        arena: Arena,
        ranges: Ranges = HIDDEN_RANGES,
        *,
        poor: bool = False,
        fisheye: bool = False,
        layout_error: float = 0.0,
    ) -> Self:
        """The same number always gives the same robot."""
        if poor:
            ranges = ranges.model_copy(update=POOR_RANGES)
        rng = np.random.default_rng([number, len(robot.joints)])
        mounting = rng.standard_normal((1, 4))
        hidden = Hidden(
            variation=Variation.draw(ranges, 1, len(robot.joints), rng),
            optics=Optics.draw(rng, arena).varied(arena, fisheye, layout_error),
            oscillator_hz=rng.uniform(23e6, 27e6),
            frame_rate_scale=rng.uniform(0.98, 1.005),
            body_to_imu=to_matrix(mounting / np.linalg.norm(mounting))[0],
        )
        measured = Measured(
            camera_model=hidden.optics.calibration(rng),
            servos=_calibrate_servos(hidden, robot, POOR_TRIMS if poor else 1.0, rng),
            marker_height=standing_marker_height(robot) + rng.normal(0, HEIGHT_ERROR),
            imu_forward=tuple(hidden.body_to_imu[:, 0] + rng.normal(0, MOUNTING_ERROR, 3)),
        )
        return cls(hidden, measured)


def _calibrate_servos(
    hidden: Hidden, robot: Robot, error_scale: float, rng: np.random.Generator
) -> ServoCalibration:
    joints = {}
    for joint, offset, gain in zip(
        robot.joints, hidden.variation.offset[0], hidden.variation.gain[0], strict=True
    ):
        us_per_rad = robot.servo.us_per_rad / gain
        trim_us = (offset + rng.normal(0, error_scale * ANGLE_ERROR)) * us_per_rad
        joints[joint.name] = JointCalibration(
            centre_us=CENTRE_US + (trim_us if joint.mirrored else -trim_us),
            us_per_rad=us_per_rad * rng.normal(1, error_scale * GAIN_ERROR),
        )
    oscillator_hz = hidden.oscillator_hz * rng.normal(1, OSCILLATOR_ERROR)
    return ServoCalibration(oscillator_hz=oscillator_hz, joints=joints)
