import cv2
import numpy as np
import pytest

from twinloop.core.arena import Arena
from twinloop.core.errors import InputError
from twinloop.emulator.frames import FrameRenderer
from twinloop.emulator.optics import Optics
from twinloop.vision import latch, tracker
from twinloop.vision.camera import CameraModel
from twinloop.vision.camera_files import read_camera
from twinloop.vision.search import search
from twinloop.vision.top_view import ORANGE, TopView
from twinloop.vision.tracker import Tracker

ARENA, HEIGHT = Arena(), 0.1
NO_LIMBS = np.zeros((0, 2, 3))
CORNERS = {3: (0, 0), 2: (ARENA.length, 0), 5: (ARENA.length, ARENA.width), 4: (0, ARENA.width)}
DICTIONARY = cv2.aruco.getPredefinedDictionary(cv2.aruco.DICT_6X6_250)


class Scene:
    def __init__(self, seed=0):
        rng = np.random.default_rng(seed)
        self.optics = Optics.draw(rng, ARENA, np.radians(25))
        self.camera = self.optics.calibration(rng)
        self.renderer = FrameRenderer(self.optics, ARENA, seed=seed)
        self.tracker = Tracker(self.camera, ARENA, HEIGHT)

    def image(self, pose=(0.3, 0.2, 0.5), lean=(0, 0), velocity=(0, 0, 0), hide=(), covered=False):
        rotation = np.eye(3)
        for turn in np.diag([*lean, float(pose[2])]):
            rotation = cv2.Rodrigues(turn)[0] @ rotation
        over = [[(*np.add(CORNERS[i], end), 0) for end in (-0.02, 0.02)] for i in hide]
        limbs = np.array(over) if hide else NO_LIMBS
        position = np.array([*pose[:2], HEIGHT])
        return self.renderer.render(position, rotation, limbs, np.array(velocity), covered)

    def locate(self, **options):
        return self.tracker.locate(self.image(**options))


@pytest.fixture
def latched():
    scene = Scene()
    for _ in range(latch.AVERAGED_FRAMES):
        scene.locate()
    return scene


def near(pose=(0.3, 0.2, 0.5)):
    return [pytest.approx(v, abs=tol) for v, tol in zip(pose, (0.002, 0.002, 0.02), strict=True)]


