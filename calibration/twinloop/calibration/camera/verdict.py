"""Whether a lens may be trusted. A low reprojection error alone does not say."""

import logging
import math

import numpy as np

from twinloop.calibration.camera.coverage import reached_cells
from twinloop.calibration.camera.fit import LensFit
from twinloop.calibration.store import CalibrationRefused
from twinloop.core.arrays import Floats
from twinloop.vision.camera import CameraModel
from twinloop.vision.camera_toml import CameraQuality

MAX_RMS_PX = 1.0  # at 640x480, and in proportion for larger frames
MAX_DROPPED = 1 / 3
# Refused beyond the first of each pair, and warned of beyond the second.
MAX_FOCAL_SD, GOOD_FOCAL_SD = 0.05, 0.005
MIN_LEAN_SPREAD, GOOD_LEAN_SPREAD = math.radians(3), math.radians(20)
MIN_COVERAGE, GOOD_COVERAGE = 0.25, 0.7
MIN_INVERTIBLE, GOOD_INVERTIBLE = 0.6, 0.95

log = logging.getLogger(__name__)


def judge_fit(fit: LensFit) -> CameraQuality:
    """Raises CalibrationRefused with the cause, or logs what could be better."""
    size = frame_size(fit.camera)
    coverage = float(reached_cells(fit.views, size).mean())
    focal_sd = float((fit.deviations[:2] / fit.camera.matrix.diagonal()[:2]).max())
    max_rms, total = MAX_RMS_PX * max(1, math.hypot(*size) / 800), len(fit.views) + len(fit.dropped)
    if not fit.rms <= max_rms or len(fit.dropped) > MAX_DROPPED * total:
        raise CalibrationRefused(
            f"The views do not agree on one lens: the error is {fit.rms:.2f} px (limit "
            f"{max_rms:.1f}) after dropping {len(fit.dropped)} of {total}. Check the board's "
            "size, keep it flat and still, and turn autofocus off."
        )
    spread = math.acos(min(1, np.abs(fit.normals @ fit.normals.T).min()))
    # Whether each is usable, whether it is good, and what to say if not.
    checks = [
        (
            spread >= MIN_LEAN_SPREAD,
            spread >= GOOD_LEAN_SPREAD,
            f"The board faces the same way in every view, to within {math.degrees(spread):.0f} "
            "degrees. Tip it by about 30 to each side.",
        ),
        (
            focal_sd <= MAX_FOCAL_SD,
            focal_sd <= GOOD_FOCAL_SD,
            f"The focal length is uncertain by {focal_sd:.1%}. "
            "Take more views, nearer the camera and tipped by about 30 degrees.",
        ),
        (
            coverage >= MIN_COVERAGE,
            coverage >= GOOD_COVERAGE,
            f"The board covered {coverage:.0%} of the picture. Show it at the edges and corners.",
        ),
    ]
    if causes := [words for usable, _, words in checks if not usable]:
        raise CalibrationRefused(" ".join(causes))
    judge_lens(fit.camera)
    for words in (words for _, good, words in checks if not good):
        log.warning("%s", words)
    deviations = dict(zip(("fx_sd", "fy_sd", "cx_sd", "cy_sd"), fit.deviations, strict=True))
    return CameraQuality(views=len(fit.views), rms=fit.rms, coverage=coverage, **deviations)


def judge_lens(camera: CameraModel) -> None:
    """What can be told without views, as for a file from another tool."""
    size, centre = frame_size(camera), camera.matrix[:2, 2]
    if (centre <= 0).any() or (centre >= size).any():
        raise CalibrationRefused(
            f"The principal point, ({centre[0]:.0f}, {centre[1]:.0f}), is outside the picture. "
            "Calibrate again."
        )
    pixels = _pixel_grid(size)
    back = camera.project(np.column_stack([camera.rays(pixels), np.ones(len(pixels))]))
    invertible = (np.linalg.norm(back - pixels, axis=1) < 0.5).mean()
    folded = (
        f"The lens model holds in only {invertible:.0%} of the picture. Keep the arena away "
        "from the edges, or calibrate again with the board in the corners."
    )
    if invertible < MIN_INVERTIBLE:
        raise CalibrationRefused(folded)
    if invertible < GOOD_INVERTIBLE:
        log.warning("%s", folded)


def frame_size(camera: CameraModel) -> tuple[int, int]:
    """As stored, or else as the principal point suggests."""
    return camera.size or (round(2 * camera.matrix[0, 2]), round(2 * camera.matrix[1, 2]))


def _pixel_grid(size: tuple[int, int]) -> Floats:
    shares = (np.indices((16, 12)).reshape(2, -1).T + 0.5) / (16, 12)
    return shares * size
