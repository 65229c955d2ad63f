"""Remembers where the corner markers are in the image, and checks that they stay there."""

import math

import cv2
import numpy as np

from twinloop.core.arrays import Floats, Image
from twinloop.vision.alignment import Sighting, align, drift
from twinloop.vision.floor import CORNER_IDS
from twinloop.vision.search import search

AVERAGED_FRAMES = 15
MAX_SHIFT_PX = 0.8  # about a millimetre on the floor, and several times the noise
# One corner can stay put while the camera turns about it, and one can be nudged by a foot.
WITNESSES = 2
UNCHANGED_PX = 0.4


class Snapshot:
    """A corner's pixels when it was last seen in place. Comparing is far cheaper than fitting."""

    def __init__(self, image: Image, corner: Sighting) -> None:
        left, top, width, height = cv2.boundingRect(corner.corners.astype(np.float32))
        self._area = np.s_[max(0, top) : top + height, max(0, left) : left + width]
        self._pixels = pixels = image[self._area].copy()
        one_pixel_shifts = (pixels[1:], pixels[:-1]), (pixels[:, 1:], pixels[:, :-1])
        self._tolerance = UNCHANGED_PX * min(cv2.norm(*pair) for pair in one_pixel_shifts)

    def matches(self, image: Image) -> bool:
        return cv2.norm(image[self._area], self._pixels) < self._tolerance


class Latch:
    def __init__(self, corners: dict[int, Sighting]) -> None:
        self.frames = 1
        self._history = {marker_id: [corners[marker_id]] for marker_id in CORNER_IDS}
        self._corners = dict(corners)
        self._check_order = list(CORNER_IDS)
        self._snapshots: dict[int, Snapshot] = {}

    @property
    def centres(self) -> Floats:
        """(4, 2) pixels, in the order of CORNER_IDS."""
        return np.array([self._corners[marker_id].centre for marker_id in CORNER_IDS])

    def refine(self, image: Image) -> None:
        """Average this frame in."""
        self.frames += 1
        for marker_id, history in self._history.items():
            seen = align(image, marker_id, self._corners[marker_id].warp)
            if seen is None:
                continue
            history.append(seen)
            # A leg over part of a marker shifts its fit, and lowers its quality.
            good_enough = max(sighting.quality for sighting in history) - 0.015
            warps = [sighting.warp for sighting in history if sighting.quality >= good_enough]
            self._corners[marker_id] = seen._replace(warp=np.mean(warps, axis=0))

    def camera_moved(self, image: Image) -> bool:
        """Whether the corners are somewhere else now. Being hidden does not count."""
        in_place = 0
        for marker_id in tuple(self._check_order):
            if self._in_place(image, marker_id):
                in_place += 1
                if in_place == WITNESSES:
                    return False
            else:
                self._check_order.remove(marker_id)
                self._check_order.append(marker_id)
        found = search(image, CORNER_IDS)
        moved = sum(_elsewhere(seen, self._corners[marker_id]) for marker_id, seen in found.items())
        return moved > len(found) - moved

    def _in_place(self, image: Image, marker_id: int) -> bool:
        snapshot, corner = self._snapshots.get(marker_id), self._corners[marker_id]
        if snapshot is not None and snapshot.matches(image):
            return True
        if drift(image, marker_id, corner) > MAX_SHIFT_PX:
            return False
        self._snapshots[marker_id] = Snapshot(image, corner)
        return True


def _elsewhere(seen: Sighting, known: Sighting) -> bool:
    # Losing focus mixes the floor into a small marker, which shifts its fit by a pixel or so.
    allowance = 1 + abs(seen.level - known.level)
    return math.dist(seen.centre, known.centre) > MAX_SHIFT_PX * allowance
