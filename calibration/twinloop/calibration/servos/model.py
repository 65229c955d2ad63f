"""What the camera and the IMU should see in each stance, given the errors of robot and rig."""

from collections.abc import Mapping

import numpy as np
from scipy.spatial.transform import Rotation

from twinloop.calibration.servos.stances import Rest, Statics
from twinloop.calibration.servos.survey import Survey
from twinloop.core.arrays import Floats
from twinloop.hardware.imu import STANDARD_GRAVITY
from twinloop.robots.description import Robot

# What the eye leaves: radians at a joint's zero, and a share of its travel.
OFFSET_SPREAD, GAIN_SPREAD = np.radians(4), 0.07
# A small servo gives way by about this many radians at its stall torque, and its gears have play.
TYPICAL_SAG, TYPICAL_PLAY = 0.2, 0.01
# The marker's corners, ahead and to the left of its centre, in half sides.
CORNERS = np.array([[1.0, -1, 0], [-1, -1, 0], [-1, 1, 0], [1, 1, 0]])
CAMERA_COLUMNS = 8

Unknowns = Mapping[str, Floats]


def spreads(joints: int) -> dict[str, Floats]:
    """Each unknown's standard deviation before the fit. Only the first few are wanted.

    The rest are all that could pass for a trim. Leaving one out would not make the trims better,
    only their stated uncertainty smaller.
    """
    return {
        "offset": np.full(joints, OFFSET_SPREAD),
        "gain": np.full(joints, GAIN_SPREAD),
        "imu_turn": np.full(3, 0.5),
        "accel_bias": np.full(3, 0.05),  # g
        "accel_scale": np.full(3, 0.02),
        "floor_slope": np.full(2, 0.02),
        "sag": np.full(1, TYPICAL_SAG / 2),
        "play": np.full(1, TYPICAL_PLAY / 2),
        "link_stretch": np.full(joints, 0.005),
        "kind_stretch": np.full(2, 0.02),  # all hips' links, and all knees'
        "marker_turn": np.array([0.03, 0.03, 0.01]),
        "marker_height": np.full(1, 0.01),
        "camera_shift": np.full(3, 0.005),
        "picture_stretch": np.full(3, 0.01),
        # What is left of the lens's distortion changes the stretch across the arena, by the metre.
        "picture_warp": np.full(6, 0.01),
    }


class StanceModel:
    """A row of `observed` is the corners in metres, then the accelerometer in g if there is one."""

    def __init__(self, robot: Robot, survey: Survey) -> None:
        self._robot, self._survey, self._statics = robot, survey, Statics(robot)
        self._centre = survey.corners.mean(axis=1)
        self.has_imu = bool(np.isfinite(survey.imu).all())
        self.observed = survey.corners.reshape(-1, CAMERA_COLUMNS)
        self._rough_mounting = Rotation.identity()
        if self.has_imu:
            accel = survey.imu[:, 0] / STANDARD_GRAVITY
            self.observed = np.hstack([self.observed, accel])
            up = self._statics.rest(survey.angles, survey.tripods).up
            self._rough_mounting = Rotation.align_vectors(accel, up)[0]
        self.load(survey.angles)

    def load(self, angles: Floats) -> None:
        """Work out the joints' torques, as shares of stall, for the robot at these angles."""
        weight = self._robot.mass * STANDARD_GRAVITY
        torques = self._statics.torques(angles, self._survey.tripods)
        self._torques = torques * weight / self._robot.servo.stall_torque

    def angles(self, unknowns: Unknowns) -> Floats:
        free = self._survey.angles * (1 + unknowns["gain"]) + unknowns["offset"]
        sag = (TYPICAL_SAG + unknowns["sag"]) * self._torques
        # A load of a few percent of stall is enough to take up the play.
        return free + sag + (TYPICAL_PLAY + unknowns["play"]) * np.tanh(self._torques / 0.03)

    def body_to_imu(self, unknowns: Unknowns) -> Floats:
        return (self._rough_mounting * Rotation.from_rotvec(unknowns["imu_turn"])).as_matrix()

    def accel(self, unknowns: Unknowns, up: Floats) -> Floats:
        along_axes = up @ self.body_to_imu(unknowns).T
        return along_axes * (1 + unknowns["accel_scale"]) + unknowns["accel_bias"]

    def predict(self, unknowns: Unknowns, jitter: Floats) -> Floats:
        """`jitter` (joints + 3) is added to every stance's joint angles, x, y and yaw."""
        by_kind = np.where(self._robot.is_hip, *unknowns["kind_stretch"])
        angles = self.angles(unknowns) + jitter[:-3]
        rest = self._statics.rest(angles, self._survey.tripods, unknowns["link_stretch"] + by_kind)
        rotation = _attitude(rest.up, self._survey.yaw + jitter[-1])
        corners = self._cast_corners(unknowns, rest, rotation) + jitter[-3:-1]
        columns = [corners.reshape(-1, CAMERA_COLUMNS)]
        if self.has_imu:
            columns.append(self.accel(unknowns, np.append(unknowns["floor_slope"], 1) @ rotation))
        return np.hstack(columns)

    def _cast_corners(self, unknowns: Unknowns, rest: Rest, rotation: Floats) -> Floats:
        marker, camera = self._robot.marker, self._survey.camera + unknowns["camera_shift"]
        height = rest.height + (marker.above_hips + unknowns["marker_height"]) * rest.up[:, 2]
        # Feet slip, so the marker is put wherever along the floor it was seen.
        seen = np.column_stack([self._centre, np.zeros(len(height))])
        centre = seen + (camera - seen) * (height / camera[:, 2])[:, None]
        on_body = Rotation.from_rotvec(unknowns["marker_turn"]).apply(CORNERS * marker.size / 2)
        rays = (centre - camera)[:, None] + on_body @ rotation.transpose(0, 2, 1)
        cast = camera[:, None, :2] - rays[..., :2] * camera[:, None, 2:] / rays[..., 2:]
        cast -= cast.mean(axis=1, keepdims=True)
        place = self._centre - self._centre.mean(axis=0)
        stretch = unknowns["picture_stretch"] + place @ unknowns["picture_warp"].reshape(2, 3)
        return self._centre[:, None] + cast + cast @ stretch[:, [[0, 2], [2, 1]]]


def _attitude(up: Floats, yaw: Floats) -> Floats:
    """Body-to-floor rotations (N, 3, 3) with this heading, whose last row is `up`."""
    ahead = np.array([1.0, 0, 0]) - up * up[:, :1]
    ahead /= np.linalg.norm(ahead, axis=1, keepdims=True)
    left, cos, sin = np.cross(up, ahead), np.cos(yaw)[:, None], np.sin(yaw)[:, None]
    return np.stack([cos * ahead - sin * left, sin * ahead + cos * left, up], axis=1)
