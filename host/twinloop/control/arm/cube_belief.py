"""Where the cube is, though the hand hides it: seen, remembered, carried or dropped."""

from dataclasses import replace

import numpy as np

from twinloop.core.arrays import Flags, Floats, Indices, with_rows
from twinloop.core.channels import (
    CUBE,
    CUBE_SIGHTING,
    GRIP,
    HOLDING,
    JOINT_ANGLES,
    JOINT_TARGETS,
    THROAT,
    TOUCHING,
    Reading,
)
from twinloop.core.rotations import from_yaw, to_matrix
from twinloop.robots.arm.description import Arm
from twinloop.robots.arm.kinematics import BOX_CORNERS, HAND, JAW, ArmKinematics, box_points
from twinloop.robots.arm.table import CUBE_EDGE, CUBE_RESTING, starts_in_hand
from twinloop.robots.chain import Frames

ESTIMATED = frozenset({CUBE, GRIP, THROAT, TOUCHING, HOLDING})

# Radians from the jaw's angle on a square cube: a little less, or more if it is held askew.
NARROWEST, WIDEST = -0.2, 0.25
# The jaw is blocked when it is this far short of its target, and this slow, for this long.
SQUEEZE, STALLED_SPEED, STALLED_TIME = 0.03, 0.4, 0.05
WITHIN_JAWS = 0.04
# Frames that arrive this soon after letting go may still show the cube in the air.
FALLING_TIME = 0.3
TOUCHING_GAP = 0.001
# The long edges of a finger, from its middle to its tip.
FINGER_POINTS = np.vstack([BOX_CORNERS[4:] * (along, 1, 1) for along in (0, 0.5, 1)])


class CubeBelief:
    """Adds the estimated channels to each Reading, from what real sensors know."""

    def __init__(self, arm: Arm, size: int, frame_time: float) -> None:
        self._hand, self._frame_time = arm.hand, frame_time
        self._kinematics = ArmKinematics(arm)
        fingers = [box for joint in arm.joints for box in joint.boxes if box.kind == "finger"]
        self._fingers = [box_points(finger, FINGER_POINTS) for finger in fingers]
        self._cube: Floats = np.zeros((size, 4))
        self._holding: Flags = np.zeros(size, dtype=bool)
        self._in_hand = np.zeros((size, 3))
        self._jaw, self._stalled, self._trusted_after = np.zeros((3, size))

    def reset(self, rows: Indices, reading: Reading) -> Reading:
        self._cube = with_rows(self._cube, rows, reading[CUBE_SIGHTING][rows])
        self._holding[rows], self._in_hand[rows] = starts_in_hand(self._cube[rows]), 0
        self._stalled[rows], self._trusted_after[rows] = 0, -np.inf
        self._jaw[rows] = reading[JOINT_ANGLES][rows, JAW]
        return self._with_estimates(reading, self._kinematics.frames(reading[JOINT_ANGLES]))

    def update(self, reading: Reading) -> Reading:
        frames = self._kinematics.frames(reading[JOINT_ANGLES])
        grip, rotation = frames.point(HAND, self._hand.grip), frames.rotations[:, HAND]
        seen = reading.sampled_at[CUBE_SIGHTING] > self._trusted_after
        cube = np.where(seen[:, None], reading[CUBE_SIGHTING], self._cube)
        cube[:, 2] = CUBE_RESTING
        offset = cube[:, :3] - grip
        holding = self._feel(reading, np.linalg.norm(offset, axis=1) < WITHIN_JAWS)
        # Closing centres the cube between the fingers, and leaves it as it was along them.
        taken = holding & ~self._holding
        self._in_hand[taken, :2] = (offset[taken, None] @ rotation[taken])[:, 0, :2]
        carried = grip + (rotation @ self._in_hand[:, :, None])[..., 0]
        cube[holding, :3] = carried[holding]
        cube[holding, 3] = np.arctan2(rotation[holding, 1, 2], rotation[holding, 0, 2])
        self._trusted_after[holding] = reading.time + FALLING_TIME
        self._cube, self._holding = cube, holding
        return self._with_estimates(reading, frames)

    def _feel(self, reading: Reading, within_jaws: Flags) -> Flags:
        jaw = reading[JOINT_ANGLES][:, JAW]
        width = jaw - self._hand.holding
        squeezing = jaw - reading.applied[JOINT_TARGETS][:, JAW] > SQUEEZE
        on_cube = squeezing & (width > NARROWEST) & (width < WIDEST)
        slow = np.abs(jaw - self._jaw) < STALLED_SPEED * self._frame_time
        self._stalled = (self._stalled + self._frame_time) * (on_cube & slow)
        self._jaw[:] = jaw
        return on_cube & (self._holding | (within_jaws & (self._stalled > STALLED_TIME)))

    def _with_estimates(self, reading: Reading, frames: Frames) -> Reading:
        cube = self._cube
        points = np.hstack([*map(frames.points, (HAND, JAW), self._fingers)])
        from_cube = (points - cube[:, None, :3]) @ to_matrix(from_yaw(cube[:, 3]))
        near = np.abs(from_cube).max(axis=2).min(axis=1) < CUBE_EDGE / 2 + TOUCHING_GAP
        estimates = {
            CUBE: cube,
            GRIP: frames.point(HAND, self._hand.grip),
            THROAT: frames.point(HAND, self._hand.throat),
            TOUCHING: (near | self._holding)[:, None].astype(float),
            HOLDING: self._holding[:, None].astype(float),
        }
        sampled_at = dict.fromkeys(estimates, reading.sampled_at[JOINT_ANGLES])
        sampled_at[CUBE] = np.where(self._holding, reading.time, reading.sampled_at[CUBE_SIGHTING])
        return replace(
            reading,
            values={**reading.values, **estimates},
            sampled_at={**reading.sampled_at, **sampled_at},
        )
