"""Fits a known marker to the image, to a small fraction of a pixel.

Every pixel of the marker takes part (inverse compositional Lucas-Kanade), so the fit holds
through blur that rounds its corners and smears its bits.
"""

import math
from functools import cache
from typing import NamedTuple

import cv2
import numpy as np

from twinloop.core.arrays import Floats, Image
from twinloop.vision.patterns import (
    BLURS,
    PATCH_GRID,
    PATCH_SIDE,
    SQUARE,
    Pattern,
    drawn,
    patterns,
    rough_pattern,
    sampling_grid,
)

MIN_CONTRAST = 4.0  # grey levels from black to white
MIN_QUALITY = 0.88
MAX_STEPS = 10
ROUGHLY_ALIGNED, ALIGNED = 0.35, 0.04  # the last step's length at the marker's edge, in cells

# Four cells is half a marker: over 1 m/s for the robot's 70 mm at 30 frames a second.
REACH_CELLS = 4
WINDOW_SAMPLES_PER_CELL = 1.5
_TEMPLATE_SIDE = 13
_REACH = round(REACH_CELLS * WINDOW_SAMPLES_PER_CELL)
_WINDOW_SIDE = _TEMPLATE_SIDE + 2 * _REACH
_WINDOW_GRID = sampling_grid(_WINDOW_SIDE, WINDOW_SAMPLES_PER_CELL)


class Sighting(NamedTuple):
    warp: Floats  # the homography from marker coordinates to pixels
    quality: float  # the share of the patch's variance that the marker explains
    level: int  # which of BLURS fits best

    @property
    def centre(self) -> Floats:
        return self.warp[:2, 2] / self.warp[2, 2]

    @property
    def corners(self) -> Floats:
        return np.asarray(cv2.perspectiveTransform(SQUARE[None], self.warp))[0]


def sample(grey: Image, warp: Floats) -> Floats:
    """The patch under `warp`."""
    return _resample(grey, warp.dot(PATCH_GRID), PATCH_SIDE).astype(float)


def align(grey: Image, marker_id: int, warp: Floats) -> Sighting | None:
    """The marker, from a guess that is right to about a cell; None if it is not there."""
    models = patterns(marker_id)
    level, rough = 0, True
    for _ in range(MAX_STEPS):
        patch = sample(grey, warp)
        if not rough:
            level = int(_templates(marker_id).dot(models[0].smoothed(patch)).argmax())
        stepped = step(patch, rough_pattern(marker_id) if rough else models[level], warp)
        if stepped is None:
            return None
        warp, length, quality = stepped
        if not rough and length < ALIGNED:
            break
        rough = rough and length > ROUGHLY_ALIGNED
    if rough or length > ROUGHLY_ALIGNED or quality < MIN_QUALITY:
        return None
    return Sighting(warp / warp[2, 2], quality, level)


def follow(grey: Image, marker_id: int, warp: Floats) -> Sighting | None:
    """The marker, if it is within REACH_CELLS and about 20 degrees of `warp`."""
    window = _resample(grey, warp.dot(_WINDOW_GRID), _WINDOW_SIDE)
    scores = cv2.matchTemplate(window.astype(np.float32), _small_template(marker_id), cv2.TM_CCORR)
    column, row = cv2.minMaxLoc(scores)[3]
    x, y = (column - _REACH) / WINDOW_SAMPLES_PER_CELL, (row - _REACH) / WINDOW_SAMPLES_PER_CELL
    return align(grey, marker_id, warp.dot(np.array([[1, 0, x], [0, 1, y], [0, 0, 1]])))


def step(patch: Floats, pattern: Pattern, warp: Floats) -> tuple[Floats, float, float] | None:
    """One Gauss-Newton step: the better warp, the step's length in cells, and the quality."""
    patch = pattern.smoothed(patch)
    contrast, *solution = pattern.solver.dot(patch).tolist()
    if contrast < MIN_CONTRAST:
        return None
    a, b, x, c, d, y, p, q = (value / contrast for value in solution[:8])
    length = math.hypot(x, y, 3 * math.hypot(a, b, c, d), 12 * math.hypot(p, q))
    if length > REACH_CELLS:
        return None
    constant, *explained = solution[8:]
    quality = math.hypot(*explained) ** 2 / (float(patch.dot(patch)) - constant**2)
    # The inverse to first order, which has the same fixed point as the exact one.
    undo = np.array([[1 - a, -b, -x], [-c, 1 - d, -y], [-p, -q, 1]])
    return warp.dot(undo), length, quality


def _resample(grey: Image, patch_to_pixels: Floats, side: int) -> Image:
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    return np.asarray(
        cv2.warpPerspective(grey, patch_to_pixels, (side, side), None, flags, cv2.BORDER_REPLICATE)
    )


@cache
def _templates(marker_id: int) -> Floats:
    return np.array([pattern.template for pattern in patterns(marker_id)])


@cache
def _small_template(marker_id: int) -> Floats:
    look = drawn(marker_id, BLURS[1], _TEMPLATE_SIDE, WINDOW_SAMPLES_PER_CELL)
    return (look - look.mean()).astype(np.float32)
