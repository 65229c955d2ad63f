"""Images and videos on disk, read and written frame by frame."""

import io
import os
from collections.abc import Generator
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
import PIL.Image

from twinloop.core.arrays import Image
from twinloop.core.errors import InputError
from twinloop.core.files import read_bytes, write_atomically

MAX_IMAGE_BYTES = 128 << 20
MAX_PIXELS = 50_000_000
DEFAULT_FPS = 30.0
IMAGE_SUFFIXES = (".png", ".jpg", ".jpeg", ".bmp", ".tif", ".tiff", ".webp", ".pgm", ".ppm")
VIDEO_CODECS = {".mp4": "mp4v", ".avi": "MJPG"}


@dataclass(frozen=True)
class Footage:
    frames: Generator[Image, None, None]
    count: int | None = None  # as far as it is known beforehand
    fps: float = DEFAULT_FPS


def read_footage(path: Path) -> Footage:
    """An image or a video, as BGR frames."""
    if path.suffix.lower() in IMAGE_SUFFIXES:
        return Footage((image for image in [_read_image(path)]), count=1)
    if not path.is_file():
        raise InputError(
            f"There is no file {path}. Give an image, a video, or a camera's number such as 0."
        )
    # Absolute, so that FFmpeg never takes the name for a protocol.
    capture = cv2.VideoCapture(str(path.absolute()))
    _check_size(path, capture.get(cv2.CAP_PROP_FRAME_WIDTH), capture.get(cv2.CAP_PROP_FRAME_HEIGHT))
    count, fps = int(capture.get(cv2.CAP_PROP_FRAME_COUNT)), capture.get(cv2.CAP_PROP_FPS)
    return Footage(
        _decode(capture, path), count if count > 0 else None, fps if fps > 0 else DEFAULT_FPS
    )


class FootageWriter:
    """Writes every frame to a video, or the last one to an image. The file appears on `close`."""

    def __init__(self, path: Path, size: tuple[int, int], fps: float) -> None:
        self._path, self._suffix = path, path.suffix.lower()
        self._partial = path.absolute().with_name(f".partial.{os.getpid()}.{path.name}")
        self._last: Image | None = None
        self._video: cv2.VideoWriter | None = None
        if self._suffix in VIDEO_CODECS:
            write_atomically(self._partial, b"")  # makes the folder, or says why it cannot
            codec = cv2.VideoWriter.fourcc(*VIDEO_CODECS[self._suffix])
            self._video = cv2.VideoWriter(str(self._partial), codec, fps, size)
            if not self._video.isOpened():
                self._partial.unlink(missing_ok=True)
                raise InputError(f"This OpenCV cannot encode {path}. Try an .avi or an image.")
        elif self._suffix not in (".png", ".jpg", ".jpeg"):
            raise InputError(f"Cannot write {path}: end its name in .png, .jpg, .mp4 or .avi.")

    def write(self, image: Image) -> None:
        self._last = image
        if self._video is not None:
            self._video.write(image)

    def close(self) -> None:
        if self._video is not None:
            self._video.release()
            try:
                if self._last is not None:
                    self._partial.replace(self._path)
            except OSError as error:
                raise InputError(f"Cannot write {self._path}: {error.strerror}.") from error
            finally:
                self._partial.unlink(missing_ok=True)
        elif self._last is not None:
            write_atomically(self._path, cv2.imencode(self._suffix, self._last)[1].tobytes())


def _read_image(path: Path) -> Image:
    data = read_bytes(path, "image", MAX_IMAGE_BYTES)
    try:
        # Pillow tells the size without decoding the pixels.
        _check_size(path, *PIL.Image.open(io.BytesIO(data)).size)
    except PIL.Image.DecompressionBombError as error:
        raise _too_large(path) from error
    except OSError as error:
        raise _unreadable(path) from error
    image = cv2.imdecode(np.frombuffer(data, np.uint8), cv2.IMREAD_COLOR)
    if image is None:
        raise _unreadable(path)
    return np.asarray(image)


def _decode(capture: cv2.VideoCapture, path: Path) -> Generator[Image, None, None]:
    try:
        decoded, image = capture.read()
        if not decoded:
            raise _unreadable(path)
        while decoded:
            yield np.asarray(image)
            decoded, image = capture.read()
    finally:
        capture.release()


def _check_size(path: Path, width: float, height: float) -> None:
    if width * height > MAX_PIXELS:
        raise _too_large(path)


def _too_large(path: Path) -> InputError:
    return InputError(f"{path} is over the limit of {MAX_PIXELS // 10**6} megapixels a frame.")


def _unreadable(path: Path) -> InputError:
    return InputError(
        f"{path} is damaged, or is not an image or a video. PNG, JPEG, MP4 and AVI all work."
    )
