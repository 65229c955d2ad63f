"""Raw accelerometer and gyro samples, fused into the body's orientation."""

import math
from collections.abc import Sequence

import numpy as np

from twinloop.core.arrays import Floats
from twinloop.core.errors import DeviceError
from twinloop.core.rotations import from_rotation_vector, from_yaw, multiply, to_matrix, yaw_of
from twinloop.hardware.servo_calibration import ImuCalibration

# Seconds over which gravity corrects the gyro. Footfalls shake the accelerometer by more than 1 g,
# so it is trusted only on average.
LEVELLING_TIME = 1.5
STANDARD_GRAVITY = 9.80665
# In g. Some faulty chips answer, but with zeros.
LEAST_GRAVITY = 0.5
# A forward direction within about 25 degrees of vertical must be a mistake.
MIN_LEVEL_SHARE = 0.4
# A limp robot leans, but not by this much.
MAX_LEAN = np.radians(35)
# The scatter in rad/s above which the gyro shows that the robot is not at rest.
RESTLESS = 0.03
# A turn can be missed while the link or the chip is away. If gravity is more than 60 degrees off
# for this many seconds, it is believed at once: levelling has no pull on a robot on its back.
LOST_COSINE, LOST_TIME = 0.5, 0.5
GENUINE_ID = 0x68
NO_IMU = (
    "No IMU answers at I2C address 0x68, so a fall goes unnoticed until the marker is lost. "
    "If the robot has one, check its wires and that AD0 is low."
)


def clone_note(imu_id: int) -> str:
    if imu_id == GENUINE_ID:
        return ""
    return f"The IMU is a clone (WHO_AM_I {imu_id:#x}). It is read like an MPU-6050."


class ImuFusion:
    """A complementary filter. It begins from samples of a robot at rest on a level floor.

    `forward` is the robot's forward direction in the chip's axes. Without it the size of a tilt
    is still right, but not its direction. It overrides the mounting in `calibration`.
    """

    def __init__(
        self,
        accel: Floats,
        gyro: Floats,
        forward: Sequence[float] | None,
        calibration: ImuCalibration | None = None,
    ) -> None:
        self._bias, self._accel_bias = np.median(gyro, axis=0), np.zeros(3)
        up = np.median(accel, axis=0)
        if (gravity := np.linalg.norm(up) / STANDARD_GRAVITY) < LEAST_GRAVITY:
            raise DeviceError(
                f"The IMU reads {gravity:.2f} g at rest, so it cannot tell which way is up. "
                "Replace the chip, or unplug it to run without."
            )
        up /= np.linalg.norm(up)
        # The gyro's bias drifts with temperature, so a fresh one is better if it can be had.
        if calibration is not None and gyro.std(axis=0).max() > RESTLESS:
            self._bias = np.array(calibration.gyro_bias)
        if calibration is not None and forward is None:
            if up @ calibration.up < np.cos(MAX_LEAN):
                raise DeviceError(
                    "Gravity disagrees with the IMU's calibration. Stand the robot upright, or, "
                    "if the IMU was moved, run: twinloop calibrate servos --only automatic"
                )
            forward, self._accel_bias = calibration.forward, np.array(calibration.accel_bias)
            up = np.array(calibration.up) / np.linalg.norm(calibration.up)
        ahead = np.eye(3)[np.abs(up).argmin()] if forward is None else np.array(forward, float)
        left = np.cross(up, ahead / np.linalg.norm(ahead))
        if np.linalg.norm(left) < MIN_LEVEL_SHARE:
            raise DeviceError(
                f"The rig's imu.forward is {ahead.tolist()}, but gravity says that this axis is "
                "vertical. Give the chip's axis that points the way that the robot walks."
            )
        left /= np.linalg.norm(left)
        self._chip_to_body = np.column_stack([np.cross(left, up), left, up])
        self.orientation = from_yaw(np.zeros(1))
        self.turn_rate = np.zeros((1, 3))
        self._lost_for = 0.0

    def update(self, accel: Floats, gyro: Floats, elapsed: float) -> None:
        """Take in the samples (K, 3) that cover the last `elapsed` seconds."""
        self.turn_rate = ((gyro.mean(axis=0) - self._bias) @ self._chip_to_body)[None]
        push = accel.mean(axis=0) - self._accel_bias
        x, y, z = (push @ self._chip_to_body / STANDARD_GRAVITY).tolist()
        up_x, up_y, up_z = to_matrix(self.orientation)[0, 2].tolist()
        # The cross product of the measured up and the believed up.
        error = np.array([y * up_z - z * up_y, z * up_x - x * up_z, x * up_y - y * up_x])
        turn = (self.turn_rate + error / LEVELLING_TIME) * elapsed
        agreement = x * up_x + y * up_y + z * up_z
        lost = agreement < LOST_COSINE * math.hypot(x, y, z)
        self._lost_for = (self._lost_for + elapsed) * lost
        if self._lost_for > LOST_TIME:
            sine = float(np.linalg.norm(error))
            # Exactly upside down, any level axis will do.
            axis = error / sine if sine > 1e-9 else to_matrix(self.orientation)[0, 0]
            turn, self._lost_for = axis[None] * math.atan2(sine, agreement), 0.0
        turned = multiply(self.orientation, from_rotation_vector(turn))
        self.orientation = turned / np.linalg.norm(turned)

    def set_yaw(self, yaw: float) -> None:
        """Gravity says nothing of yaw, so it comes from the camera whenever the robot rests."""
        correction = from_yaw(yaw - yaw_of(to_matrix(self.orientation)))
        self.orientation = multiply(correction, self.orientation)
