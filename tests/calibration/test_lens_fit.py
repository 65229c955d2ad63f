import cv2
import numpy as np
import pytest

from twinloop.calibration.camera.boards import Charuco, View, printed_board
from twinloop.calibration.camera.capture import from_camera
from twinloop.calibration.camera.coverage import advise
from twinloop.calibration.camera.fit import fit_lens
from twinloop.calibration.camera.verdict import judge_fit
from twinloop.calibration.store import CalibrationRefused
from twinloop.core.arena import Arena
from twinloop.core.errors import DeviceError
from twinloop.emulator.optics import Optics

SIZE = (640, 480)
IDS = np.arange(54)
POINTS = np.column_stack([IDS % 9, IDS // 9, np.zeros(54)])


def optics_of(fisheye=False):
    return Optics.draw(np.random.default_rng(3), Arena()).varied(Arena(), fisheye, 0)


def view_of(optics, turn, shift, rng, noise=0.1):
    """Through the emulator's lens, which shares no code with the fit."""
    in_camera = (POINTS - POINTS.mean(axis=0)) @ cv2.Rodrigues(np.array(turn, float))[0].T + shift
    pixels = optics.project(in_camera @ optics.rotation.T + optics.position)
    view = View(f"{rng.random()}", IDS, POINTS, pixels + rng.normal(0, noise, pixels.shape))
    return view.only(np.flatnonzero(((pixels > 0) & (pixels < SIZE)).all(axis=1)))


def views_of(optics, count=12, lean=0.5, seed=0):
    rng, distance = np.random.default_rng(seed), optics.focal[0] / 40
    turns = rng.uniform(-1, 1, (count, 3)) * (lean, lean, 1)
    shifts = rng.uniform(-1, 1, (count, 3)) * (5, 4, 1) + (0, 0, distance)
    return [view_of(optics, *pose, rng) for pose in zip(turns, shifts, strict=True)]


@pytest.mark.parametrize("fisheye", [False, True])
def test_the_kind_of_lens_and_its_focal_length_are_found(fisheye):
    optics = optics_of(fisheye)
    fit = fit_lens(views_of(optics, 20), SIZE)
    assert fit.camera.fisheye == fisheye
    assert fit.camera.matrix.diagonal()[:2] == pytest.approx(optics.focal, rel=0.003)
    assert judge_fit(fit).rms == pytest.approx(0.1 * np.sqrt(2), rel=0.1)


@pytest.mark.parametrize("lens", ["ordinary", "fisheye"])
def test_the_stated_uncertainty_matches_the_real_scatter(lens):
    optics = optics_of(lens == "fisheye")
    fits = [fit_lens(views_of(optics, 6, seed=seed), SIZE, lens) for seed in range(16)]
    scores = [(fit.camera.matrix[0, 0] - optics.focal[0]) / fit.deviations[0] for fit in fits]
    assert 0.6 < np.sqrt(np.mean(np.square(scores))) < 1.6


def test_a_shaken_view_and_a_stray_corner_are_dropped():
    views = views_of(optics_of())
    views[2].pixels[:] += np.random.default_rng(0).normal(0, 2, views[2].pixels.shape)
    views[5].pixels[7] += 4
    fit = fit_lens(views, SIZE, "ordinary")
    assert fit.dropped == (views[2].name,)
    assert fit.rms < 0.16


def test_views_that_all_face_the_camera_are_refused_despite_a_low_error():
    fit = fit_lens(views_of(optics_of(), lean=0), SIZE)
    assert fit.rms < 0.2
    with pytest.raises(CalibrationRefused, match=r"same way|uncertain"):
        judge_fit(fit)


@pytest.mark.parametrize("legacy", [False, True])
def test_both_charuco_layouts_are_read(legacy):
    codes = cv2.aruco.getPredefinedDictionary(cv2.aruco.DICT_5X5_100)
    board = cv2.aruco.CharucoBoard((5, 6), 1.0, 0.6, codes)
    board.setLegacyPattern(legacy)
    image = cv2.GaussianBlur(
        np.pad(board.generateImage((350, 420)), 70, constant_values=255), (5, 5), 1
    )
    view = Charuco(5, 6).find("board", image)
    assert len(view.ids) == 20
    assert view.pixels == pytest.approx(70 * view.points[:, :2] + 139.5, abs=0.1)


def test_advice_asks_for_the_missing_lean_and_then_the_empty_side():
    optics, rng = optics_of(), np.random.default_rng(0)
    # Turning about the camera's y axis by a positive angle brings the right edge nearer.
    turns = 2 * [(0.7, 0, 0), (-0.7, 0, 0), (0, 0.7, 0)] + 2 * [(0, -0.7, 0)]
    views = [view_of(optics, turn, (0, 0, 16), rng) for turn in turns]
    assert "edge at the right" in advise(views[:6], SIZE).words
    advice = advise(views, SIZE)
    column, row = (advice.place * advice.reached.shape[::-1]).astype(int)
    assert advice.words.startswith("Move") and not advice.reached[row, column] and not advice.done


def test_a_silent_camera_ends_the_wait():
    class Silent:
        time = 0.0

        def now(self):
            return self.time

        def sleep_until(self, deadline):
            self.time = deadline

        def latest(self):
            return None

    silent = Silent()
    with pytest.raises(DeviceError, match="sent nothing"):
        from_camera(printed_board(), silent, silent, 60, print)
