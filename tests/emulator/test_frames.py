from dataclasses import replace
from itertools import product

import cv2
import numpy as np
import pytest

from twinloop.core.arena import Arena
from twinloop.emulator.frames import FrameRenderer
from twinloop.emulator.optics import Optics

ARENA = Arena()
POSITION, LEVEL, NO_LIMBS, STILL = (
    np.array([0.3, 0.2, 0.1]),
    np.eye(3),
    np.zeros((0, 2, 3)),
    np.zeros(3),
)


@pytest.fixture(scope="module")
def optics():
    return Optics.draw(np.random.default_rng(0), ARENA, np.radians(25))


def opencv_projection(optics, points):
    (fx, fy), (cx, cy) = optics.focal, optics.centre
    matrix = np.array([[fx, 0, cx], [0, fy, cy], [0, 0, 1]])
    turn, shift = cv2.Rodrigues(optics.rotation.T)[0], -optics.rotation.T @ optics.position
    return cv2.projectPoints(points, turn, shift, matrix, optics.distortion)[0].reshape(-1, 2)


def stock_detections(image):
    parameters = cv2.aruco.DetectorParameters()
    parameters.cornerRefinementMethod = cv2.aruco.CORNER_REFINE_SUBPIX
    dictionary = cv2.aruco.getPredefinedDictionary(cv2.aruco.DICT_6X6_250)
    corners, ids, _ = cv2.aruco.ArucoDetector(dictionary, parameters).detectMarkers(image)
    return (
        {} if ids is None else dict(zip(ids.ravel(), np.reshape(corners, (-1, 4, 2)), strict=True))
    )


def test_opencv_finds_the_markers_where_it_projects_them(optics):
    image = FrameRenderer(optics, ARENA).render(POSITION, LEVEL, NO_LIMBS, STILL)
    found = stock_detections(image)
    # The front, +x here, is between corners 0 and 3.
    square = POSITION + 0.035 * np.array([[1, -1, 0], [-1, -1, 0], [-1, 1, 0], [1, 1, 0]])
    expected = opencv_projection(optics, square)
    # White bleeds into black, which pulls each corner in but leaves the centre.
    assert found[1] == pytest.approx(expected, abs=1.2)
    assert found[1].mean(axis=0) == pytest.approx(expected.mean(axis=0), abs=0.15)
    assert found[4].mean(axis=0) == pytest.approx(
        opencv_projection(optics, np.array([[0, ARENA.width, 0]]))[0], abs=1
    )


@pytest.mark.parametrize("arena", [ARENA, Arena(length=0.5, width=1.2)])
def test_every_camera_sees_a_raised_marker_on_every_corner(arena):
    sides = [(-0.05, side + 0.05) for side in (arena.length, arena.width)]
    points = np.array(list(product(*sides, (0, 0.12))))
    for seed in range(40):
        optics = Optics.draw(np.random.default_rng(seed), arena)
        pixels = opencv_projection(optics, points)
        assert ((pixels > 0) & (pixels < optics.size)).all()
        assert 10 <= np.degrees(np.arccos(-optics.rotation[2, 2])) <= 25


def test_a_calibration_is_close_but_never_exact(optics):
    rng = np.random.default_rng(0)
    errors = [optics.calibration(rng).matrix[0, 0] / optics.focal[0] - 1 for _ in range(100)]
    assert 0.002 < np.std(errors) < 0.005


def test_noise_is_fresh_for_each_frame_and_repeats_with_the_seed(optics):
    renderer = FrameRenderer(optics, ARENA, seed=3)
    first, second = (renderer.render(POSITION, LEVEL, NO_LIMBS, STILL) for _ in range(2))
    assert np.std(first - second.astype(float)) == pytest.approx(optics.noise * 2**0.5, rel=0.2)
    renderer.reseed(3)
    assert np.array_equal(renderer.render(POSITION, LEVEL, NO_LIMBS, STILL), first)


@pytest.mark.parametrize("velocity", [(0.6, 0, 0), (0, 0, 20)])
def test_motion_softens_the_marker(optics, velocity):
    renderer = FrameRenderer(replace(optics, noise=0, exposure=1 / 60), ARENA)
    x, y = optics.project(POSITION[None])[0].astype(int)

    def sharpness(velocity):
        image = renderer.render(POSITION, LEVEL, NO_LIMBS, np.array(velocity))
        return cv2.Laplacian(image[y - 30 : y + 30, x - 30 : x + 30], cv2.CV_32F).std()

    assert sharpness(velocity) < 0.8 * sharpness(STILL)


def test_limbs_hide_corners_but_not_the_marker_above_them(optics):
    limbs = np.array([[POSITION, (-0.02, ARENA.width + 0.02, 0)]])
    found = stock_detections(FrameRenderer(optics, ARENA).render(POSITION, LEVEL, limbs, STILL))
    assert 1 in found
    assert 4 not in found


@pytest.mark.parametrize(
    ("position", "rotation", "covered"),
    [
        pytest.param(POSITION, LEVEL, True, id="covered"),
        pytest.param(POSITION, np.diag([1.0, -1, -1]), False, id="on its back"),
        pytest.param(np.array([5.0, -3, 0.1]), LEVEL, False, id="far away"),
    ],
)
def test_the_marker_can_be_out_of_sight(optics, position, rotation, covered):
    image = FrameRenderer(optics, ARENA).render(position, rotation, NO_LIMBS, STILL, covered)
    assert 1 not in stock_detections(image)
    assert 4 in stock_detections(image)
