import queue
import threading

import cv2
import numpy as np
import pytest

from twinloop.core.errors import DeviceError
from twinloop.hardware import webcam
from twinloop.hardware.webcam import Webcam, live_images

HANG = 10  # seconds; reached only when a test is failing


class FakeCamera:
    """Stands in for cv2.VideoCapture and for the clock. The test hands it each event."""

    def __init__(self):
        self.plugged_in, self.held, self.time, self.settings = True, False, 0.0, []
        self.events, self.reading = queue.Queue(), threading.Semaphore(0)
        self.refused = threading.Event()

    def deliver(self, event, after=0.0):
        self.time += after
        self.events.put(event)
        assert self.reading.acquire(timeout=HANG)

    def now(self):
        return self.time

    def sleep_until(self, deadline):
        self.time = deadline

    def isOpened(self):
        self.held = self.plugged_in
        if not self.held:
            self.refused.set()
        return self.held

    def set(self, name, value):
        self.settings.append((name, value))

    def grab(self):
        self.reading.release()
        self.event = self.events.get(timeout=HANG)
        return self.event != "lost"

    def retrieve(self):
        if self.event == "corrupt":
            raise cv2.error("truncated JPEG")
        return True, np.full((4, 4), self.event, np.uint8)

    def release(self):
        self.held = False


@pytest.fixture
def fake(monkeypatch):
    fake = FakeCamera()
    monkeypatch.setattr(cv2, "VideoCapture", lambda _: fake)
    monkeypatch.setattr(webcam, "REOPEN_INTERVAL", 0.01)
    return fake


@pytest.fixture
def camera(fake):
    camera = Webcam(0, fake)
    assert fake.reading.acquire(timeout=HANG)
    yield camera
    fake.plugged_in = False
    fake.events.put("lost")
    camera.close()
    assert not fake.held


def test_format_is_set_before_size_and_size_before_rate(fake, camera):
    assert fake.settings == [
        (cv2.CAP_PROP_FOURCC, int.from_bytes(b"MJPG", "little")),
        (cv2.CAP_PROP_FRAME_WIDTH, 640),
        (cv2.CAP_PROP_FRAME_HEIGHT, 480),
        (cv2.CAP_PROP_FPS, 30),
    ]


def test_only_the_newest_sound_frame_is_kept_with_its_arrival(fake, camera):
    assert camera.latest() is None
    for event in (1, "corrupt", 2, "corrupt"):
        fake.deliver(event, after=0.25)
    frame = camera.latest()
    assert (frame.image[0, 0], frame.time) == (2, 0.75)
    assert camera.latest() is frame


def test_the_rate_is_measured_not_assumed(fake, camera):
    for _ in range(10):
        fake.deliver(1, after=1 / 7.5)
    assert camera.measured_fps == pytest.approx(7.5)
    fake.time += 5
    assert camera.measured_fps == 0


def test_frames_resume_after_an_unplug(fake, camera):
    fake.plugged_in = False
    fake.events.put("lost")
    assert fake.refused.wait(HANG)
    fake.plugged_in = True
    assert fake.reading.acquire(timeout=HANG)
    fake.deliver(9)
    assert (camera.latest().image[0, 0], camera.reconnects) == (9, 1)
    assert fake.settings[4:] == fake.settings[:4]


def test_a_camera_that_will_not_open_is_explained(fake, tmp_path, monkeypatch):
    fake.plugged_in, node = False, tmp_path / "video0"
    with pytest.raises(DeviceError, match="not plugged in"):
        Webcam(str(node), fake)
    node.touch()
    with pytest.raises(DeviceError, match="Another program"):
        Webcam(str(node), fake)
    monkeypatch.setattr(webcam.os, "access", lambda *_: False)
    with pytest.raises(DeviceError, match="usermod -aG video"):
        Webcam(str(node), fake)


def test_a_frozen_camera_ends_the_live_images(fake, monkeypatch):
    monkeypatch.setattr(webcam, "CLOSE_TIMEOUT", 0)
    with pytest.raises(DeviceError, match="sent nothing for 1 s"):
        next(live_images(0, fake, (640, 480), patience=1))
    fake.events.put("lost")
