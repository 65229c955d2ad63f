"""Reads camera calibrations: our own TOML, npz, OpenCV YAML and XML, and ROS YAML."""

import io
import re
import zipfile
import zlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import numpy as np
import yaml

from twinloop.core.arrays import Floats
from twinloop.core.errors import InputError
from twinloop.core.files import read_bytes, read_text, read_toml
from twinloop.vision.camera import CameraModel
from twinloop.vision.camera_toml import CameraFile

KIND = "camera file"
MAX_NPZ_BYTES = 16 << 20
MAX_ENTRY_BYTES = 4096
# OpenCV can save every corner of every view, which comes to about 65,000 numbers in 1 MiB.
MAX_YAML_VALUES, MAX_YAML_DEPTH = 100_000, 32

# Compared in lower case and without underscores, because every tutorial spells them anew.
MATRIX_KEYS = ("cameramatrix", "mtx", "k")
DISTORTION_KEYS = ("distortioncoefficients", "distcoeffs", "distcoeff", "dist", "d")
SIZE_KEYS = ("imagewidth", "imageheight", "imagesize", "cameraresolution")
LENS_KEYS = ("distortionmodel", "fisheyemodel")
ORDINARY_MODELS, FISHEYE_MODELS = ("plumb_bob", "rational_polynomial"), ("equidistant", "fisheye")
STEREO_KEYS = ({"m1", "m2"}, {"k1", "k2", "d1", "d2"}, {"cameramatrix1", "cameramatrix2"})


def read_camera(path: Path, fisheye: bool = False) -> CameraModel:
    """The one camera in a file. Raises InputError, with the reason, for anything else.

    `fisheye` is for the files of other tools, which often do not say which lens they describe.
    """
    if path.suffix.lower() == ".toml":
        return read_toml(path, KIND, CameraFile).camera()
    readers = {".npz": _npz_entries, ".xml": _xml_entries}
    entries = readers.get(path.suffix.lower(), _yaml_entries)(path)
    try:
        return _camera({_plain(key): value for key, value in entries.items()}, fisheye)
    except InputError as error:
        raise InputError(f"The {KIND} {path} cannot be used. {error}") from error


def _plain(key: str) -> str:
    return key.lower().replace("_", "")


def _npz_entries(path: Path) -> Mapping[str, Any]:
    data = read_bytes(path, KIND, MAX_NPZ_BYTES)
    entries: dict[str, Any] = {}
    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            for member in archive.namelist():
                key = member.removesuffix(".npy")
                entries[key] = None
                # The rest, such as poses for each view, may be large or pickled.
                if _plain(key) in MATRIX_KEYS + DISTORTION_KEYS + SIZE_KEYS + LENS_KEYS:
                    with archive.open(member) as file:
                        head = io.BytesIO(file.read(MAX_ENTRY_BYTES))
                    entries[key] = np.load(head, allow_pickle=False).ravel().tolist()
    except (zipfile.BadZipFile, zlib.error, ValueError, EOFError, MemoryError, RuntimeError) as e:
        raise InputError(
            f"The {KIND} {path} is damaged, or is not an npz of plain numbers (pickled objects "
            "are never loaded). Save it again with numpy.savez(file, mtx=..., dist=...)."
        ) from e
    return entries


def _xml_entries(path: Path) -> Mapping[str, Any]:
    try:
        root = ElementTree.fromstring(read_text(path, KIND))
    except ElementTree.ParseError as error:
        raise InputError(f"The {KIND} {path} is not valid XML: {error}.") from error
    return {node.tag: (node.findtext("data") or node.text or "").split() for node in root}


