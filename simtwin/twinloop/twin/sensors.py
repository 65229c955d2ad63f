"""What the camera and the IMU make of the truth."""

import numpy as np

from twinloop.core.arrays import Flags, Floats, Indices, with_rows
from twinloop.core.rotations import from_rotation_vector, from_yaw, multiply, turn_rate
from twinloop.twin.delay_line import DelayLine
from twinloop.twin.variation import Variation

# Estimates for the fused output of a walking robot, in rad and rad/s.
TILT_NOISE = 0.01
GYRO_NOISE = 0.03


class CameraModel:
    """Late, noisy poses. A dropped frame leaves the last pose, with its old time."""

    def __init__(self, variation: Variation, frame_time: float, longest_delay: float) -> None:
        self._variation = variation
        size = len(variation.dropout)
        self._past = DelayLine(size, 3, frame_time, longest_delay)
        self.pose: Floats = np.zeros((size, 3))
        self.seen_at: Floats = np.zeros(size)

    def reset(self, rows: Indices, pose: Floats, time: float) -> None:
        self._past.fill(rows, pose)
        self.pose = with_rows(self.pose, rows, pose)
        self.seen_at = with_rows(self.seen_at, rows, time)

    def update(self, pose: Floats, visible: Flags, time: float, rng: np.random.Generator) -> None:
        variation = self._variation
        self._past.push(pose)
        noise = rng.standard_normal(pose.shape)
        noise[:, :2] *= variation.position_noise
        noise[:, 2:] *= variation.yaw_noise
        seen = visible & (rng.random(len(pose)) >= variation.dropout[:, 0])
        late = self._past.interpolated(variation.camera_delay) + noise
        self.pose = np.where(seen[:, None], late, self.pose)
        self.seen_at = np.where(seen, time, self.seen_at)


class ImuModel:
    """The fused output: a mounting error, noise, and a yaw that drifts with the gyro's bias."""

    def __init__(self, variation: Variation, frame_time: float) -> None:
        self._variation, self._frame_time = variation, frame_time
        size = len(variation.gyro_bias)
        self._drift = np.zeros(size)
        self._true = self.orientation = from_yaw(self._drift)
        self.turn_rate: Floats = np.zeros((size, 3))

    def reset(self, rows: Indices, orientation: Floats) -> None:
        self._drift[rows] = 0
        self._true = with_rows(self._true, rows, orientation)
        self.orientation = with_rows(self.orientation, rows, orientation)
        self.turn_rate = with_rows(self.turn_rate, rows, 0)

    def update(self, orientation: Floats, rng: np.random.Generator) -> None:
        variation = self._variation
        noise = rng.standard_normal((2, len(orientation), 3))
        rate = turn_rate(self._true, orientation, self._frame_time)
        self.turn_rate = rate + variation.gyro_bias + GYRO_NOISE * noise[0]
        self._true = orientation
        self._drift += variation.gyro_bias[:, 2] * self._frame_time
        error = variation.tilt_error + TILT_NOISE * noise[1]
        error[:, 2] = self._drift
        self.orientation = multiply(orientation, from_rotation_vector(error))
