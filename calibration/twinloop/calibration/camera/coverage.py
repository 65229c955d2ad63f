"""Where the board has been, how it has leant, and what to ask for next."""

from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np

from twinloop.calibration.camera.boards import View
from twinloop.core.arrays import Flags, Floats

COLUMNS, ROWS = 8, 6
WANTED_VIEWS, WANTED_COVERAGE = 20, 0.9
WANTED_CORNERS = 4  # in a cell: the arena's markers lie near the edges, where the lens bends most
ENOUGH_LEAN, ASKED_LEAN = 0.35, 0.6  # radians
LEANS = {"right": (1, 0), "left": (-1, 0), "bottom": (0, 1), "top": (0, -1)}


class Advice(NamedTuple):
    words: str
    place: Floats  # across and down, in shares of the frame
    lean: Floats  # radians by which the right and the bottom edge go away from the camera
    reached: Flags  # (ROWS, COLUMNS)
    views: int
    done: bool


def reached_cells(views: Sequence[View], size: tuple[int, int], corners: int = 1) -> Flags:
    pixels = np.vstack([np.zeros((0, 2)), *(view.pixels for view in views)])
    bounds = [(0, size[1]), (0, size[0])]
    return np.histogram2d(pixels[:, 1], pixels[:, 0], (ROWS, COLUMNS), bounds)[0] >= corners


def advise(views: Sequence[View], size: tuple[int, int]) -> Advice:
    reached, middle = reached_cells(views, size, WANTED_CORNERS), np.full(2, 0.5)
    leans = np.array([_lean(view, size) for view in views]).reshape(-1, 2)
    counts = {edge: int((leans @ way > ENOUGH_LEAN).sum()) for edge, way in LEANS.items()}
    edge = min(counts, key=lambda name: counts[name])
    lean = ASKED_LEAN * np.array(LEANS[edge])
    if counts[edge] < 2 or reached.mean() >= WANTED_COVERAGE:
        words = f"Tip the board so that the edge at the {edge} of the picture is further away."
        done = counts[edge] >= 2 and len(views) >= WANTED_VIEWS
        return Advice(words, middle, lean, reached, len(views), done)
    # In turn, so that a part that cannot be reached does not hold up the others.
    gaps = np.argwhere(~reached)
    row, column = gaps[len(views) * 7 % len(gaps)]
    place = np.array([(column + 0.5) / COLUMNS, (row + 0.5) / ROWS])
    down = ("top", "middle", "bottom")[int(place[1] * 3)]
    across = ("left", "centre", "right")[int(place[0] * 3)]
    words = f"Move the board to the {down} {across} of the picture, and hold it still."
    return Advice(words, place, lean / 2, reached, len(views), False)


def _lean(view: View, size: tuple[int, int]) -> Floats:
    """Roughly, with a guessed focal length: the lens is not known yet."""
    rays = (view.pixels - view.pixels.mean(axis=0)) / size[0]
    _, turn, _ = cv2.solvePnP(view.points, rays, np.eye(3), np.zeros(4), flags=cv2.SOLVEPNP_SQPNP)
    normal = np.asarray(cv2.Rodrigues(turn)[0])[:, 2]
    return np.arctan(-normal[:2] / normal[2])
