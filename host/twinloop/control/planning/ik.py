"""Damped least-squares inverse kinematics, for any Manipulator."""

import numpy as np

from twinloop.core.arrays import Floats
from twinloop.core.channels import JOINT_ANGLES, JOINT_TARGETS, Reading
from twinloop.robots.manipulator import Manipulator

# Metres that a radian of the hand's turn counts for. An arm that cannot have both keeps position.
TURN_WEIGHT, GIVING_WAY = 0.3, 0.01
LONGEST_STEP, ITERATIONS = 0.3, 30
# Where a flattened skew matrix has its x, y and z.
_SKEW_AXIS = np.array([7, 2, 3])
_IDENTITY = np.eye(6)


def pointing_down(closing_heading: Floats) -> Floats:
    """The axes (N, 3, 3) of a hand whose fingers close along these headings."""
    cos, sin = np.cos(closing_heading), np.sin(closing_heading)
    zero = np.zeros_like(cos)
    return np.array([[zero, -sin, cos], [zero, cos, sin], [zero - 1, zero, zero]]).transpose(
        2, 0, 1
    )


def turn_between(axes: Floats, wanted: Floats) -> Floats:
    """The axis of the turn, as long as the sine of its angle."""
    turn = wanted @ axes.transpose(0, 2, 1)
    return (turn - turn.transpose(0, 2, 1)).reshape(-1, 9).take(_SKEW_AXIS, 1) / 2


def damped_step(jacobian: Floats, error: Floats, turn_weight: float, damping: float) -> Floats:
    """The change d in the joints that minimises |J d - error|^2 + damping^2 |d|^2."""
    weights = np.array([1, 1, 1, turn_weight, turn_weight, turn_weight])[:, None]
    weighted = weights * jacobian
    transposed = weighted.transpose(0, 2, 1)
    gram = weighted @ transposed + damping**2 * _IDENTITY
    return (transposed @ np.linalg.solve(gram, weights * error[:, :, None]))[..., 0]


def solve(arm: Manipulator, guess: Floats, point: Floats, axes: Floats) -> Floats:
    """The hinges' angles near `guess` that put the arm's aim at `point`, or as near as it goes."""
    angles, (lower, upper) = guess, arm.limits[:, :-1]
    for iteration in range(ITERATIONS):
        frames = arm.chain.frames(angles)
        aim = frames.point(-1, arm.aim)
        error = np.hstack([point - aim, turn_between(arm.hand(frames)[1], axes)])
        if np.abs(error).max() < 1e-4:
            break
        jacobian = arm.chain.jacobian(frames, aim)
        weight = TURN_WEIGHT if iteration < ITERATIONS // 2 else GIVING_WAY
        step = damped_step(jacobian, error, weight, weight / 20)
        # A joint that is pressed against its stop leaves the work to the others.
        stopped = np.where(step > 0, angles >= upper, angles <= lower)
        if stopped.any():
            step = damped_step(jacobian * ~stopped[:, None], error, weight, weight / 20)
        step /= np.abs(step / LONGEST_STEP).max(axis=1, keepdims=True, initial=1)
        angles = (angles + step).clip(lower, upper)
    return angles


class DampedHand:
    """Shifts a hand that points down from where it is, with one step of the solver."""

    DAMPING = 0.04

    def __init__(self, arm: Manipulator, posture: Floats, lowest: float, reach: float) -> None:
        """The hand keeps the heading that it has in `posture`, and stays within the two bounds."""
        self._arm, self._lowest, self._reach = arm, lowest, reach
        closing = arm.hand(arm.chain.frames(posture[None]))[1][:, :, 2]
        self._axes = pointing_down(np.arctan2(closing[:, 1], closing[:, 0]))

    def command(self, reading: Reading, shift: Floats, opening: Floats, elapsed: float) -> Floats:
        arm, angles = self._arm, reading[JOINT_ANGLES]
        frames = arm.chain.frames(angles)
        grip, axes = arm.hand(frames)
        wanted = grip + shift
        wanted[:, 2] = np.maximum(wanted[:, 2], self._lowest)
        wanted /= np.maximum(np.linalg.norm(wanted, axis=1, keepdims=True) / self._reach, 1)
        error = np.hstack([wanted - grip, turn_between(axes, self._axes)])
        step = damped_step(arm.chain.jacobian(frames, grip), error, TURN_WEIGHT, self.DAMPING)
        return np.column_stack([angles[:, :-1] + step, arm.gripper_at(opening)])

    def lead(self, reading: Reading) -> Floats:
        """Each shift starts from the hand itself, so no target is left ahead of it."""
        return np.zeros((len(reading.applied[JOINT_TARGETS]), 3))
