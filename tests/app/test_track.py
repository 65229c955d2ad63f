import json
import subprocess

import cv2
import imageio_ffmpeg
import numpy as np
import PIL.Image
import pytest
import typer
from typer.testing import CliRunner

from twinloop.app.commands.track import track
from twinloop.core.arena import Arena
from twinloop.core.errors import InputError
from twinloop.emulator.frames import FrameRenderer
from twinloop.emulator.optics import Optics
from twinloop.hardware import webcam
from twinloop.vision import footage
from twinloop.vision.frames import Frame

XS = [0.20, 0.21, None, 0.23, 0.24]  # the marker is covered in the middle frame


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder, rng = tmp_path_factory.mktemp("track"), np.random.default_rng(1)
    optics = Optics.draw(rng, Arena())
    camera, renderer = optics.calibration(rng), FrameRenderer(optics, Arena())
    np.savez(folder / "camera.npz", mtx=camera.matrix, dist=camera.distortion)
    video = cv2.VideoWriter(
        str(folder / "walk.avi"), cv2.VideoWriter.fourcc(*"MJPG"), 20, (640, 480)
    )
    for x in XS:
        position = np.array([x or 0.22, 0.3, 0.1])
        image = renderer.render(position, np.eye(3), np.zeros((0, 2, 3)), np.zeros(3), x is None)
        video.write(cv2.cvtColor(image, cv2.COLOR_GRAY2BGR))
    video.release()
    cv2.imwrite(str(folder / "still.PNG"), image)
    cv2.imwrite(str(folder / "small.png"), image[::2, ::2])
    for name in ("text.png", "text.mp4"):
        (folder / name).write_text("not a picture")
    return folder


@pytest.fixture
def run(folder, monkeypatch):
    monkeypatch.chdir(folder)
    app = typer.Typer()
    app.command()(track)
    usual = ["--camera", "camera.npz", "--arena", "0.574x0.479", "--marker-height", "0.1"]

    def run(*arguments):
        result = CliRunner().invoke(app, [*usual, *map(str, arguments)], catch_exceptions=False)
        assert result.exit_code == 0
        return result

    return run


def xs(result):
    return [pose and pose["x"] for pose in json.loads(result.stdout)["poses"]]


def test_the_real_frame_is_tracked(run, samples):
    arena = samples / "arena"
    result = run(
        arena / "frame.png", "--camera", arena / "calib.npz", "--marker-height", 0, "--json"
    )
    [pose] = json.loads(result.stdout)["poses"]
    assert pose == pytest.approx({"x": 0.165, "y": 0.243, "yaw": -0.234}, abs=0.004)


def test_a_video_gives_a_pose_or_null_for_each_frame(run):
    result = run("walk.avi", "--json")
    assert xs(result) == pytest.approx(XS, abs=0.002)
    assert "In 1: The robot's marker" in result.stderr


@pytest.mark.parametrize(("tag", "degrees"), [(6, 90), (3, 180)])
def test_the_way_that_a_phone_was_held_changes_nothing(run, tmp_path, tag, degrees):
    exif, photo, video = PIL.Image.Exif(), tmp_path / "held.png", tmp_path / "held.mov"
    exif[PIL.Image.ExifTags.Base.Orientation] = tag
    PIL.Image.open("still.PNG").save(photo, exif=exif)
    turned = ["-display_rotation", str(degrees), "-i", "walk.avi", "-c", "copy", video]
    subprocess.run([imageio_ffmpeg.get_ffmpeg_exe(), *turned], check=True, capture_output=True)
    assert xs(run(photo, "--json")) == xs(run("still.PNG", "--json"))
    assert xs(run(video, "--json")) == xs(run("walk.avi", "--json"))


def test_stills_are_spread_through_a_video(folder, monkeypatch):
    monkeypatch.setattr(footage, "MAX_PHOTOS", 3)
    every, stills = (
        footage.read_footage(folder / "walk.avi"),
        footage.read_stills(folder / "walk.avi"),
    )
    assert np.array_equal([still.image for still in stills], list(every.frames)[::2])


def test_plain_output_has_a_line_for_each_frame_up_to_the_limit(run):
    lines = run("walk.avi", "--frames", 3).stdout.splitlines()
    assert [line.split()[2] for line in lines] == ["x", "x", "not"]


@pytest.mark.parametrize(("name", "frames"), [("a.png", 1), ("a.mp4", 5), ("a.avi", 5)])
def test_the_view_from_above_is_written(run, tmp_path, name, frames):
    out = tmp_path / "new" / name
    run("walk.avi", "--out", out)
    assert [image.shape for image in footage.read_footage(out).frames] == [(662, 768, 3)] * frames
    assert list(out.parent.iterdir()) == [out]


def test_ctrl_c_on_a_live_camera_keeps_the_results_and_lets_go(run, monkeypatch, tmp_path):
    first, second = (Frame(cv2.imread("still.PNG"), time) for time in (0, 1))
    arrivals, events = [None, first, first, second], []

    class FakeWebcam:
        def __init__(self, device, *_):
            events.append(device)

        def latest(self):
            if not arrivals:
                raise KeyboardInterrupt
            return arrivals.pop(0)

        def close(self):
            events.append("closed")

    monkeypatch.setattr(webcam, "Webcam", FakeWebcam)
    result = run("2", "--json", "--out", tmp_path / "live.avi")
    assert xs(result) == pytest.approx([0.24, 0.24], abs=0.002)
    assert events == [2, "closed"]
    assert footage.read_footage(tmp_path / "live.avi").count == 2


@pytest.mark.parametrize(
    ("arguments", "reason"),
    [
        (["absent.png"], "Cannot read the image"),
        (["absent.mp4"], "no file absent.mp4"),
        (["text.png"], "not an image or a video"),
        (["text.mp4"], "not an image or a video"),
        (["small.png"], "frames are 320x240"),
        (["still.PNG", "--arena", "0,5x0,4"], "LENGTHxWIDTH"),
        (["still.PNG", "--arena", "574x479"], "in metres"),
        (["still.PNG", "--marker-height", "80"], "in metres"),
        (["still.PNG", "--marker-height", "nan"], "in metres"),
        (["still.PNG", "--out", "view.txt"], "end its name in"),
        (["still.PNG", "--out", "still.PNG/view.mp4"], "Cannot write"),
        (["walk.avi", "--out", "./walk.avi"], "overwrite the source"),
    ],
)
def test_mistakes_are_explained(run, arguments, reason):
    with pytest.raises(InputError, match=reason):
        run(*arguments)


@pytest.mark.parametrize("source", ["still.PNG", "walk.avi"])
def test_frames_over_the_size_limit_are_refused(run, monkeypatch, source):
    monkeypatch.setattr(footage, "MAX_PIXELS", 1000)
    with pytest.raises(InputError, match="over the limit"):
        run(source)
