"""What a marker looks like once rectified, and how that changes when it shifts or blurs.

Marker coordinates count cells from the centre, x right and y down as printed, so that the
black square spans -4 to 4. A patch is the image resampled on a fixed grid in those coordinates.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache

import cv2
import numpy as np

from twinloop.core.arrays import Floats

DICTIONARY = cv2.aruco.getPredefinedDictionary(cv2.aruco.DICT_6X6_250)
DICTIONARY_SIZE = 250
SQUARE = np.array([[-4.0, -4.0], [4.0, -4.0], [4.0, 4.0], [-4.0, 4.0]])  # in ArUco's order

SAMPLES_PER_CELL = 3
PATCH_SIDE = 26  # the black square and a third of a cell of its white margin
BLURS = (0.95, 0.55, 0.25)  # standard deviations in cells, softest first
ROUGH_BLUR = 0.35
# Patch and model are both smoothed by this much, or the steps overshoot whenever the image is
# sharper than the model. More smoothing converges from further away.
ROUGH_SMOOTHING, FINE_SMOOTHING = 0.7, 0.3


def sampling_grid(side: int, samples_per_cell: float) -> Floats:
    """The homography from the pixels of a centred square patch to marker coordinates."""
    step = 1 / samples_per_cell
    start = -step * (side - 1) / 2
    return np.array([[step, 0, start], [0, step, start], [0, 0, 1]])


PATCH_GRID = sampling_grid(PATCH_SIDE, SAMPLES_PER_CELL)


@dataclass(frozen=True, eq=False)
class Pattern:
    """A linear model of one marker's patch at one blur.

    `solver @ smoothed(patch)` gives the contrast; then the contrast times each of the first
    eight entries of (the homography that misaligns the patch, less the identity); then the
    patch's coordinates in an orthonormal basis of all that the model can explain, the constant
    first.
    """

    smoothing: Floats  # smooths one axis, and halves the samples along it
    solver: Floats
    template: Floats  # smoothed, with zero mean and unit length

    def smoothed(self, patch: Floats) -> Floats:
        return self.smoothing.dot(patch).dot(self.smoothing.T).ravel()


def prepare(marker_ids: Iterable[int]) -> None:
    """Build the tables now, so that no frame in a control loop has to wait for them."""
    for level in range(len(BLURS)):
        codebook(level)
    for marker_id in marker_ids:
        patterns(marker_id)
        rough_pattern(marker_id)


def drawn(marker_id: int, blur: float, side: int, samples_per_cell: float) -> Floats:
    """The marker on endless white paper, (side, side), from 0 for black to 1 for white."""
    return 1 - _spread(_black_cells(marker_id), blur, side, samples_per_cell)


@cache
def patterns(marker_id: int) -> tuple[Pattern, ...]:
    """One for each of BLURS."""
    return tuple(_pattern(marker_id, blur, FINE_SMOOTHING) for blur in BLURS)


@cache
def rough_pattern(marker_id: int) -> Pattern:
    return _pattern(marker_id, ROUGH_BLUR, ROUGH_SMOOTHING)


@cache
def codebook(level: int) -> Floats:
    """Row 4 * id + k matches that marker turned by k quarters, at blur BLURS[level].

    The border that all markers share is projected out, so that only their codes compete.
    """
    cells = np.array(
        [np.rot90(_black_cells(i), k) for i in range(DICTIONARY_SIZE) for k in range(4)]
    )
    rows = -_spread(cells, BLURS[level], PATCH_SIDE, SAMPLES_PER_CELL).reshape(len(cells), -1)
    shared, _ = np.linalg.qr(np.stack([np.ones(PATCH_SIDE**2), rows.mean(axis=0)], axis=1))
    rows -= rows @ shared @ shared.T
    return (rows / np.linalg.norm(rows, axis=1, keepdims=True)).astype(np.float32)


@cache
def _black_cells(marker_id: int) -> Floats:
    return (np.asarray(DICTIONARY.generateImageMarker(marker_id, 8)) == 0).astype(float)


def _spread(cells: Floats, blur: float, side: int, samples_per_cell: float) -> Floats:
    """(..., 8, 8) cells blurred and sampled on a centred grid."""
    samples = (np.arange(side) - (side - 1) / 2) / samples_per_cell
    # A logistic edge, within 1% of a Gaussian one.
    past_edge = 1 / (1 + np.exp(-1.702 * (samples[:, None] - np.arange(-4, 5)) / blur))
    share = past_edge[:, :-1] - past_edge[:, 1:]
    return share @ cells @ share.T


def _pattern(marker_id: int, blur: float, smoothing: float) -> Pattern:
    pad = 2  # for central differences of second order
    side = PATCH_SIDE + 2 * pad
    look = drawn(marker_id, blur, side, SAMPLES_PER_CELL)
    y, x = (np.indices(look.shape) - (side - 1) / 2) / SAMPLES_PER_CELL
    dy, dx = np.gradient(look, 1 / SAMPLES_PER_CELL)
    dxy, dxx = np.gradient(dx, 1 / SAMPLES_PER_CELL)
    dyy = np.gradient(dy, 1 / SAMPLES_PER_CELL, axis=0)
    outward = dx * x + dy * y
    # Through this much blur, perspective cannot be told from noise, so it is left as it is.
    perspective = float(blur < BLURS[0] and smoothing < ROUGH_SMOOTHING)
    warps = [dx * x, dx * y, dx, dy * x, dy * y, dy]
    warps += [-outward * x * perspective, -outward * y * perspective]
    # These absorb what would otherwise bias the fit: uneven light, blur in any direction,
    # and a margin that the floor beyond it has dimmed.
    square = _spread(np.ones((8, 8)), blur, side, SAMPLES_PER_CELL)
    nuisances = [x, y, look * x, look * y, dxx, dxy, dyy, square]
    terms = np.array([np.ones_like(look), look, *warps, *nuisances])[:, pad:-pad, pad:-pad]
    apart = (np.arange(0.5, PATCH_SIDE, 2)[:, None] - np.arange(PATCH_SIDE)) / SAMPLES_PER_CELL
    weights = np.exp(-0.5 * (apart / smoothing) ** 2)
    weights /= weights.sum(axis=1, keepdims=True)
    columns = (weights @ terms @ weights.T).reshape(len(terms), -1).T
    basis, _ = np.linalg.qr(columns[:, columns.any(axis=0)])
    solver = np.vstack([np.linalg.pinv(columns)[1:10], basis.T])
    template = columns[:, 1] - columns[:, 1].mean()
    return Pattern(weights, solver, template / np.linalg.norm(template))
