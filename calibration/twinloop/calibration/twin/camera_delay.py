"""The camera's delay, from how much later than the IMU it sees the same turns."""

from collections.abc import Sequence

import numpy as np

from twinloop.calibration.twin.recordings import Recording
from twinloop.twin.variation import LIMITS

RESOLUTION = 0.001
# Turns over a few frames stand well above the camera's noise, and below the gyro's drift.
FRAMES_APART = 3
# The share of the turning that the camera saw which the IMU may fail to explain.
MOST_UNEXPLAINED = 0.5


def measure_camera_delay(recordings: Sequence[Recording]) -> float | None:
    """Seconds from a frame's exposure to its arrival, or None if the IMU cannot tell.

    The IMU's filter makes it 5 ms late, and summing its samples makes it as much early.
    """
    delays = np.arange(*LIMITS["camera_delay"], RESOLUTION)
    unexplained, turning = np.zeros_like(delays), 0.0
    for recording in recordings:
        poses, imu = recording.poses, recording.attitudes
        if imu is None:
            return None
        covered = poses.times > imu.times[0] + delays[-1]
        seen = poses.values[covered, 2]
        felt = np.interp(poses.times[covered, None] - delays, imu.times, imu.values[:, 0])
        apart = seen[:, None] - felt
        unexplained += np.abs(apart[FRAMES_APART:] - apart[:-FRAMES_APART]).sum(axis=0)
        turning += np.abs(seen[FRAMES_APART:] - seen[:-FRAMES_APART]).sum()
    if unexplained.min() >= MOST_UNEXPLAINED * turning:
        return None
    return float(delays[unexplained.argmin()])
