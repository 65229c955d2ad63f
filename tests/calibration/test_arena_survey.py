from dataclasses import replace

import cv2
import numpy as np
import pytest

from twinloop.calibration.arena.fit import Known
from twinloop.calibration.arena.survey import survey
from twinloop.calibration.store import CalibrationRefused
from twinloop.core.arena import Arena
from twinloop.core.errors import InputError
from twinloop.emulator.frames import FrameRenderer
from twinloop.emulator.optics import Optics
from twinloop.vision.arena_toml import read_arena
from twinloop.vision.camera import CameraModel
from twinloop.vision.floor import corner_positions
from twinloop.vision.top_view import TopView
from twinloop.vision.tracker import Tracker

ARENA, PLACES = Arena(), [(0.15, 0.15), (0.42, 0.14), (0.4, 0.34), (0.16, 0.33)]


class Scene:
    def __init__(self, fisheye=False, height=0.07):
        optics = Optics.draw(np.random.default_rng(11), ARENA).varied(ARENA, fisheye, 0.03)
        (fx, fy), (cx, cy) = optics.focal, optics.centre
        matrix = np.array([[fx, 0, cx], [0, fy, cy], [0, 0, 1]])
        self.camera = CameraModel(matrix, optics.distortion, optics.size, fisheye)
        self.renderer, self.height = FrameRenderer(optics, ARENA), height
        self.layout = corner_positions(ARENA) + optics.corner_errors
        self.known = Known(self.layout[1, 0], 0.07)

    def image(self, place, covered=False):
        tilted = cv2.Rodrigues(np.array([0.05, -0.04, 0.3]))[0]
        position = np.append(place, self.height)
        return self.renderer.render(position, tilted, np.zeros((0, 2, 3)), np.zeros(3), covered)

    def images(self):
        return [self.image(place) for place in PLACES]


@pytest.fixture(scope="module")
def scene():
    return Scene()


@pytest.mark.parametrize(("fisheye", "height"), [(False, 0.05), (False, 0.13), (True, 0.1)])
def test_a_crooked_arena_is_measured_and_then_tracked_truly(fisheye, height):
    scene = Scene(fisheye, height)
    file = survey(scene.camera, scene.images(), scene.known).file
    assert file.layout == pytest.approx(scene.layout, abs=0.002)
    assert file.marker_height == pytest.approx(height, abs=0.003)
    assert file.camera.position == pytest.approx(scene.renderer.optics.position, abs=0.005)

    image, place = scene.image((0.45, 0.38)), pytest.approx((0.45, 0.38), abs=0.002)
    tracker = Tracker(scene.camera, ARENA, file.marker_height, file.layout)
    assert tracker.locate(image)[:2] == place
    assert Tracker(scene.camera, ARENA, height).locate(image)[:2] != place
    # Rectified through either lens, marker 3 shows as ink and paper round the origin.
    assert TopView(tracker).draw(image, None)[-80:-48, 48:80, 2].std() > 35


def test_the_height_does_not_depend_on_the_cameras_gamma(scene):
    linear = [np.uint8(255 * (image / 255) ** 2) for image in scene.images()]
    fit = survey(scene.camera, linear, scene.known).fit
    assert fit.marker_height == pytest.approx(scene.height, abs=0.003)


def test_without_the_robot_the_height_must_be_given(scene):
    empty = [scene.image(PLACES[0], covered=True)]
    with pytest.raises(CalibrationRefused, match="--marker-height"):
        survey(scene.camera, empty, scene.known)
    file = survey(scene.camera, empty, scene.known._replace(marker_height=0.09)).file
    assert file.marker_height == 0.09
    assert file.layout == pytest.approx(scene.layout, abs=0.003)


def test_a_wrong_marker_size_is_refused(scene):
    with pytest.raises(CalibrationRefused, match=r"--marker-size 0.1"):
        survey(scene.camera, scene.images(), scene.known._replace(marker_size=0.1))


def test_another_cameras_calibration_is_refused(scene):
    other = replace(scene.camera, distortion=np.array([0.3, 0, 0, 0]))
    with pytest.raises(CalibrationRefused, match="do not fit one floor"):
        survey(other, scene.images(), scene.known)


def test_a_bumped_camera_is_refused(scene):
    image = scene.image(PLACES[0])
    with pytest.raises(CalibrationRefused, match="moved in the picture"):
        survey(scene.camera, [image, np.roll(image, 4, axis=1)], scene.known)


def test_hidden_corners_are_named(scene):
    with pytest.raises(CalibrationRefused, match="2, 3, 4 and 5 are not seen"):
        survey(scene.camera, [np.zeros((480, 640), np.uint8)], scene.known)


def test_a_mirrored_layout_in_a_file_is_refused(tmp_path):
    path = tmp_path / "arena.toml"
    markers = "marker_2 = [0.5, 0]\nmarker_5 = [0.5, -0.4]\nmarker_4 = [0, -0.4]"
    path.write_text(f"marker_height = 0.1\n[markers]\n{markers}")
    with pytest.raises(InputError, match="out of order"):
        read_arena(path)
