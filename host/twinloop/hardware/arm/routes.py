"""Ways from any pose to another that keep the hand clear of the table and the bin."""

import numpy as np

from twinloop.core.arrays import Floats
from twinloop.robots.arm.description import Arm
from twinloop.robots.arm.kinematics import ArmKinematics
from twinloop.robots.arm.table import BIN_HEIGHT, CUBE_EDGE

# For the tool point, so that a cube between the fingers clears the bin.
CLEAR_HEIGHT = BIN_HEIGHT + CUBE_EDGE
# A hand that leaves the bin goes higher first: the arm sags, and its next move may dip.
RISEN_HEIGHT = CLEAR_HEIGHT + 0.035
RISE = 0.02
MOST_RISES = 8
# Radians from the rest pose, within which an arm counts as folded.
FOLDED = 0.4
# Metres from the pan axis, within which a held cube is short of the bin.
TUCKED_IN = 0.175
WAY_POINTS = 20
NUDGE = 1e-4
DAMPING = 1e-3


def is_folded(arm: Arm, angles: Floats) -> bool:
    return bool(np.abs(angles - arm.rest)[1:3].max() < FOLDED)


def rising(arm: Arm, angles: Floats, reach: Floats) -> list[Floats]:
    """Poses that take the tool point straight up to RISEN_HEIGHT, with the jaw as it is."""
    kinematics, poses = ArmKinematics(arm), []
    nudges = np.eye(len(angles) + 1, len(angles), k=-1) * NUDGE
    for _ in range(0 if is_folded(arm, angles) else MOST_RISES):
        here, *nudged = kinematics.tool(angles + nudges)
        if here[2] >= RISEN_HEIGHT:
            break
        slopes = (nudged - here) / NUDGE
        turn = slopes @ np.linalg.solve(slopes.T @ slopes + DAMPING * np.eye(3), (0, 0, RISE))
        angles = (angles + turn).clip(*reach)
        poses.append(angles)
    return poses


def to_rest(arm: Arm, angles: Floats, reach: Floats) -> list[Floats]:
    """The jaw stays as it is, so that nothing is dropped on the way."""
    poses = rising(arm, angles, reach)
    straight = np.linspace([angles, *poses][-1], arm.rest, WAY_POINTS)
    tips = ArmKinematics(arm).tool(straight) - (*arm.joints[0].origin[:2], 0)
    heights = np.where(np.hypot(*tips[:, :2].T) < TUCKED_IN, tips[-1, 2] - RISE / 2, CLEAR_HEIGHT)
    clear = (tips[:, 2] >= heights).all()
    poses += [arm.rest] if clear else [arm.start, arm.rest]
    return [np.append(pose[:-1], angles[-1]) for pose in poses]
