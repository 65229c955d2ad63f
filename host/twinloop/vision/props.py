"""The cube and the bin on an arm's table, frame by frame, in the frame of the arm's base."""

import math
from collections.abc import Collection

import numpy as np

from twinloop.core.arrays import Floats, Image
from twinloop.robots.arm.table import BIN_CENTRE
from twinloop.vision.alignment import Sighting, follow
from twinloop.vision.camera import CameraModel
from twinloop.vision.floor import Floor, Pose
from twinloop.vision.floor_watch import FloorWatch
from twinloop.vision.patterns import SQUARE, prepare
from twinloop.vision.search import search

# One on each face, any way round.
CUBE_IDS = (10, 11, 12, 13, 14, 15)
BIN_ID = 20
# A face's black square over its side, which leaves a white margin of one cell.
FACE_SHARE = 0.8
BIN_MARKER = 0.06
# The bin's marker is on a flag, level with the rim. Its centre is this far out from the wall.
FLAG_REACH = 0.04

MAX_TABLE_MISFIT = 0.01
# Of a face's corners from those of a cube that lies flat, as a share of its side.
MAX_FACE_MISFIT = 0.05
# The same for the sides of a flag, which may droop.
MAX_FLAG_MISFIT = 0.2
# A search of the whole frame costs as much as ten near a known place.
FRAMES_BETWEEN_SEARCHES = 8
NEARBY = 0.07  # metres


class PropTracker(FloorWatch):
    """Call `watch` with each frame, and if that has no objection, `cube` and `bin` at will."""

    def __init__(
        self, camera: CameraModel, corners: Floats, cube_size: float, bin_size: tuple[float, float]
    ) -> None:
        """`bin_size` is its outer width and its height."""
        super().__init__(camera, corners, _moved_markers)
        self._cube_size, self._bin_size = cube_size, bin_size
        self._cube, self._bin = _Follower(CUBE_IDS), _Follower([BIN_ID], faint=True)
        self._faces, self._face_heights = _face_corners(cube_size)

    def cube(self, image: Image, expected: Floats | None) -> Pose | None:
        """The cube, if it is seen lying on the table. Its yaw is within an eighth of a turn."""
        assert self.floor is not None
        seen = self._cube.find(image, self.floor, expected)
        fits = [fit for each in seen if (fit := self._fit_face(self.floor, each.corners))]
        if not fits:
            self._cube.forget()
            return None
        centres, turns, weights = np.array(fits).T
        centre = np.average(centres, weights=weights)
        return Pose(centre.real, centre.imag, float(np.angle((turns**4).dot(weights))) / 4)

    def bin(self, image: Image) -> Pose | None:
        """The bin's centre, which is to the left of the print. Its yaw is as the cube's."""
        assert self.floor is not None
        width, height = self._bin_size
        reach = width / 2 + FLAG_REACH
        on_left_rim = np.array([BIN_CENTRE[0], BIN_CENTRE[1] + reach, height])
        for seen in self._bin.find(image, self.floor, on_left_rim):
            corners = self.floor.at_height(seen.corners, height)
            sides = np.linalg.norm(corners - np.roll(corners, 1, axis=0), axis=1)
            # Now and then, a blur in the background passes for a marker.
            if np.abs(sides / BIN_MARKER - 1).max() > MAX_FLAG_MISFIT:
                self._bin.forget()
                return None
            x, y, yaw = self.floor.pose(seen.corners, height)
            x, y = x + reach * math.cos(yaw), y + reach * math.sin(yaw)
            return Pose(x, y, math.remainder(yaw, math.pi / 2))
        return None

    def _fit_face(self, floor: Floor, pixels: Floats) -> tuple[complex, complex, float] | None:
        """The cube's centre and turn in the complex plane, and how far to trust them.

        The face is the top, or a side with any of its edges up. Each guess gives its corners
        known heights, so nothing can flip as a free pose does.
        """
        seen = floor.at_height(pixels, self._face_heights) @ np.array([1, 1j])
        middle, model_middle = seen.mean(axis=1), self._faces.mean(axis=1)
        seen, model = seen - middle[:, None], self._faces - model_middle[:, None]
        turns = np.exp(1j * np.angle((seen * model.conj()).sum(axis=1)))
        misfits = np.abs(seen - turns[:, None] * model).mean(axis=1)
        best = int(misfits.argmin())
        if misfits[best] > MAX_FACE_MISFIT * self._cube_size:
            return None
        centre = middle[best] - turns[best] * model_middle[best]
        return centre, turns[best], 1.0 if best == 0 else 0.25


class _Follower:
    """Looks for markers where they were, then where they should be, and seldom everywhere."""

    def __init__(self, marker_ids: Collection[int], faint: bool = False) -> None:
        """`faint` looks harder where they should be, for markers that are far and at a slant."""
        self._ids, self._faint = marker_ids, faint
        self._seen: dict[int, Sighting] = {}
        self._misses = 0
        prepare(marker_ids)

    def find(self, image: Image, floor: Floor, expected: Floats | None) -> list[Sighting]:
        followed = {key: follow(image, key, seen.warp) for key, seen in self._seen.items()}
        self._seen = {key: seen for key, seen in followed.items() if seen is not None}
        if not self._seen and expected is not None:
            self._seen = self._search_near(image, floor, expected)
        if not self._seen and self._misses % FRAMES_BETWEEN_SEARCHES == 0:
            self._seen = search(image, self._ids)
        self._misses = 0 if self._seen else self._misses + 1
        return list(self._seen.values())

    def forget(self) -> None:
        """What was found is of no use, and following it would keep the real one from being seen."""
        self._misses += bool(self._seen)
        self._seen = {}

    def _search_near(self, image: Image, floor: Floor, point: Floats) -> dict[int, Sighting]:
        reach = NEARBY * floor.camera.matrix[0, 0] / math.dist(point, floor.camera_position)
        bounds = floor.pixel_of(point) + np.array([[-reach], [reach]])
        (left, top), (right, bottom) = bounds.clip(0, image.shape[1::-1]).astype(int).tolist()
        if min(right - left, bottom - top) < reach / 2:
            return {}
        to_frame = np.array([[1.0, 0, left], [0, 1, top], [0, 0, 1]])
        found = search(image[top:bottom, left:right], self._ids, self._faint, min(image.shape[:2]))
        return {key: seen._replace(warp=to_frame @ seen.warp) for key, seen in found.items()}


def _face_corners(size: float) -> tuple[Floats, Floats]:
    """For the top, and for a side each way up: (5, 4) corners as x + iy, and their heights."""
    right, up = (SQUARE * (1, -1) * FACE_SHARE * size / 8).T
    sides = [np.roll(np.arange(4), turns) for turns in range(4)]
    places = [right + 1j * up, *(size / 2 + 1j * right[order] for order in sides)]
    heights = [np.full(4, size), *(size / 2 + up[order] for order in sides)]
    return np.array(places), np.array(heights)


def _moved_markers(floor: Floor) -> str:
    if floor.misfit <= MAX_TABLE_MISFIT:
        return ""
    return (
        "The corner markers are not where the table's calibration has them. "
        "Run 'twinloop calibrate table' again."
    )
