import numpy as np
from numpy.testing import assert_allclose
from scipy.spatial.transform import Rotation

from twinloop.core import rotations

FIRST, SECOND = Rotation.random(50, 1), Rotation.random(50, 2)


def wxyz(rotation):
    return np.roll(rotation.as_quat(), 1, axis=1)


def test_matrices_products_and_angles_agree_with_scipy():
    matrix = rotations.to_matrix(wxyz(FIRST))
    assert_allclose(matrix, FIRST.as_matrix(), atol=1e-12)
    product = rotations.to_matrix(rotations.multiply(wxyz(FIRST), wxyz(SECOND)))
    assert_allclose(product, (FIRST * SECOND).as_matrix(), atol=1e-12)
    assert_allclose(rotations.yaw_pitch_roll(matrix), FIRST.as_euler("ZYX"), atol=1e-9)
    assert_allclose(rotations.up_in_body(matrix), FIRST.inv().apply([0, 0, 1]), atol=1e-12)
    turned = rotations.from_rotation_vector(FIRST.as_rotvec())
    assert_allclose(rotations.to_matrix(turned), FIRST.as_matrix(), atol=1e-12)


def test_turn_rate_is_in_the_body_frame_whatever_the_quaternions_sign():
    rate = np.array([1.0, -2.0, 0.5])
    after = FIRST * Rotation.from_rotvec(rate * 0.01)
    for sign in (1, -1):
        found = rotations.turn_rate(wxyz(FIRST), sign * wxyz(after), 0.01)
        assert_allclose(found, np.tile(rate, (50, 1)), atol=1e-3)


def test_a_fall_is_a_tilt_in_any_direction_and_never_a_turn():
    tilts = Rotation.from_euler("ZYX", [[170, 0, 0], [90, 45, 0], [0, 0, -55], [20, 60, 0]], True)
    assert rotations.has_fallen(wxyz(tilts)).tolist() == [False, False, True, True]