@pytest.mark.parametrize(
    ("change", "tolerance"),
    [
        pytest.param(lambda image: image, 0.0015, id="plain"),
        pytest.param(lambda image: image // 8, 0.0015, id="dark"),
        pytest.param(lambda image: np.uint8(255 * (image / 255) ** 3), 0.0015, id="deep shadows"),
        pytest.param(lambda image: cv2.blur(image, (3, 3)), 0.0015, id="kernel 3"),
        pytest.param(lambda image: cv2.GaussianBlur(image, (0, 0), 3), 0.0015, id="sigma 3"),
        # Turning the picture moves its principal point away from the calibration's.
        pytest.param(lambda image: image[::-1, ::-1], 0.006, id="upside down"),
        pytest.param(lambda image: cv2.resize(image, (1920, 1440)), 0.0015, id="enlarged"),
    ],
)
def test_the_real_frame_gives_the_published_pose(samples, change, tolerance):
    camera = read_camera(samples / "arena/calib.npz").for_size(640, 480)
    pose = Tracker(camera, ARENA, 0).locate(change(cv2.imread(str(samples / "arena/frame.png"))))
    assert pose[:2] == pytest.approx((0.165, 0.243), abs=tolerance)
    assert pose.yaw == pytest.approx(-0.234, abs=0.01)


@pytest.mark.parametrize("name", ["six_markers.jpg", "cutting_mat.png"])
def test_other_markers_and_clutter_are_not_taken_for_corners(samples, name):
    assert search(cv2.imread(str(samples / "markers" / name)), CORNERS, faint=True) == {}


@pytest.mark.parametrize("blur", [0.5, 3])
def test_only_the_wanted_ids_are_found_in_the_whole_dictionary(blur):
    found = {}
    for marker_id in range(250):
        printed = np.pad(DICTIONARY.generateImageMarker(marker_id, 32), 60, constant_values=255)
        if seen := search(cv2.GaussianBlur(printed, (0, 0), blur), range(1, 6), faint=True):
            found[marker_id] = list(seen)
    assert found == {marker_id: [marker_id] for marker_id in range(1, 6)}


def test_a_fast_leaning_robot_is_tracked_within_the_targets():
    errors = []
    for seed in range(500, 506):
        scene, rng = Scene(seed), np.random.default_rng(seed)
        for time in np.arange(90) / 30:
            # Up to 0.6 m/s and 6 rad/s.
            phases = time * np.array([2.0, 2.3, 3.0])
            truth = (0.287, 0.24, 0) + np.sin(phases) * (0.23, 0.17, 2)
            velocity = np.cos(phases) * (0.46, 0.39, 6)
            pose = scene.locate(pose=truth, lean=rng.uniform(-0.12, 0.12, 2), velocity=velocity)
            errors.append(pose - truth)
        assert scene.tracker.bumps == 0
    x, y, yaw = np.sqrt(np.mean(np.square(errors), axis=0))
    assert np.hypot(x, y) < 0.0015
    assert np.degrees(yaw) < 0.5


def test_steady_tracking_never_searches_the_whole_frame(latched, monkeypatch):
    for module in (tracker, latch):
        monkeypatch.setattr(module, "search", lambda *_, **__: pytest.fail("searched"))
    for index in range(1, 10):
        pose = (0.3 + 0.02 * index, 0.2, 0.5 + 0.2 * index)
        assert list(latched.locate(pose=pose, velocity=(0.6, 0, 6), hide=[3])) == near(pose)


def test_a_robot_that_was_carried_elsewhere_is_found_at_once(latched):
    assert list(latched.locate(pose=(0.5, 0.35, -2))) == near((0.5, 0.35, -2))


def test_a_covered_marker_is_reported_until_it_is_back(latched):
    assert latched.locate(covered=True) is None
    assert "robot's marker" in latched.tracker.problem
    assert list(latched.locate()) == near()
    assert latched.tracker.problem == ""


def test_a_covered_marker_is_never_imagined(latched):
    rng = np.random.default_rng(0)
    for pose in rng.uniform((0.1, 0.1, -3), (0.45, 0.4, 3), (60, 3)):
        assert latched.locate(pose=pose) is not None
        assert latched.locate(pose=pose + rng.normal(0, 0.01, 3), covered=True) is None


def test_missing_corners_are_named():
    scene = Scene()
    assert scene.locate(hide=[2, 4]) is None
    assert "markers 2 and 4 are not seen" in scene.tracker.problem


@pytest.mark.parametrize("hidden", [[3], [3, 2, 5], [2, 3, 4, 5]])
def test_corners_may_be_hidden_once_latched(latched, hidden):
    assert list(latched.locate(hide=hidden)) == near()
    assert latched.tracker.bumps == 0


def test_darkness_is_not_a_bump(latched):
    assert latched.tracker.locate(np.zeros((480, 640), np.uint8)) is None
    assert list(latched.locate()) == near()
    assert latched.tracker.bumps == 0


@pytest.mark.parametrize("angle", [0.005, 0.04])
def test_a_bump_is_counted_once_and_gives_no_wrong_pose(latched, angle):
    for _ in range(3):  # the tripod swings
        latched.renderer.bump(angle, shift=0)
        assert latched.locate() is None
        assert "camera has moved" in latched.tracker.problem
    poses = [latched.locate() for _ in range(6)]
    assert poses[-1] is not None
    assert all(list(pose) == near() for pose in poses if pose)
    assert latched.tracker.bumps == 1


def test_turning_about_one_corner_is_still_a_bump(latched):
    pivot = latched.optics.project(np.zeros((1, 3)))[0]
    turned = cv2.warpAffine(latched.image(), cv2.getRotationMatrix2D(pivot, 1, 1), (640, 480))
    assert latched.tracker.locate(turned) is None
    assert latched.tracker.bumps == 1


@pytest.mark.parametrize(
    ("arena", "height", "problem"),
    [
        (Arena(length=ARENA.width, width=ARENA.length), HEIGHT, "do not form a rectangle"),
        (ARENA, 1.5, "above the camera"),
    ],
)
def test_impossible_geometry_gives_a_reason_not_a_pose(arena, height, problem):
    scene = Scene()
    wrong = Tracker(scene.camera, arena, height)
    assert wrong.locate(scene.image()) is None
    assert problem in wrong.problem


def test_corners_stuck_down_in_the_wrong_order_are_reported():
    image = np.full((480, 640), 255, np.uint8)
    for marker_id, (x, y) in {3: (80, 40), 2: (500, 40), 5: (500, 390), 4: (80, 390)}.items():
        image[y : y + 40, x : x + 40] = DICTIONARY.generateImageMarker(marker_id, 40)
    camera = CameraModel(np.array([[600.0, 0, 320], [0, 600, 240], [0, 0, 1]]), np.zeros(5))
    mirrored = Tracker(camera, ARENA, 0)
    assert mirrored.locate(image) is None
    assert "out of order" in mirrored.problem


def test_frames_of_another_shape_are_refused(latched):
    with pytest.raises(InputError, match="640x360"):
        latched.tracker.locate(latched.image()[:360])


def test_the_top_view_is_square_on_and_marks_the_pose(latched):
    image = latched.image()
    view = TopView(latched.tracker).draw(image, latched.tracker.locate(image))
    scale, bottom = 640 / ARENA.length, len(view) - 64
    assert tuple(view[round(bottom - 0.2 * scale), round(64 + 0.3 * scale)]) == ORANGE
    # Red is nearly absent from the green outline, which so stays out of the way.
    seen = search(cv2.medianBlur(view[..., 2].copy(), 3), CORNERS, faint=True)
    assert len(seen) >= 3
    for marker_id, sighting in seen.items():
        x, y = CORNERS[marker_id]
        assert sighting.centre == pytest.approx((64 + x * scale, bottom - y * scale), abs=1.5)
