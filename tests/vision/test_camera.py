import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from twinloop.core.errors import InputError
from twinloop.vision.camera import CameraModel
from twinloop.vision.camera_files import read_camera

MATRIX = np.array([[600.0, 0, 325], [0, 601, 250], [0, 0, 1]])
DISTORTION = np.array([-0.36, 0.09, 0.001, -0.002, 0.1])
ROS = """image_width: 640
image_height: 480
camera_matrix: {rows: 3, cols: 3, data: [600, 0, 325, 0, 601, 250, 0, 0, 1]}
distortion_model: plumb_bob
distortion_coefficients: {rows: 1, cols: 5, data: [-0.36, 0.09, 1e-3, -0.002, 0.1]}
"""


@pytest.mark.parametrize(
    ("name", "fx", "size"),
    [
        ("arena/calib.npz", 631.146, None),
        ("camera_files/opencv_left_intrinsics.yml", 535.92, (640, 480)),
        ("camera_files/opencv_tutorial_camera_params.yml", 628.158, None),
        ("camera_files/ros_test_calibration.yaml", 1168.68, (640, 480)),
    ],
)
def test_real_files_are_read(samples, name, fx, size):
    camera = read_camera(samples / name)
    assert (camera.matrix[0, 0], camera.size) == (pytest.approx(fx, abs=0.01), size)


@pytest.mark.parametrize(
    ("name", "reason"),
    [
        ("opencv_stereo_intrinsics.yml", "two cameras"),
        ("not_a_calibration_image_list.yml", "no camera calibration"),
    ],
)
def test_real_files_without_one_camera_say_so(samples, name, reason):
    with pytest.raises(InputError, match=reason):
        read_camera(samples / "camera_files" / name)


@pytest.mark.parametrize("suffix", [".yml", ".xml", ".json"])
def test_what_opencv_writes_is_read(tmp_path, suffix):
    path = tmp_path / f"camera{suffix}"
    storage = cv2.FileStorage(str(path), cv2.FILE_STORAGE_WRITE)
    entries = {"image_width": 640, "image_height": 480, "cameraMatrix": MATRIX}
    for key, value in {**entries, "dist_coeffs": DISTORTION[None]}.items():
        storage.write(key, value)
    storage.release()
    camera = read_camera(path)
    assert camera.size == (640, 480)
    assert camera.matrix == pytest.approx(MATRIX)
    assert camera.distortion == pytest.approx(DISTORTION)


def test_a_file_saved_on_windows_is_read(tmp_path):
    path = tmp_path / "CAMERA.YAML"
    path.write_bytes(("%YAML:1.0\n" + ROS).replace("\n", "\r\n").encode("utf-8-sig"))
    assert read_camera(path).distortion == pytest.approx(DISTORTION)


@pytest.mark.parametrize(
    ("old", "new", "reason"),
    [
        ("plumb_bob", "equidistant", "fisheye lens has 4"),
        ("plumb_bob", "double_sphere", "model is unknown"),
        ("[600,", "[nan,", "not finite"),
        ("[600,", "[-600,", "positive"),
        ("[600,", "[wide,", "plain numbers"),
        ("[600,", "[600,5,", "9 values, not 10"),
        ("0, 325, 0, 601, 250, 0, 0,", "0, 0, 0, 601, 0, 325, 250,", "row by row"),
        (", -0.002, 0.1]", "]", "coefficients, not 3"),
        ("distortion_coefficients", "lens", "no distortion"),
        ("image_height: 480\n", "", "width and a height"),
        ("plumb_bob", "[", "not valid YAML at line"),
        (ROS, "", "no camera calibration"),
    ],
)
def test_mistakes_name_the_file_and_the_cause(tmp_path, old, new, reason):
    path = tmp_path / "camera.yaml"
    path.write_text(ROS.replace(old, new))
    with pytest.raises(InputError, match=f"camera.yaml.*{reason}"):
        read_camera(path)


@pytest.mark.parametrize("text", ["[" + "1," * 500_000 + "]", "- " * 500_000], ids=["long", "deep"])
def test_yaml_that_is_too_long_or_deep_is_refused_before_it_is_built(tmp_path, text):
    (path := tmp_path / "camera.yaml").write_text(text)
    with pytest.raises(InputError, match="limit of 100,000 values or 32 levels"):
        read_camera(path)


def test_pickles_in_an_npz_are_skipped_or_refused(tmp_path):
    path, pickled = tmp_path / "camera.npz", np.array([{}], object)
    np.savez(path, mtx=MATRIX, dist=DISTORTION, rvecs=pickled)
    assert read_camera(path).matrix == pytest.approx(MATRIX)
    np.savez(path, mtx=pickled, dist=DISTORTION)
    with pytest.raises(InputError, match="pickled"):
        read_camera(path)


def test_an_npz_that_unpacks_to_a_huge_matrix_is_refused(tmp_path):
    np.savez_compressed(tmp_path / "camera.npz", mtx=np.zeros((1000, 1000)), dist=DISTORTION)
    with pytest.raises(InputError, match="damaged"):
        read_camera(tmp_path / "camera.npz")


@given(place=st.integers(0, 1000), byte=st.integers(0, 255))
def test_a_damaged_npz_is_refused_or_unharmed(tmp_path_factory, place, byte):
    path = tmp_path_factory.getbasetemp() / "damaged.npz"
    np.savez_compressed(path, mtx=MATRIX, dist=DISTORTION)
    data = bytearray(path.read_bytes())
    data[place % len(data)] = byte
    path.write_bytes(data)
    try:
        assert read_camera(path).matrix == pytest.approx(MATRIX)
    except InputError as error:
        assert "damaged.npz" in str(error)


def test_rays_undo_opencvs_projection_to_the_edge_of_the_frame():
    pixels = np.array([[0.0, 0], [639, 479], [100, 300]])
    points = np.column_stack([CameraModel(MATRIX, DISTORTION).rays(pixels), np.ones(3)])
    back = cv2.projectPoints(points, np.zeros(3), np.zeros(3), MATRIX, DISTORTION)[0]
    assert back.reshape(-1, 2) == pytest.approx(pixels, abs=0.002)


def test_rescaling_keeps_the_edges_of_the_frame_on_the_same_rays():
    camera = CameraModel(MATRIX, DISTORTION, (640, 480))
    doubled = camera.for_size(1280, 960).rays(np.array([[-0.5, -0.5], [1279.5, 959.5]]))
    assert doubled == pytest.approx(camera.rays(np.array([[-0.5, -0.5], [639.5, 479.5]])), abs=1e-5)


@pytest.mark.parametrize(
    ("stored", "size"),
    [((640, 480), (1280, 720)), (None, (800, 600)), (None, (320, 240)), (None, (640, 360))],
)
def test_unsafe_rescaling_is_refused(stored, size):
    with pytest.raises(InputError, match=f"calibrate the camera at {size[0]}x{size[1]}"):
        CameraModel(MATRIX, DISTORTION, stored).for_size(*size)
