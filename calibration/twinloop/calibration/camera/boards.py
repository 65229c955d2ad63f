"""Finds the corners of a chessboard or a ChArUco board. Lengths on a board count squares."""

from dataclasses import dataclass
from typing import NamedTuple

import cv2
import numpy as np

from twinloop.core.arrays import Floats, Image, Indices
from twinloop.vision.alignment import as_grey

SEARCH_SIDE_PX = 1280  # larger photos are searched at this size, and refined at their own
MIN_CORNERS, MIN_MARKERS = 8, 6
# A board's markers must lie this near their places, in squares, and this share of them must.
MARKER_TOLERANCE, MIN_MARKER_SHARE = 0.4, 0.75
# Each holds the smaller dictionaries of its kind. The first is that of our own board.
DICTIONARIES = (
    cv2.aruco.DICT_4X4_250,
    cv2.aruco.DICT_6X6_250,
    cv2.aruco.DICT_5X5_250,
    cv2.aruco.DICT_7X7_250,
)
PRINTED_MARKER_SHARE = 0.7
_UNTIL_STILL = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 40, 0.001)


class View(NamedTuple):
    name: str
    ids: Indices
    points: Floats  # (N, 3) on the board
    pixels: Floats  # (N, 2)

    def only(self, rows: Indices) -> "View":
        return View(self.name, self.ids[rows], self.points[rows], self.pixels[rows])


@dataclass(frozen=True)
class Chessboard:
    """Its size counts inner corners."""

    columns: int
    rows: int

    def __str__(self) -> str:
        return f"chessboard of {self.columns}x{self.rows} inner corners"

    def squares(self) -> tuple[int, int]:
        return self.columns + 1, self.rows + 1

    def image(self, square_px: int) -> Image:
        white = np.indices(self.squares()[::-1]).sum(axis=0) % 2
        return np.kron(white * 255, np.ones((square_px, square_px))).astype(np.uint8)

    def find(self, name: str, image: Image) -> View | None:
        grey = as_grey(image)
        small, scale = _shrunk(grey)
        flags = cv2.CALIB_CB_ADAPTIVE_THRESH | cv2.CALIB_CB_NORMALIZE_IMAGE
        size = self.columns, self.rows
        found, corners = cv2.findChessboardCorners(
            small, size, flags=flags | cv2.CALIB_CB_FAST_CHECK
        )
        if not found:
            return None
        ids = np.arange(self.columns * self.rows)
        return _refined(name, grey, ids, self.columns, (corners + 0.5) * scale - 0.5, reach=0.3)

    def mismatch(self, image: Image) -> str:
        """What the image shows instead of this board, if that can be told."""
        small, _ = _shrunk(as_grey(image))
        size = _chessboard_size(small)
        if size == _size_text(self.columns, self.rows):
            return ""
        if any(len(_markers(small, dictionary)[1]) >= MIN_MARKERS for dictionary in DICTIONARIES):
            return "It is a ChArUco board: give its size in squares, as in --charuco 5x7."
        return (
            size and f"The board size is wrong: it has {size} inner corners. Give --board {size}."
        )


