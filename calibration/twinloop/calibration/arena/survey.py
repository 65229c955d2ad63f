"""Measures an arena from pictures of it, and judges the result."""

import logging
import math
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from twinloop.calibration.arena.fit import ArenaFit, Known, fit_arena
from twinloop.calibration.arena.sightings import Sightings, sight
from twinloop.calibration.store import CalibrationRefused
from twinloop.core.arrays import Image
from twinloop.core.schema import validate
from twinloop.vision.arena_toml import ArenaFile
from twinloop.vision.camera import CameraModel
from twinloop.vision.floor import ROBOT_ID

MAX_RMS_PX = 0.5  # at 640x480, and in proportion for larger frames
# In shares of the length. Refused beyond the first, and warned of beyond the second.
MAX_SD, GOOD_SD = 0.02, 0.005

log = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False)
class Survey:
    sightings: Sightings
    fit: ArenaFit
    file: ArenaFile

    def warn(self) -> None:
        """Log what could be better in a result that was good enough."""
        if _uncertainty(self.fit) > GOOD_SD:
            log.warning("%s", _uncertain(self.fit))


def survey(camera: CameraModel, images: Iterable[Image], known: Known) -> Survey:
    """Raises CalibrationRefused, with the cause, unless the result can be used."""
    sightings = sight(images)
    if not len(sightings.stops) and known.marker_height is None:
        raise CalibrationRefused(
            f"The robot's marker (id {ROBOT_ID}) is not seen. Stand the robot in the arena, "
            "or give the marker's height with --marker-height."
        )
    height, width = sightings.image.shape[:2]
    fit = fit_arena(camera.for_size(width, height), sightings, known)
    if not fit.rms <= MAX_RMS_PX * max(1, math.hypot(width, height) / 800):
        raise CalibrationRefused(
            f"The markers do not fit one floor: the error is {fit.rms:.2f} px. The corner "
            "markers must be flat squares of one size, and the camera's calibration its own."
        )
    if not _uncertainty(fit) <= MAX_SD:
        raise CalibrationRefused(_uncertain(fit))
    if not -3 * fit.marker_height_sd <= fit.marker_height < fit.camera_position[2] / 2:
        raise CalibrationRefused(
            f"The robot's marker would be {fit.marker_height:.3f} m above the floor, under a "
            f"camera {fit.camera_position[2]:.2f} m up. Check the length ({known.length:g} m) "
            f"and the side of the marker's black square (--marker-size {known.marker_size:g})."
        )
    return Survey(sightings, fit, _as_file(fit))


def _uncertainty(fit: ArenaFit) -> float:
    return max(fit.layout_sd, fit.marker_height_sd) / fit.layout[1, 0]


def _uncertain(fit: ArenaFit) -> str:
    return (
        f"The layout is uncertain by {1000 * fit.layout_sd:.1f} mm, and the marker's height by "
        f"{1000 * fit.marker_height_sd:.1f} mm. Show the robot standing in more places, "
        "or use larger corner markers."
    )


def _as_file(fit: ArenaFit) -> ArenaFile:
    _, second, fifth, fourth = np.round(fit.layout, 5).tolist()
    table = {
        "marker_height": max(0.0, round(fit.marker_height, 5)),
        "markers": {"marker_2": second, "marker_5": fifth, "marker_4": fourth},
        "camera": {"position": fit.camera_position, "rotation": fit.camera_rotation},
        "quality": {
            "stops": len(fit.stops),
            "rms": fit.rms,
            "layout_sd": fit.layout_sd,
            "marker_height_sd": fit.marker_height_sd,
        },
    }
    return validate(ArenaFile, table, "The measured arena")
