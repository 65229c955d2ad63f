"""Finds given markers anywhere in a frame.

OpenCV's detector reads each bit alone, and gives up once blur is as wide as a cell. Here dark
squares are compared with whole blurred markers, which still works then.
"""

from collections.abc import Collection, Iterator

import cv2
import numpy as np

from twinloop.core.arrays import Floats, Image
from twinloop.vision.alignment import Sighting, align, as_grey, sample
from twinloop.vision.patterns import SQUARE, codebook

MIN_SIDE_PX = 11
MIN_LIKENESS = 0.25  # below it, a square is not worth aligning
GUESSES_PER_SQUARE = 2
# Neighbourhood as a share of the frame's short side, and darkness as a share of its contrast.
# Later passes run only for markers that are still missing.
THRESHOLDS = ((0.025, 0.12), (0.08, 0.3))
# For small, faint markers. These pick up so much noise that they take five times as long.
FAINT_THRESHOLDS = ((0.04, 0.12), (0.025, 0.04))
# For markers seen at a slant, whose border is thinner than the blur: its gaps are bridged.
THIN_THRESHOLDS = ((0.015, 0.12), (0.025, 0.12))

_QUARTER_TURNS = [
    np.linalg.matrix_power(np.array([[0.0, 1, 0], [-1, 0, 0], [0, 0, 1]]), k) for k in range(4)
]


def search(
    image: Image, marker_ids: Collection[int], faint: bool = False, scale: int | None = None
) -> dict[int, Sighting]:
    """Those of `marker_ids` that are in view. For a crop, `scale` is the frame's short side."""
    found: dict[int, Sighting] = {}
    grey = as_grey(image)
    smooth = np.asarray(cv2.GaussianBlur(grey, (3, 3), 0), np.uint8)
    contrast = float(grey[::8, ::8].std())
    passes = [(each, False) for each in THRESHOLDS + (FAINT_THRESHOLDS if faint else ())]
    passes += [(each, True) for each in THIN_THRESHOLDS if faint]
    for (neighbourhood, darkness), bridged in passes:
        block = max(3, round(neighbourhood * (scale or min(grey.shape))) | 1)
        for warp in _dark_squares(smooth, block, max(1.0, darkness * contrast), bridged):
            found |= _identify(grey, warp, [i for i in marker_ids if i not in found])
            if len(found) == len(marker_ids):
                return found
    return found


def _dark_squares(grey: Image, block: int, darkness: float, bridged: bool) -> Iterator[Floats]:
    """A rough warp for each dark outline with four sides."""
    dark = cv2.adaptiveThreshold(
        grey, 255, cv2.ADAPTIVE_THRESH_MEAN_C, cv2.THRESH_BINARY_INV, block, darkness
    )
    if bridged:
        dark = cv2.morphologyEx(dark, cv2.MORPH_CLOSE, np.ones((3, 3), np.uint8))
    for outline in cv2.findContours(dark, cv2.RETR_LIST, cv2.CHAIN_APPROX_NONE)[0]:
        # Outer outlines have negative area; the others are holes.
        if len(outline) < 3 * MIN_SIDE_PX or cv2.contourArea(outline, True) > 0:
            continue
        hull = cv2.convexHull(outline)
        area, perimeter = cv2.contourArea(hull), cv2.arcLength(hull, True)
        if area < max(MIN_SIDE_PX**2, perimeter**2 / 22) or len(outline) > 3 * perimeter:
            continue
        quad = cv2.approxPolyDP(hull, 0.06 * perimeter, True).reshape(-1, 2).astype(np.float32)
        if len(quad) != 4:
            quad = np.asarray(cv2.boxPoints(cv2.minAreaRect(hull)), np.float32)
        # Blur rounds the corners off, but leaves the area and the centre.
        quad = (quad - quad.mean(axis=0)) * np.sqrt(area / max(1.0, cv2.contourArea(quad)))
        moments = cv2.moments(hull)
        warp = np.eye(3)
        warp[:2, :2] = quad.T @ SQUARE / 64
        warp[:2, 2] = moments["m10"] / area, moments["m01"] / area
        yield warp


def _identify(grey: Image, warp: Floats, marker_ids: list[int]) -> dict[int, Sighting]:
    rows = [4 * marker_id + turns for marker_id in marker_ids for turns in range(4)]
    patch = sample(grey, warp).ravel()
    likeness = codebook(1)[rows] @ patch / (np.linalg.norm(patch - patch.mean()) + 1e-9)
    for best in np.argsort(-likeness)[:GUESSES_PER_SQUARE]:
        if likeness[best] < MIN_LIKENESS:
            break
        marker_id, turns = divmod(rows[best], 4)
        seen = align(grey, marker_id, warp @ _QUARTER_TURNS[turns])
        if seen is not None and _best_in_dictionary(grey, seen) == 4 * marker_id:
            return {marker_id: seen}
    return {}


def _best_in_dictionary(grey: Image, seen: Sighting) -> int:
    patch = sample(grey, seen.warp).ravel().astype(np.float32)
    return int((codebook(seen.level) @ patch).argmax())
