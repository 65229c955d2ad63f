"""Saving a calibration: with a picture of its fit, and without losing the one before."""

import os
from contextlib import suppress
from io import BytesIO
from itertools import count
from pathlib import Path

import PIL.Image
import tomli_w
from matplotlib.figure import Figure

from twinloop.core.errors import InputError, TwinloopError
from twinloop.core.files import MAX_TEXT_BYTES, read_bytes, write_atomically
from twinloop.core.schema import Schema

PREVIOUS_FOLDER = "previous-calibrations"
# In the metadata of our pictures, which tells them from a user's photos.
SOFTWARE = "twinloop"


class CalibrationRefused(TwinloopError):
    """The result is not good enough to use. The calibration that was there is untouched."""


def check_destination(path: Path) -> None:
    """Call before measuring, so that a mistyped name does not waste the user's work."""
    if path.suffix.lower() != ".toml" or path.is_dir():
        raise InputError(f"A calibration is a TOML file. Give --out a name like {path.stem}.toml.")
    folder = next(each for each in path.absolute().parents if os.path.lexists(each))
    if not (folder.is_dir() and os.access(folder, os.W_OK)):
        raise InputError(f"Cannot write {path}: {folder} is not a folder that you may write to.")
    if (picture := path.with_suffix(".png")).exists() and not _is_ours(picture):
        raise InputError(
            f"The picture of the fit would replace {picture}, which twinloop did not draw. "
            "Rename that, or choose another --out."
        )


def save_calibration(path: Path, calibration: Schema, picture: Figure) -> Path | None:
    """Writes `path`, and the picture beside it. Returns where an earlier file was kept."""
    kept = _keep_previous(path) if path.exists() else None
    save_picture(path.with_suffix(".png"), picture)
    table = calibration.model_dump(mode="json", exclude_none=True)
    write_atomically(path, tomli_w.dumps(table).encode())
    return kept


def save_picture(path: Path, picture: Figure) -> None:
    image = BytesIO()
    picture.savefig(image, format="png", metadata={"Software": SOFTWARE})
    write_atomically(path, image.getvalue())


def _is_ours(picture: Path) -> bool:
    with suppress(OSError, PIL.Image.DecompressionBombError), PIL.Image.open(picture) as image:
        return image.info.get("Software") == SOFTWARE
    return False


def _keep_previous(path: Path) -> Path:
    names = (path.parent / PREVIOUS_FOLDER / f"{path.stem}-{n}{path.suffix}" for n in count(1))
    kept = next(name for name in names if not name.exists())
    write_atomically(kept, read_bytes(path, "earlier calibration", MAX_TEXT_BYTES))
    return kept
