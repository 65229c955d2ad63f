"""All that a planner needs to know of an arm, whatever its layout."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from twinloop.core.arrays import Floats
from twinloop.core.rig import LimitsSection
from twinloop.core.rotations import from_rotation_vector, to_matrix
from twinloop.robots.arm.description import Arm
from twinloop.robots.arm.kinematics import HAND, box_points
from twinloop.robots.chain import Chain, Frames

BASE = -1
# A hinged jaw pushes the cube onto a fixed finger, which must come down this far clear of it.
# Hobby servos sag, so the hand also aims this much too high.
FIXED_FINGER_CLEARANCE, SAG = 0.009, 0.012


class Block(NamedTuple):
    """A box along the axes of its frame, by its lowest corner and its highest."""

    low: tuple[float, ...]
    high: tuple[float, ...]

    @property
    def centre(self) -> Floats:
        return np.add(self.low, self.high) / 2

    @property
    def size(self) -> Floats:
        return np.subtract(self.high, self.low)


@dataclass(frozen=True, eq=False)
class Manipulator:
    """Arrays by joint end with the gripper's, which the chain leaves out."""

    name: str
    joint_names: tuple[str, ...]
    chain: Chain
    # Shape (2, joints): the lower limits, then the upper.
    limits: Floats
    speeds: Floats
    home: Floats
    # On the last link: the middle of a held cube, and where to have it as the fingers close.
    grip: Floats
    aim: Floats
    # Its columns run along the fingers, across their width, and along the line that they close on.
    hand_axes: Floats
    # The gripper's joint: wide of the cube, stopped by one of 0.04 m, and squeezing it.
    open: float
    holding: float
    closed: float
    # How near to its targets the arm comes to rest, in radians.
    accuracy: float
    # The room that the links take up, each block with its link's index.
    hulls: tuple[tuple[int, Block], ...]

    def hand(self, frames: Frames) -> tuple[Floats, Floats]:
        """The grip's position (N, 3), and the hand's axes (N, 3, 3)."""
        return frames.point(-1, self.grip), frames.rotations[:, -1] @ self.hand_axes

    def opening(self, angles: Floats) -> Floats:
        """From 0, squeezing, to 1, wide."""
        return (angles[:, -1] - self.closed) / (self.open - self.closed)

    def gripper_at(self, opening: Floats) -> Floats:
        return self.closed + (self.open - self.closed) * opening


def manipulator_of(arm: Arm) -> Manipulator:
    """Of an arm that is described in TOML, such as the SO-100."""
    *hinges, jaw = arm.joints
    axes = np.array([joint.axis for joint in hinges], dtype=float)
    turns = to_matrix(from_rotation_vector(axes * [[joint.turn] for joint in hinges]))
    solids = [(BASE, box_points(arm.base))]
    solids += [(link, box_points(box)) for link, joint in enumerate(hinges) for box in joint.boxes]
    # The jaw counts as part of the hand, and as open.
    swung = to_matrix(from_rotation_vector(np.array([jaw.axis]) * (jaw.turn + arm.hand.open)))[0]
    solids += [(len(arm.joints) + HAND, jaw.origin + box_points(b) @ swung.T) for b in jaw.boxes]
    return Manipulator(
        name=arm.name,
        joint_names=arm.joint_names,
        chain=Chain(np.array([joint.origin for joint in hinges]), turns, axes),
        limits=arm.limits,
        speeds=np.full(len(arm.joints), LimitsSection().max_speed),
        home=arm.start,
        grip=np.array(arm.hand.grip),
        aim=np.add(arm.hand.grip, (SAG, 0, FIXED_FINGER_CLEARANCE)),
        hand_axes=np.eye(3),
        open=arm.hand.open,
        holding=arm.hand.holding,
        closed=arm.hand.closed,
        accuracy=0.12,
        hulls=tuple((link, Block(tuple(p.min(0)), tuple(p.max(0)))) for link, p in solids),
    )
