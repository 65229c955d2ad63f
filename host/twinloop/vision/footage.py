"""Images and videos on disk, read and written frame by frame."""

import io
import math
import os
from collections.abc import Generator, Iterable, Iterator
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
import PIL.Image

from twinloop.core.arrays import Image
from twinloop.core.errors import InputError
from twinloop.core.files import read_bytes, write_atomically

MAX_IMAGE_BYTES = 128 << 20
MAX_PIXELS = 50_000_000
MAX_PHOTOS = 300
MAX_VIDEO_FRAMES = 36_000
DEFAULT_FPS = 30.0
IMAGE_SUFFIXES = (".png", ".jpg", ".jpeg", ".bmp", ".tif", ".tiff", ".webp", ".pgm", ".ppm")
VIDEO_CODECS = {".mp4": "mp4v", ".avi": "MJPG"}


@dataclass(frozen=True)
class Footage:
    frames: Generator[Image, None, None]
    count: int | None = None  # as far as it is known beforehand
    fps: float = DEFAULT_FPS


class Still(NamedTuple):
    name: str
    image: Image
    progress: float  # the share of the source that came before it

    @property
    def size(self) -> tuple[int, int]:
        return self.image.shape[1], self.image.shape[0]


def read_footage(path: Path, as_sensor: bool = True) -> Footage:
    """An image or a video, as BGR frames. `as_sensor` is as for `read_image`."""
    if path.suffix.lower() in IMAGE_SUFFIXES:
        return Footage((image for image in [read_image(path, as_sensor)]), count=1)
    if not path.is_file():
        raise InputError(
            f"There is no file {path}. Give an image, a video, or a camera's number such as 0."
        )
    capture, count = _open_video(path, as_sensor)
    fps = capture.get(cv2.CAP_PROP_FPS)
    return Footage(_decode(capture, path), count, fps if fps > 0 else DEFAULT_FPS)


def photos_in(folder: Path) -> list[Path]:
    """By name, without the hidden copies that macOS leaves on memory cards."""
    try:
        names = sorted(path for path in folder.iterdir() if not path.name.startswith("."))
    except OSError as error:
        raise InputError(f"Cannot read the folder {folder}: {error.strerror}.") from error
    photos = [path for path in names if path.suffix.lower() in IMAGE_SUFFIXES]
    if not photos:
        raise InputError(f"There are no photos in {folder}. PNG, JPEG, BMP and TIFF all work.")
    if len(photos) > MAX_PHOTOS:
        raise InputError(f"{folder} has {len(photos)} photos, over the limit of {MAX_PHOTOS}.")
    return photos


def read_stills(path: Path) -> Iterator[Still]:
    """A folder's photos, one photo, or up to about MAX_PHOTOS frames spread through a video."""
    if not path.exists():
        raise InputError(f"There is no folder or file {path}.")
    if path.is_dir() or path.suffix.lower() in IMAGE_SUFFIXES:
        photos = photos_in(path) if path.is_dir() else [path]
        for index, photo in enumerate(photos):
            yield Still(photo.name, read_image(photo, as_sensor=True), index / len(photos))
        return
    capture, stated = _open_video(path, as_sensor=True)
    count = min(stated or MAX_VIDEO_FRAMES, MAX_VIDEO_FRAMES)
    stride = math.ceil(count / MAX_PHOTOS) if stated else round(DEFAULT_FPS / 2)
    with closing(_decode(capture, path, stride)) as images:
        for index, image in zip(range(0, MAX_VIDEO_FRAMES, stride), images, strict=False):
            yield Still(f"frame {index}", image, index / count)


def of_one_size(stills: Iterable[Still]) -> Iterator[Still]:
    first = None
    for still in stills:
        first = first or still
        if still.size != first.size:
            sizes = " but ".join("{} is {}x{}".format(s.name, *s.size) for s in (first, still))
            raise InputError(
                f"The pictures have mixed resolutions: {sizes}. "
                "Use one camera at one resolution, and do not crop."
            )
        yield still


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


def read_image(path: Path, as_sensor: bool = False) -> Image:
    """Upright by its EXIF tag, or with `as_sensor` the same way round however it was held."""
    data = read_bytes(path, "image", MAX_IMAGE_BYTES)
    try:
        # Pillow tells the size without decoding the pixels.
        width, height = PIL.Image.open(io.BytesIO(data)).size
        _check_size(path, width, height)
    except PIL.Image.DecompressionBombError as error:
        raise _too_large(path) from error
    except OSError as error:
        raise _unreadable(path) from error
    # Sensors are wider than tall. Pixels stored otherwise were turned, and the tag undoes that.
    untagged = cv2.IMREAD_IGNORE_ORIENTATION if as_sensor and width >= height else 0
    image = cv2.imdecode(np.frombuffer(data, np.uint8), cv2.IMREAD_COLOR | untagged)
    if image is None:
        raise _unreadable(path)
    return np.asarray(image)


def _open_video(path: Path, as_sensor: bool) -> tuple[cv2.VideoCapture, int | None]:
    """With its count of frames, if it states one."""
    # Absolute, so that FFmpeg never takes the name for a protocol.
    capture = cv2.VideoCapture(str(path.absolute()))
    capture.set(cv2.CAP_PROP_ORIENTATION_AUTO, 0)
    width, height = capture.get(cv2.CAP_PROP_FRAME_WIDTH), capture.get(cv2.CAP_PROP_FRAME_HEIGHT)
    _check_size(path, width, height)
    capture.set(cv2.CAP_PROP_ORIENTATION_AUTO, 0 if as_sensor and width >= height else 1)
    count = int(capture.get(cv2.CAP_PROP_FRAME_COUNT))
    return capture, count if count > 0 else None


def _decode(capture: cv2.VideoCapture, path: Path, stride: int = 1) -> Generator[Image, None, None]:
    try:
        decoded, image = capture.read()
        if not decoded:
            raise _unreadable(path)
        while decoded:
            yield np.asarray(image)
            for _ in range(stride - 1):
                capture.grab()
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