@dataclass
class Charuco:
    """Its size counts squares. The dictionary, marker size and layout are read off the board."""

    columns: int
    rows: int
    dictionary: int | None = None  # kept once it is known

    def __str__(self) -> str:
        return f"ChArUco board of {self.columns}x{self.rows} squares"

    def squares(self) -> tuple[int, int]:
        return self.columns, self.rows

    def image(self, square_px: int) -> Image:
        board = self._board(self.dictionary or DICTIONARIES[0], False, PRINTED_MARKER_SHARE)
        return np.asarray(board.generateImage((self.columns * square_px, self.rows * square_px)))

    def find(self, name: str, image: Image) -> View | None:
        grey = as_grey(image)
        small, scale = _shrunk(grey)
        for dictionary in self._dictionaries():
            outlines, ids = _markers(small, dictionary)
            if (match := self._match(dictionary, outlines, ids)) is None:
                continue
            board, rows = match
            corners, corner_ids, _, _ = cv2.aruco.CharucoDetector(board).detectBoard(
                small, None, None, list(outlines[rows, None]), ids[rows, None].astype(np.int32)
            )
            if corner_ids is None or len(corner_ids) < MIN_CORNERS:
                continue
            self.dictionary = dictionary
            # The window must stop short of the markers.
            reach = (1 - board.getMarkerLength()) / 2
            pixels = (corners + 0.5) * scale - 0.5
            return _refined(name, grey, corner_ids.ravel(), self.columns - 1, pixels, reach)
        return None

    def mismatch(self, image: Image) -> str:
        """What the image shows instead of this board, if that can be told."""
        small, _ = _shrunk(as_grey(image))
        seen = [(d, *_markers(small, d)) for d in DICTIONARIES]
        dictionary, outlines, ids = max(seen, key=lambda markers: len(markers[2]))
        if len(ids) < MIN_MARKERS:
            size = _chessboard_size(small)
            return size and f"If it is a plain chessboard, give --board {size}."
        if self._match(dictionary, outlines, ids):
            return ""
        return (
            f"The board size is wrong: the markers in view do not lie as on a {self}. "
            "Give its squares across, then down, as in --charuco 5x7."
        )

    def _dictionaries(self) -> tuple[int, ...]:
        return DICTIONARIES if self.dictionary is None else (self.dictionary,)

    def _board(self, dictionary: int, legacy: bool, marker: float) -> cv2.aruco.CharucoBoard:
        codes = cv2.aruco.getPredefinedDictionary(dictionary)
        board = cv2.aruco.CharucoBoard((self.columns, self.rows), 1.0, marker, codes)
        board.setLegacyPattern(legacy)
        return board

    def _match(
        self, dictionary: int, outlines: Floats, ids: Indices
    ) -> tuple[cv2.aruco.CharucoBoard, Indices] | None:
        """The board that these markers lie on, and which of them do."""
        known = np.flatnonzero(ids < self.columns * self.rows // 2)
        if len(known) < MIN_MARKERS:
            return None
        matches = []
        # Before OpenCV 4.6, boards with an even number of rows began with a white square.
        for legacy in (False, True):
            places = np.mean(self._board(dictionary, legacy, 0.5).getObjPoints(), axis=1)[:, :2]
            to_board, agree = cv2.findHomography(
                outlines[known].mean(axis=1), places[ids[known]], cv2.RANSAC, MARKER_TOLERANCE
            )
            if to_board is not None:
                matches.append((known[agree.ravel() > 0], legacy, to_board))
        if not matches:
            return None
        rows, legacy, to_board = max(matches, key=lambda match: len(match[0]))
        if len(rows) < max(MIN_MARKERS, MIN_MARKER_SHARE * len(ids)):
            return None
        flat = cv2.perspectiveTransform(outlines[rows], to_board)
        side = float(np.median(np.linalg.norm(flat - np.roll(flat, 1, axis=1), axis=2)))
        return (self._board(dictionary, legacy, side), rows) if 0.2 < side < 0.95 else None


Board = Chessboard | Charuco


def printed_board() -> Charuco:
    """That of `twinloop calibrate printables`. Its markers cannot be taken for the arena's."""
    return Charuco(7, 9, DICTIONARIES[0])


def _chessboard_size(grey: Image) -> str:
    """Of whatever chessboard is in view, if any is."""
    found, _, grid = cv2.findChessboardCornersSBWithMeta(grey, (3, 3), cv2.CALIB_CB_LARGER)
    return _size_text(*grid.shape) if found else ""


def _size_text(*sides: int) -> str:
    return f"{max(sides)}x{min(sides)}"


def _markers(grey: Image, dictionary: int) -> tuple[Floats, Indices]:
    detector = cv2.aruco.ArucoDetector(cv2.aruco.getPredefinedDictionary(dictionary))
    outlines, ids, _ = detector.detectMarkers(grey)
    listed = np.array([] if ids is None else ids, np.intp).ravel()
    return np.array(outlines, np.float32).reshape(-1, 4, 2), listed


def _shrunk(grey: Image) -> tuple[Image, float]:
    scale = max(1.0, max(grey.shape) / SEARCH_SIDE_PX)
    small = cv2.resize(grey, None, fx=1 / scale, fy=1 / scale, interpolation=cv2.INTER_AREA)
    return np.asarray(small), scale


def _refined(
    name: str, grey: Image, ids: Indices, columns: int, corners: Floats, reach: float
) -> View | None:
    """Corners to a fraction of a pixel, from windows of `reach` squares each way."""
    points = np.column_stack([ids % columns, ids // columns, np.zeros(len(ids))])
    # The board's pose needs four corners with no three in line.
    if (np.bincount(ids // columns) >= 2).sum() < 2:
        return None
    pixels = corners.reshape(-1, 2).astype(np.float32)
    gaps = np.linalg.norm(pixels[:, None] - pixels, axis=2)
    half = max(2, round(reach * float(gaps[~np.eye(len(ids), dtype=bool)].min())))
    inside = np.clip(pixels, 0, np.array(grey.shape[::-1], np.float32) - 1)
    exact = cv2.cornerSubPix(grey, inside.reshape(-1, 1, 2), (half, half), (-1, -1), _UNTIL_STILL)
    return View(name, ids, points, exact.reshape(-1, 2).astype(float))
