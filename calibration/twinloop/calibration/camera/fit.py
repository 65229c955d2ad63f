"""Fits a lens to views of a board, drops the outliers, and says how sure the result is."""

import math
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

import cv2
import numpy as np

from twinloop.calibration.camera.boards import MIN_CORNERS, View
from twinloop.calibration.store import CalibrationRefused
from twinloop.core.arrays import Floats
from twinloop.vision.camera import CameraModel

MIN_VIEWS, MAX_VIEWS = 3, 60
# An outlier is this many times the median error, and above a floor that any detector reaches.
VIEW_OUTLIER, CORNER_OUTLIER, NEGLIGIBLE_PX = 3.0, 5.0, 0.1
OUTLIER_ROUNDS = 4
# The fisheye model must be this much better to be chosen unasked.
FISHEYE_ADVANTAGE = 0.97
_UNTIL_EXACT = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 60, 1e-9)


@dataclass(frozen=True, eq=False)
class LensFit:
    camera: CameraModel
    views: list[View]
    errors: list[Floats]  # for each view, (N, 2) pixels from the model to the corner found
    normals: Floats  # (views, 3) of the board, in the camera's frame
    deviations: Floats  # standard, of fx, fy, cx and cy
    dropped: tuple[str, ...] = ()

    @property
    def rms(self) -> float:
        return rms_of(np.vstack(self.errors))


def rms_of(errors: Floats) -> float:
    return math.sqrt(np.square(errors).sum(axis=1).mean())


def fit_lens(views: Sequence[View], size: tuple[int, int], lens: str = "auto") -> LensFit:
    """`lens` is "ordinary", "fisheye", or "auto" to take whichever suits the views."""
    if len(views) < MIN_VIEWS:
        count = "one view" if len(views) == 1 else f"{len(views)} different views"
        raise CalibrationRefused(
            f"There is only {count} of the board, which cannot fix the focal length. Take at "
            f"least {MIN_VIEWS}, and better 15, tipped different ways and all over the picture."
        )
    spread = np.linspace(0, len(views) - 1, min(len(views), MAX_VIEWS)).round().astype(int)
    chosen, fits = [views[index] for index in spread], []
    for fisheye in {"auto": (False, True), "ordinary": (False,), "fisheye": (True,)}[lens]:
        # OpenCV's solvers assert when the views leave the lens undetermined.
        with suppress(cv2.error, np.linalg.LinAlgError, ValueError):
            fits.append(_without_outliers(chosen, size, fisheye))
    if not fits:
        raise CalibrationRefused(
            "No lens fits these views. Take more, with the board tipped different ways."
        )

    def badness(fit: LensFit) -> float:
        # A model that does not suit the lens looks better for each view that it drops.
        handicap = 1 / FISHEYE_ADVANTAGE if fit.camera.fisheye else 1
        return fit.rms * handicap * (len(chosen) / len(fit.views)) ** 2

    return min(fits, key=badness)


def _without_outliers(views: list[View], size: tuple[int, int], fisheye: bool) -> LensFit:
    fit = _solve(views, size, fisheye)
    for _ in range(OUTLIER_ROUNDS):
        typical = max(NEGLIGIBLE_PX, float(np.median([rms_of(errors) for errors in fit.errors])))
        kept = []
        for view, errors in zip(fit.views, fit.errors, strict=True):
            sound = np.flatnonzero(np.linalg.norm(errors, axis=1) < CORNER_OUTLIER * typical)
            enough = len(sound) >= max(MIN_CORNERS, 0.8 * len(errors))
            if enough and rms_of(errors[sound]) < VIEW_OUTLIER * typical:
                kept.append(view.only(sound))
        if len(kept) < MIN_VIEWS or _corners(kept) == _corners(fit.views):
            break
        fit = _solve(kept, size, fisheye)
    used = {view.name for view in fit.views}
    return replace(fit, dropped=tuple(view.name for view in views if view.name not in used))


def _corners(views: list[View]) -> int:
    return sum(len(view.ids) for view in views)


def _solve(views: list[View], size: tuple[int, int], fisheye: bool) -> LensFit:
    points = [view.points[None].astype(np.float32) for view in views]
    pixels = [view.pixels[None].astype(np.float32) for view in views]
    _, matrix, distortion, turns, shifts = cv2.calibrateCamera(
        points, pixels, size, np.eye(3), np.zeros(5), flags=cv2.CALIB_USE_LU, criteria=_UNTIL_EXACT
    )
    if fisheye:
        # The two models agree near the centre, and OpenCV's own first guess often diverges.
        flags = (
            cv2.fisheye.CALIB_USE_INTRINSIC_GUESS
            | cv2.fisheye.CALIB_RECOMPUTE_EXTRINSIC
            | cv2.fisheye.CALIB_FIX_SKEW
        )
        _, matrix, distortion, turns, shifts = cv2.fisheye.calibrate(
            points, pixels, size, matrix, np.zeros(4), flags=flags, criteria=_UNTIL_EXACT
        )
    camera = CameraModel(np.asarray(matrix), np.ravel(distortion), size, fisheye)
    errors, slopes = [], []
    for view, turn, shift in zip(views, turns, shifts, strict=True):
        predicted, by_lens, by_pose = _projected(camera, view, np.ravel(turn), np.ravel(shift))
        errors.append(view.pixels - predicted)
        # Only what a change of the board's pose cannot mimic tells anything about the lens.
        slopes.append(by_lens - by_pose @ np.linalg.lstsq(by_pose, by_lens, rcond=None)[0])
    jacobian = np.vstack(slopes)
    freedom = len(jacobian) - jacobian.shape[1] - 6 * len(views)
    variance = np.square(np.vstack(errors)).sum() / freedom
    deviations = np.sqrt(variance * np.abs(np.linalg.inv(jacobian.T @ jacobian).diagonal()[:4]))
    normals = np.array([cv2.Rodrigues(turn)[0][:, 2] for turn in turns])
    return LensFit(camera, views, errors, normals, deviations)


def _projected(
    camera: CameraModel, view: View, turn: Floats, shift: Floats
) -> tuple[Floats, Floats, Floats]:
    """Pixels, and their slopes by fx, fy, cx, cy and the distortion, and by the board's pose."""
    arguments = view.points[:, None].copy(), turn, shift, camera.matrix, camera.distortion
    if camera.fisheye:
        pixels, slopes = cv2.fisheye.projectPoints(*arguments)
        return pixels.reshape(-1, 2), slopes[:, :8], slopes[:, 8:14]
    pixels, slopes = cv2.projectPoints(*arguments)
    return pixels.reshape(-1, 2), slopes[:, 6:], slopes[:, :6]
