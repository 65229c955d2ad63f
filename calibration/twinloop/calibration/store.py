"""Saving a calibration: with a picture of its fit, and without losing the one before."""

from io import BytesIO
from itertools import count
from pathlib import Path

import tomli_w
from matplotlib.figure import Figure

from twinloop.core.errors import InputError, TwinloopError
from twinloop.core.files import MAX_TEXT_BYTES, read_bytes, write_atomically
from twinloop.core.schema import Schema

PREVIOUS_FOLDER = "previous-calibrations"


class CalibrationRefused(TwinloopError):
    """The result is not good enough to use. The calibration that was there is untouched."""


def check_destination(path: Path) -> None:
    """Call before measuring, so that a mistyped name does not waste the user's work."""
    if path.suffix.lower() != ".toml" or path.is_dir():
        raise InputError(f"A calibration is a TOML file. Give --out a name like {path.stem}.toml.")


def save_calibration(path: Path, calibration: Schema, picture: Figure) -> Path | None:
    """Writes `path`, and the picture beside it. Returns where an earlier file was kept."""
    kept = _keep_previous(path) if path.exists() else None
    save_picture(path.with_suffix(".png"), picture)
    table = calibration.model_dump(mode="json", exclude_none=True)
    write_atomically(path, tomli_w.dumps(table).encode())
    return kept


def save_picture(path: Path, picture: Figure) -> None:
    image = BytesIO()
    picture.savefig(image, format="png")
    write_atomically(path, image.getvalue())


def _keep_previous(path: Path) -> Path:
    names = (path.parent / PREVIOUS_FOLDER / f"{path.stem}-{n}{path.suffix}" for n in count(1))
    kept = next(name for name in names if not name.exists())
    write_atomically(kept, read_bytes(path, "earlier calibration", MAX_TEXT_BYTES))
    return kept
