"""Where an arm's links are, in the base frame: x forward, y left, and z up from the table."""

import numpy as np

from twinloop.core.arrays import Floats
from twinloop.core.rotations import from_rotation_vector, to_matrix
from twinloop.robots.arm.description import Arm, Box
from twinloop.robots.chain import Chain, Frames

# Indices of joints and links: the one that carries the fixed finger, and the moving jaw.
HAND, JAW = -2, -1
BOX_CORNERS = np.array([[x, y, z] for x in (-0.5, 0.5) for y in (-0.5, 0.5) for z in (-0.5, 0.5)])


def box_points(box: Box, unit_points: Floats = BOX_CORNERS) -> Floats:
    """Points of the unit cube about the origin, as the same points of a box in its link's frame."""
    rotation = to_matrix(from_rotation_vector(np.array([[0, box.pitch, 0]])))[0]
    return box.centre + (unit_points * box.size) @ rotation.T


class ArmKinematics:
    def __init__(self, arm: Arm) -> None:
        self._arm = arm
        self._turns = np.array([joint.turn for joint in arm.joints])
        self.axes = np.array([joint.axis for joint in arm.joints])
        origins = np.array([joint.origin for joint in arm.joints])
        self.chain = Chain(origins, np.tile(np.eye(3), (len(origins), 1, 1)), self.axes)

    def frames(self, angles: Floats) -> Frames:
        """`angles` is (N, joints)."""
        return self.chain.frames(angles + self._turns)

    def tool(self, angles: Floats) -> Floats:
        """The point between the fingertips, (N, 3)."""
        return self.frames(angles).point(HAND, self._arm.hand.tool)

    def box_corners(self, angles: Floats) -> Floats:
        """The corners of every box, the base's first: (N, boxes, 8, 3)."""
        frames = self.frames(angles)
        base = np.broadcast_to(box_points(self._arm.base), (len(angles), 8, 3))
        moving = [
            frames.points(link, box_points(box))
            for link, joint in enumerate(self._arm.joints)
            for box in joint.boxes
        ]
        return np.stack([base, *moving], axis=1)
