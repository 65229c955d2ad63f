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
MIN_QUALITY, HOPELESS_QUALITY = 0.92, 0.7
MIN_LIKENESS = 0.75  # correlation with the marker alone, with no allowances
MAX_GROWTH = 1.8  # in area, from the guess to the fit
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
    warp: Floats  # the homography from marker coordinates to pixels, with 1 as its last entry
    quality: float  # the share of the patch's variance that the marker explains
    level: int  # which of BLURS fits best

    @property
    def centre(self) -> Floats:
        return self.warp[:2, 2] / self.warp[2, 2]

    @property
    def corners(self) -> Floats:
        return np.asarray(cv2.perspectiveTransform(SQUARE[None], self.warp))[0]


def as_grey(image: Image) -> Image:
    """Applied to windows, because converting a whole frame costs half as much as tracking."""
    return image if image.ndim == 2 else np.asarray(cv2.cvtColor(image, cv2.COLOR_BGR2GRAY))


def sample(grey: Image, warp: Floats) -> Floats:
    """The patch under `warp`."""
    return _resample(grey, warp.dot(PATCH_GRID), PATCH_SIDE).astype(float)


def align(image: Image, marker_id: int, warp: Floats) -> Sighting | None:
    """The marker, from a guess that is right to about a cell; None if it is not there."""
    view = _close_up(image, warp)
    if view is None:
        return None
    grey, warp, to_frame = view
    models = patterns(marker_id)
    level, rough, area = 0, True, cv2.determinant(warp)
    for steps in range(MAX_STEPS):
        model = rough_pattern(marker_id) if rough else models[level]
        patch = model.smoothed(sample(grey, warp))
        if not rough:
            level = int(_templates(marker_id).dot(patch).argmax())
            model = models[level]
        stepped = _step(patch, model, warp)
        if stepped is None:
            return None
        warp, length, quality = stepped
        if steps >= 2 and quality < HOPELESS_QUALITY:
            return None
        if not rough and length < ALIGNED:
            break
        rough = rough and length > ROUGHLY_ALIGNED
    if rough or length > ROUGHLY_ALIGNED or quality < MIN_QUALITY:
        return None
    # Shrunk onto any smooth shading, the model's allowance for light and blur explains it all.
    warp = warp / warp[2, 2]
    likeness = model.template.dot(patch) / math.sqrt(
        patch.dot(patch) - patch.sum() ** 2 / patch.size
    )
    if likeness < MIN_LIKENESS or not 1 / MAX_GROWTH < cv2.determinant(warp) / area < MAX_GROWTH:
        return None
    return Sighting(to_frame.dot(warp), quality, level)


def drift(image: Image, marker_id: int, known: Sighting) -> float:
    """Roughly how many pixels a marker is from where it was; infinite if far or hidden."""
    view = _close_up(image, known.warp)
    if view is None:
        return math.inf
    grey, warp, _ = view
    model = patterns(marker_id)[known.level]
    stepped = _step(model.smoothed(sample(grey, warp)), model, warp)
    if stepped is None or stepped[2] < MIN_QUALITY:
        return math.inf
    x, y, scale = stepped[0][:, 2].tolist()
    return math.hypot(x / scale - warp[0, 2], y / scale - warp[1, 2])


def follow(image: Image, marker_id: int, warp: Floats) -> Sighting | None:
    """The marker, if it is within REACH_CELLS and about 20 degrees of `warp`."""
    window = as_grey(_resample(image, warp.dot(_WINDOW_GRID), _WINDOW_SIDE))
    scores = cv2.matchTemplate(window.astype(np.float32), _small_template(marker_id), cv2.TM_CCORR)
    column, row = cv2.minMaxLoc(scores)[3]
    x, y = (column - _REACH) / WINDOW_SAMPLES_PER_CELL, (row - _REACH) / WINDOW_SAMPLES_PER_CELL
    guess = warp.dot(np.array([[1, 0, x], [0, 1, y], [0, 0, 1]]))
    return align(image, marker_id, guess / guess[2, 2])


def _close_up(image: Image, warp: Floats) -> tuple[Image, Floats, Floats] | None:
    """The marker's surroundings in grey, its warp in them, and their place in the frame.

    They are blurred by a fifth of a cell, or sampling a sharp image would alias.
    """
    (a, b, x), (c, d, y), (p, q, _) = warp.tolist()
    a, b, c, d = a - p * x, b - q * x, c - p * y, d - q * y  # the slopes at the centre
    across, down = 6 * (abs(a) + abs(b)), 6 * (abs(c) + abs(d))
    left, top = max(0, int(x - across)), max(0, int(y - down))
    crop = image[top : max(0, int(y + down)), left : max(0, int(x + across))]
    if not crop.size:
        return None
    box = 2 * int(0.4 * math.sqrt(abs(a * d - b * c))) + 1
    to_crop = np.array([[1.0, 0, -left], [0, 1, -top], [0, 0, 1]])
    to_frame = np.array([[1.0, 0, left], [0, 1, top], [0, 0, 1]])
    return np.asarray(cv2.blur(as_grey(crop), (box, box))), to_crop.dot(warp), to_frame


def _step(patch: Floats, pattern: Pattern, warp: Floats) -> tuple[Floats, float, float] | None:
    """One Gauss-Newton step: the better warp, the step's length in cells, and the quality."""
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


def _resample(image: Image, patch_to_pixels: Floats, side: int) -> Image:
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    return np.asarray(
        cv2.warpPerspective(image, patch_to_pixels, (side, side), None, flags, cv2.BORDER_REPLICATE)
    )


@cache
def _templates(marker_id: int) -> Floats:
    return np.array([pattern.template for pattern in patterns(marker_id)])


@cache
def _small_template(marker_id: int) -> Floats:
    look = drawn(marker_id, BLURS[1], _TEMPLATE_SIDE, WINDOW_SAMPLES_PER_CELL)
    return (look - look.mean()).astype(np.float32)
