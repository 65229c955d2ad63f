"""What the ant observes at one step. docs/tasks.md lists every value."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from twinloop.core.arena import Arena
from twinloop.core.arrays import Floats
from twinloop.core.channels import FEET, JOINT_TARGETS, ORIENTATION, POSE, TURN_RATE, Reading
from twinloop.core.rotations import in_frame, to_matrix, up_in_body, yaw_pitch_roll
from twinloop.robots.description import RAD_PER_NORMALISED, Robot

# Typical sizes, which bring each value to about 1: m, m, m/s, rad/s and rad.
NEAR, FAR, SPEED, SPIN, TILT = 0.1, 0.25, 0.3, 3.0, 0.2


@dataclass(frozen=True)
class Moment:
    """A Reading, with what the adapter has worked out around it."""

    reading: Reading
    goal: Floats
    # Ahead, to the left, and counter-clockwise.
    velocity: Floats
    phase: Floats


@dataclass(frozen=True)
class Feature:
    """Some values, and how a mirror along the arena changes them: `x[order] * sign + shift`."""

    values: Callable[[Moment], Floats]
    sign: tuple[int, ...]
    order: tuple[int, ...] | None = None
    shift: tuple[float, ...] | None = None


def _swapped(values: Callable[[Moment], Floats], order: list[int]) -> Feature:
    return Feature(values, (1,) * len(order), tuple(order))


def _circle(angle: Floats) -> Floats:
    return np.column_stack([np.cos(angle), np.sin(angle)])


def _goal(moment: Moment) -> Floats:
    pose, goal = moment.reading[POSE], moment.goal
    error = goal - pose
    distance = np.hypot(error[:, :1], error[:, 1:2])
    values = np.empty((len(pose), 6))
    # The way to the goal shrinks only when it is near, which keeps the last centimetres visible.
    values[:, 0:2] = in_frame(error[:, :2], pose[:, 2]) / np.maximum(distance, NEAR)
    values[:, 2:4] = np.tanh(in_frame(error[:, :2], goal[:, 2]) / FAR)
    values[:, 4] = np.tanh(2 * error[:, 2])
    values[:, 5] = error[:, 2] / 2
    return values


def _balance(moment: Moment) -> Floats:
    up = up_in_body(to_matrix(moment.reading[ORIENTATION]))
    return np.hstack([up[:, :2] / TILT, moment.reading[TURN_RATE] / SPIN])


def _reference_imu(moment: Moment) -> Floats:
    quaternion = moment.reading[ORIENTATION]
    rotation = to_matrix(quaternion)
    # q and -q are the same rotation, and the engines differ in which they give.
    quaternion = quaternion * np.copysign(1, quaternion[:, :1])
    return np.hstack([quaternion, yaw_pitch_roll(rotation), up_in_body(rotation)])


def relative_state(robot: Robot, imu: bool) -> list[Feature]:
    """In the robot's own frame and in metres, so that it carries over to any arena."""
    standing = robot.standing
    features = [
        _swapped(lambda m: 2 * (m.reading.applied[JOINT_TARGETS] - standing), _joints(robot)),
        Feature(lambda m: _circle(m.phase), (-1, -1)),
        Feature(_goal, (1, -1, 1, -1, -1, -1)),
        Feature(lambda m: m.velocity / (SPEED, SPEED, SPIN), (1, -1, -1)),
    ]
    return features + imu * [Feature(_balance, (1, -1, -1, 1, -1))]


def reference_state(robot: Robot, arena: Arena, imu: bool) -> list[Feature]:
    """The reference robot's 22 values, or 12 without the IMU."""
    across = arena.width / arena.length
    return [
        _swapped(lambda m: m.reading.applied[JOINT_TARGETS] / RAD_PER_NORMALISED, _joints(robot)),
        *imu * [Feature(_reference_imu, (1, -1, 1, -1, -1, 1, -1, 1, -1, 1))],
        Feature(lambda m: m.reading[POSE][:, :2] / arena.length, (1, -1), shift=(0, across)),
        Feature(lambda m: _circle(m.reading[POSE][:, 2]), (1, -1)),
    ]


def feet_state(robot: Robot) -> Feature:
    return _swapped(lambda m: m.reading[FEET], robot.opposite_legs().tolist())


def _joints(robot: Robot) -> list[int]:
    return robot.opposite_joints().tolist()


class Mirror:
    """Turns a state into that of the robot's mirror image."""

    def __init__(self, features: list[Feature]) -> None:
        order: list[int] = []
        shift: list[float] = []
        for feature in features:
            width = len(feature.sign)
            order += [len(order) + index for index in feature.order or range(width)]
            shift += feature.shift or [0] * width
        self.width = len(order)
        self._order, self._shift = np.array(order), np.array(shift, dtype=np.float32)
        self._sign = np.array([s for feature in features for s in feature.sign], dtype=np.float32)

    def __call__(self, states: Floats) -> Floats:
        return states[..., self._order] * self._sign + self._shift
