"""Batched rotations. Quaternions are (w, x, y, z) and turn body vectors into world vectors."""

import numpy as np

from twinloop.core.arrays import Flags, Floats

FALLEN_TILT = np.radians(50)


def wrap_angle(angle: Floats) -> Floats:
    """The same direction, in [-pi, pi)."""
    return (angle + np.pi) % (2 * np.pi) - np.pi


def in_frame(xy: Floats, yaw: Floats) -> Floats:
    """Planar world vectors (N, 2) as (ahead, to the left) of something facing `yaw` (N,)."""
    cos, sin = np.cos(yaw), np.sin(yaw)
    local = np.empty_like(xy)
    local[:, 0] = cos * xy[:, 0] + sin * xy[:, 1]
    local[:, 1] = cos * xy[:, 1] - sin * xy[:, 0]
    return local


def _product_table() -> Floats:
    """Hamilton's rules as a (16, 4) matrix, so that a batch of products is one matmul."""
    table = np.zeros((4, 4, 4))
    for axis in range(4):
        table[0, axis, axis] = table[axis, 0, axis] = 1
    for i, j, k in ((1, 2, 3), (2, 3, 1), (3, 1, 2)):
        table[i, i, 0], table[i, j, k], table[j, i, k] = -1, 1, -1
    return table.reshape(16, 4)


_PRODUCT = _product_table()
_CONJUGATE = np.array([1.0, -1.0, -1.0, -1.0])


def _pairs(first: Floats, second: Floats) -> Floats:
    return (first[:, :, None] * second[:, None, :]).reshape(-1, 16)


def multiply(first: Floats, second: Floats) -> Floats:
    return _pairs(first, second) @ _PRODUCT


def _matrix_table() -> Floats:
    """A rotation matrix is quadratic in its quaternion: column j is q e_j q*."""
    product = _PRODUCT.reshape(4, 4, 4)
    return np.einsum("ajm,mbi,b->abij", product, product, _CONJUGATE)[:, :, 1:, 1:].reshape(16, 9)


_MATRIX = _matrix_table()


def to_matrix(quaternion: Floats) -> Floats:
    return (_pairs(quaternion, quaternion) @ _MATRIX).reshape(-1, 3, 3)


def from_rotation_vector(vector: Floats) -> Floats:
    """(N, 3) axes, each as long as its angle."""
    angle = np.sqrt((vector * vector).sum(axis=1, keepdims=True))
    return np.concatenate([np.cos(angle / 2), vector * (np.sinc(angle / (2 * np.pi)) / 2)], axis=1)


def from_yaw(yaw: Floats) -> Floats:
    return from_rotation_vector(yaw[:, None] * np.array([0.0, 0.0, 1.0]))


def turn_rate(before: Floats, after: Floats, elapsed: float) -> Floats:
    """Mean angular velocity in the body frame, for turns of well under a radian."""
    turn = multiply(before * _CONJUGATE, after)
    return turn[:, 1:] * np.copysign(2 / elapsed, turn[:, :1])


def yaw_of(rotation: Floats) -> Floats:
    return np.arctan2(rotation[:, 1, 0], rotation[:, 0, 0])


def yaw_pitch_roll(rotation: Floats) -> Floats:
    pitch = -np.arcsin(np.clip(rotation[:, 2, 0], -1, 1))
    roll = np.arctan2(rotation[:, 2, 1], rotation[:, 2, 2])
    return np.column_stack([yaw_of(rotation), pitch, roll])


def up_in_body(rotation: Floats) -> Floats:
    """What a resting accelerometer calls gravity, in g: (0, 0, 1) when level."""
    return rotation[:, 2, :]


def has_fallen(quaternion: Floats) -> Flags:
    return 1 - 2 * (quaternion[:, 1] ** 2 + quaternion[:, 2] ** 2) < np.cos(FALLEN_TILT)