def _yaml_entries(path: Path) -> Mapping[str, Any]:
    # OpenCV's "%YAML:1.0" is not YAML. BaseLoader ignores its tags and builds only strings.
    text = re.sub(r"(?m)^%YAML[: ][0-9.]+", "", read_text(path, KIND))
    try:
        _check_yaml_size(text, path)
        document = yaml.load(text, yaml.CBaseLoader)
    except (yaml.YAMLError, RecursionError) as error:
        mark = getattr(error, "problem_mark", None)
        where = f" at line {mark.line + 1}" if mark else ""
        raise InputError(
            f"The {KIND} {path} is not valid YAML{where}. "
            "Give an .npz, an OpenCV .yml or .xml, or a ROS .yaml calibration."
        ) from error
    return document if isinstance(document, dict) else {}


def _check_yaml_size(text: str, path: Path) -> None:
    """Before any of it is built, which is slow, and recurses in C without a limit."""
    depth = 0
    for count, event in enumerate(yaml.parse(text, yaml.CBaseLoader)):
        depth += isinstance(event, yaml.CollectionStartEvent)
        depth -= isinstance(event, yaml.CollectionEndEvent)
        if count > MAX_YAML_VALUES or depth > MAX_YAML_DEPTH:
            raise InputError(
                f"The {KIND} {path} is over the limit of {MAX_YAML_VALUES:,} values or "
                f"{MAX_YAML_DEPTH} levels. Keep only the matrix, the distortion and the image size."
            )


def _camera(entries: Mapping[str, Any], fisheye: bool) -> CameraModel:
    if any(keys <= entries.keys() for keys in STEREO_KEYS):
        raise InputError(
            "It holds two cameras, a stereo pair. Keep the one that watches the arena, "
            "as camera_matrix and distortion_coefficients."
        )
    matrix = _numbers(entries, MATRIX_KEYS, "camera matrix")
    if matrix is None:
        raise InputError(
            "It holds no camera calibration: there is no camera_matrix or mtx in it. "
            "Give the file that the calibration wrote."
        )
    distortion = _numbers(entries, DISTORTION_KEYS, "distortion coefficients")
    if distortion is None:
        raise InputError(
            "It has no distortion_coefficients or dist. For a perfect lens, give five zeros."
        )
    model = entries.get("distortionmodel") or "plumb_bob"
    if isinstance(model, list):  # as XML and npz give it
        model = model[0]
    if model not in ORDINARY_MODELS + FISHEYE_MODELS:
        raise InputError(
            "Its lens model is unknown. Calibrate with OpenCV's ordinary or fisheye model, "
            "which ROS calls plumb_bob, rational_polynomial or equidistant."
        )
    fisheye |= model in FISHEYE_MODELS or entries.get("fisheyemodel") in ("1", ["1"], [1])
    if matrix.size != 9:
        raise InputError(f"The camera matrix must have 9 values, not {matrix.size}.")
    return CameraModel(matrix.reshape(3, 3), distortion, _size(entries), fisheye)


def _size(entries: Mapping[str, Any]) -> tuple[int, int] | None:
    parts = [_numbers(entries, (key,), "image size") for key in SIZE_KEYS]
    size = [float(number) for part in parts if part is not None for number in part]
    if not size:
        return None
    if len(size) < 2 or not (size[0].is_integer() and size[1].is_integer()):
        raise InputError("The image size needs a width and a height, in whole pixels.")
    return int(size[0]), int(size[1])


def _numbers(entries: Mapping[str, Any], keys: tuple[str, ...], what: str) -> Floats | None:
    """The first of `keys` present, flattened from a number, a list, rows or a matrix's table."""
    value = next((entries[key] for key in keys if key in entries), None)
    if value is None:
        return None
    if isinstance(value, dict):
        value = value.get("data")
    # Cut short, so that YAML aliases cannot multiply a small file into a huge matrix.
    rows: list[Any] = value[:100] if isinstance(value, list) else [value]
    cells = [cell for row in rows for cell in (row[:100] if isinstance(row, list) else [row])]
    try:
        return np.array([float(cell) for cell in cells])
    except (TypeError, ValueError) as error:
        raise InputError(f"The {what} must be plain numbers, such as 631.5.") from error
