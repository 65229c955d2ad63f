"""A USB camera, read by a thread so that the control loop never waits or sees a stale queue."""

import os
import threading
from collections import deque
from collections.abc import Generator
from pathlib import Path

import cv2
import numpy as np

from twinloop.core.arrays import Image
from twinloop.core.clock import Clock
from twinloop.core.errors import DeviceError
from twinloop.vision.frames import Frame

REOPEN_INTERVAL = 0.5
RATE_WINDOW = 2.0  # seconds over which the frame rate is measured
CLOSE_TIMEOUT = 2.0
POLL_INTERVAL = 0.002

# Each failure has a message of our own. OpenCV would add two lines at every try to reopen.
cv2.utils.logging.setLogLevel(cv2.utils.logging.LOG_LEVEL_ERROR)


class Webcam:
    """A FrameSource for a camera's index or path. It reopens the camera after an unplug.

    `size` and `fps` are requests, which cameras are free to ignore: see the frames themselves
    and `measured_fps`. `reconnects` counts the times that the camera has come back.
    """

    def __init__(
        self, device: int | str, clock: Clock, size: tuple[int, int] = (640, 480), fps: float = 30
    ) -> None:
        self._device, self._clock, self._size, self._fps = device, clock, size, fps
        capture = self._open()
        if capture is None:
            raise DeviceError(f"Cannot open camera {device}. {_likely_cause(device)}")
        # The capture thread alone writes these three, each in one atomic step.
        self.reconnects = 0
        self._frame: Frame | None = None
        self._arrivals: deque[float] = deque(maxlen=1024)
        self._closing = threading.Event()
        self._thread = threading.Thread(
            target=self._keep_reading, args=(capture,), name="webcam", daemon=True
        )
        self._thread.start()

    def latest(self) -> Frame | None:
        return self._frame

    @property
    def measured_fps(self) -> float:
        """The rate at which frames have lately arrived; 0 before two have, or once they stop."""
        since = self._clock.now() - RATE_WINDOW
        recent = [time for time in self._arrivals.copy() if time >= since]
        span = recent[-1] - recent[0] if recent else 0.0
        return (len(recent) - 1) / span if span > 0 else 0.0

    def close(self) -> None:
        self._closing.set()
        # A read from a frozen camera blocks for ten seconds. The thread lets go when it returns.
        self._thread.join(CLOSE_TIMEOUT)

    def _open(self) -> cv2.VideoCapture | None:
        capture = cv2.VideoCapture(self._device)
        if not capture.isOpened():
            capture.release()
            return None
        # The format decides which sizes there are, and the size which rates.
        capture.set(cv2.CAP_PROP_FOURCC, cv2.VideoWriter.fourcc(*"MJPG"))
        capture.set(cv2.CAP_PROP_FRAME_WIDTH, self._size[0])
        capture.set(cv2.CAP_PROP_FRAME_HEIGHT, self._size[1])
        capture.set(cv2.CAP_PROP_FPS, self._fps)
        return capture

    def _keep_reading(self, capture: cv2.VideoCapture | None) -> None:
        while True:
            if capture is not None:
                self._read_until_lost(capture)
                capture.release()
            if self._closing.wait(REOPEN_INTERVAL):
                return
            capture = self._open()
            self.reconnects += capture is not None

    def _read_until_lost(self, capture: cv2.VideoCapture) -> None:
        while not self._closing.is_set() and capture.grab():
            arrival = self._clock.now()  # before decoding, which takes a millisecond or two
            try:
                decoded, image = capture.retrieve()
            except cv2.error:  # a JPEG cut short on the bus
                continue
            if decoded:
                self._arrivals.append(arrival)
                self._frame = Frame(np.asarray(image), arrival)


def live_images(
    device: int | str, clock: Clock, size: tuple[int, int], patience: float = 10.0
) -> Generator[Image, None, None]:
    """Each new image once. Raises DeviceError after `patience` seconds without one."""
    webcam, seen, since = Webcam(device, clock, size), None, clock.now()
    try:
        while clock.now() - since < patience:
            frame = webcam.latest()
            if frame is None or frame is seen:
                clock.sleep_until(clock.now() + POLL_INTERVAL)
                continue
            yield frame.image
            seen, since = frame, clock.now()
    finally:
        webcam.close()
    raise DeviceError(f"Camera {device} has sent nothing for {patience:g} s. Check its cable.")


def _likely_cause(device: int | str) -> str:
    node = Path(f"/dev/video{device}" if isinstance(device, int) else device)
    if not node.exists():
        return (
            "It is not plugged in, has another number, or is blocked by the system's privacy "
            "settings. On Linux, the names in /dev/v4l/by-id stay the same after replugging."
        )
    if not os.access(node, os.R_OK | os.W_OK):
        return f"You may not use {node}. Run 'sudo usermod -aG video $USER' and log in again."
    return (
        f"Another program is using {node}, or it is not a camera's picture stream. "
        "Close that program, or try the camera's lowest number."
    )
