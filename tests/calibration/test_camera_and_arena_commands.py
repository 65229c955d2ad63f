import json
import shutil

import cv2
import numpy as np
import PIL.Image
import pytest
from typer.testing import CliRunner

from twinloop.app.cli import app
from twinloop.calibration.store import CalibrationRefused
from twinloop.core.errors import InputError
from twinloop.envs.ant.setup import AntSetup
from twinloop.hardware.calibrations import read_calibrations
from twinloop.vision.camera_files import read_camera
from twinloop.vision.floor import corner_positions

ORIENTATION_TAG = 0x0112
RIG = """
[board]
port = "unused"
servo_calibration = "servos.toml"
[camera]
device = 0
calibration = "camera.toml"
[arena]
length = 0.574
width = 0.479
"""


@pytest.fixture(autouse=True)
def in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def twinloop(*arguments):
    result = CliRunner().invoke(app, [*map(str, arguments), "--json"], catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return json.loads(result.stdout) | {"notes": result.stderr}


def calibrate_camera(*arguments):
    return twinloop("calibrate", "camera", *arguments)


def assert_is_the_chessboard_camera(result):
    assert [result["fx"], result["fy"]] == pytest.approx([535, 535], rel=0.01)
    assert [result["cx"], result["cy"]] == pytest.approx([342, 235], abs=4)
    assert result["rms"] < 0.45


def test_real_chessboard_photos_give_the_known_lens(samples, tmp_path):
    result = calibrate_camera(
        "--images", samples / "chessboard", "--board", "9x6", "--square", 0.025
    )
    assert_is_the_chessboard_camera(result)
    assert read_camera(tmp_path / "camera.toml").matrix[0, 0] == result["fx"]
    assert cv2.imread("camera.png").std() > 0


def test_capital_extensions_and_exif_rotation_change_nothing(samples, tmp_path):
    for index, path in enumerate(sorted((samples / "chessboard").iterdir())):
        image, exif = PIL.Image.open(path), PIL.Image.Exif()
        # A phone tags the sensor's pixels; an editor turns them, and tags the way back.
        exif[ORIENTATION_TAG] = (1, 6, 3, 6)[index % 4]
        if index % 4 == 3:
            image = image.transpose(PIL.Image.Transpose.ROTATE_90)
        image.save(tmp_path / f"{path.stem}.JPG", quality=97, exif=exif)
    assert_is_the_chessboard_camera(calibrate_camera("--images", ".", "--board", "9x6"))


def test_a_video_serves_as_photos_do(samples):
    video = cv2.VideoWriter("board.avi", cv2.VideoWriter.fourcc(*"MJPG"), 5, (640, 480))
    for path in sorted((samples / "chessboard").iterdir()):
        video.write(cv2.imread(str(path)))
    video.release()
    assert_is_the_chessboard_camera(calibrate_camera("--video", "board.avi", "--board", "9x6"))


def test_real_charuco_photos_give_the_known_lens_and_a_warning(samples, caplog):
    result = calibrate_camera("--images", samples / "charuco", "--charuco", "5x7")
    assert [result["fx"], result["fy"]] == pytest.approx([457.3, 461.3], rel=0.01)
    assert [result["cx"], result["cy"]] == pytest.approx([317.2, 275.6], abs=2)
    assert "focal length is uncertain" in caplog.text


@pytest.mark.parametrize(
    ("source", "board", "cause"),
    [
        ("chessboard/left01.jpg", "--board=9x6", "only one view"),
        ("chessboard", "--board=8x6", "Give --board 9x6"),
        ("chessboard/left01.jpg", "--board=10x7", "Give --board 9x6"),
        ("chessboard/left01.jpg", "--charuco=9x6", "plain chessboard"),
        ("charuco/img_00.jpg", "--charuco=7x5", "size is wrong"),
        ("charuco/img_00.jpg", "--board=5x7", "It is a ChArUco board"),
        ("arena", "--board=9x6", "No chessboard .* was found"),
    ],
)
def test_bad_sets_are_refused_with_the_cause(samples, tmp_path, source, board, cause):
    with pytest.raises(CalibrationRefused, match=cause):
        calibrate_camera("--images", samples / source, board)
    assert not list(tmp_path.iterdir())


def test_copies_of_one_photo_are_still_one_view(samples):
    for copy in "abcd":
        shutil.copyfile(samples / "chessboard/left01.jpg", f"{copy}.jpg")
    with pytest.raises(CalibrationRefused, match="only one view"):
        calibrate_camera("--images", ".", "--board", "9x6")


def test_mixed_resolutions_are_refused():
    cv2.imwrite("a.png", np.zeros((48, 64), np.uint8))
    cv2.imwrite("b.png", np.zeros((60, 80), np.uint8))
    with pytest.raises(InputError, match=r"a.png is 64x48 but b.png is 80x60"):
        calibrate_camera("--images", ".", "--board", "9x6")


@pytest.mark.parametrize(
    ("name", "fx"),
    [
        ("camera_files/opencv_left_intrinsics.yml", 535.92),
        ("camera_files/opencv_tutorial_camera_params.yml", 628.158),
        ("camera_files/ros_test_calibration.yaml", 1168.68),
    ],
)
def test_other_tools_files_are_imported_whole(samples, tmp_path, name, fx):
    assert calibrate_camera("--from", samples / name)["fx"] == pytest.approx(fx, abs=0.005)
    ours, theirs = read_camera(tmp_path / "camera.toml"), read_camera(samples / name)
    assert (ours.size, ours.distortion.tolist()) == (theirs.size, theirs.distortion.tolist())


def test_the_real_arena_is_measured_and_then_tracked(samples):
    frame = samples / "arena/frame.png"
    calibrate_camera("--from", samples / "arena/calib.npz")
    known = ["--camera", "camera.toml"]
    result = twinloop("calibrate", "arena", "--images", frame, "--length", 0.574, *known)
    assert result["width"] == pytest.approx(0.479, abs=0.01)
    [pose] = twinloop("track", frame, "--arena", "arena.toml", "--marker-height", 0, *known)[
        "poses"
    ]
    # The known pose is for a rectangle of an estimated width, so it scales with the measured one.
    expected = [0.165, 0.243 * result["width"] / 0.479]
    assert [pose["x"], pose["y"]] == pytest.approx(expected, abs=0.004)


def test_an_import_keeps_the_file_before_and_refuses_nonsense(tmp_path):
    for name, fx, cx in (("first", 600, 320), ("second", 300, 320), ("bad", 600, 900)):
        matrix = [[fx, 0, cx], [0, fx, 240], [0, 0, 1]]
        np.savez(name, mtx=matrix, dist=np.zeros(4), image_size=(640, 480))
    calibrate_camera("--from", "first.npz")
    previous = calibrate_camera("--from", "second.npz", "--lens", "fisheye")["previous"]
    with pytest.raises(CalibrationRefused, match="outside the picture"):
        calibrate_camera("--from", "bad.npz")
    assert read_camera(tmp_path / previous).matrix[0, 0] == 600
    assert read_camera(tmp_path / "camera.toml").fisheye


def test_the_picture_of_a_fit_never_replaces_a_users_own(tmp_path):
    cv2.imwrite("arena.png", np.zeros((48, 64), np.uint8))
    photo = (tmp_path / "arena.png").read_bytes()
    with pytest.raises(InputError, match=r"would replace arena\.png"):
        twinloop("calibrate", "arena", "--images", "arena.png")
    assert (tmp_path / "arena.png").read_bytes() == photo


def test_a_place_that_cannot_be_written_is_refused_before_the_work(tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(InputError, match=r"Cannot write file/camera\.toml"):
        calibrate_camera("--images", "absent", "--out", "file/camera.toml")


def test_a_new_rig_is_calibrated_on_the_emulator_before_its_files_exist(tmp_path):
    rig, settings = tmp_path / "rig.toml", {"unit": 7, "layout_error": 0.03}
    rig.write_text(RIG)
    on = ["--on", "emulator", "--rig", rig, *(f"--set={k}={v}" for k, v in settings.items())]
    setup = AntSetup("ant/cross", "emulator", settings)
    optics = setup.emulated_unit().hidden.optics
    with pytest.raises(InputError, match="twinloop calibrate camera"):
        twinloop("calibrate", "arena", *on)

    lens = calibrate_camera(*on)
    assert [lens["fx"], lens["fy"]] == pytest.approx(optics.focal, rel=0.01)
    assert "To use it" not in lens["notes"]
    with pytest.raises(InputError, match="twinloop calibrate servos"):
        twinloop("calibrate", "arena", *on)
    (tmp_path / "servos.toml").write_text("")
    arena = twinloop("calibrate", "arena", *on)
    assert lens["emulated"] and arena["emulated"]
    assert arena["stops"] >= 5 and arena["label"] == "emulated, unit 7"
    assert 'calibration = "arena.toml"' in arena["notes"]
    assert rig.read_text() == RIG

    named = RIG + 'calibration = "arena.toml"'
    rig.write_text(named)
    used = read_calibrations(AntSetup("ant/cross", rig=rig).rig, setup.robot)
    true_layout = corner_positions(setup.arena) + optics.corner_errors
    assert used.tracker(setup.arena).corners == pytest.approx(true_layout, abs=0.003)
    assert used.marker_height == arena["marker_height"]
    rig.write_text(named.replace("0.479", "0.9"))
    with pytest.raises(InputError, match="Correct length and width"):
        read_calibrations(AntSetup("ant/cross", rig=rig).rig, setup.robot)
