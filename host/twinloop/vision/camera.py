"""A camera's intrinsics, in OpenCV's pinhole or fisheye model."""

from dataclasses import dataclass, replace

import cv2
import numpy as np

from twinloop.core.arrays import Floats
from twinloop.core.errors import InputError

DISTORTION_LENGTHS = (4, 5, 8, 12, 14)

# How far from the image's centre a real principal point lies, as a share of width and height.
# Tight enough to tell 640x480 from 800x600.
MAX_DECENTRING = (0.07, 0.10)

# The default five iterations leave pixels of error at the edge of a wide lens.
# OpenCV 4 takes criteria only under another name, which OpenCV 5 dropped.
_undistort_points = getattr(cv2, "undistortPointsIter", cv2.undistortPoints)
_UNTIL_EXACT = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 50, 1e-3)


@dataclass(frozen=True, eq=False)
class CameraModel:
    """`matrix` is (3, 3), `distortion` is k1, k2, p1, p2, ..., and `size` is (width, height).

    With `fisheye`, `distortion` is k1 to k4 of the equidistant model.
    """

    matrix: Floats
    distortion: Floats
    size: tuple[int, int] | None = None
    fisheye: bool = False

    def __post_init__(self) -> None:
        if self.matrix.shape != (3, 3):
            raise InputError(f"The camera matrix must be 3x3, not of shape {self.matrix.shape}.")
        if self.fisheye and self.distortion.size != 4:
            raise InputError(
                f"A fisheye lens has 4 distortion coefficients, not {self.distortion.size}."
            )
        if self.distortion.size not in DISTORTION_LENGTHS:
            raise InputError(
                f"There must be 4, 5, 8, 12 or 14 distortion coefficients, "
                f"not {self.distortion.size}."
            )
        if not (np.isfinite(self.matrix).all() and np.isfinite(self.distortion).all()):
            raise InputError("Some of the camera's values are not finite. Calibrate again.")
        if self.matrix[1, 0] != 0 or self.matrix[2].tolist() != [0, 0, 1]:
            raise InputError("The camera matrix must read fx 0 cx, 0 fy cy, 0 0 1, row by row.")
        if min(self.matrix[0, 0], self.matrix[1, 1]) <= 0:
            raise InputError("The camera's focal lengths must be positive. Calibrate again.")
        if self.size is not None and min(self.size) <= 0:
            raise InputError("The camera's image width and height must be positive.")

    def for_size(self, width: int, height: int) -> "CameraModel":
        """The model for frames of this size. Raises InputError unless that is safe."""
        advice = f"Capture at the calibrated size, or calibrate the camera at {width}x{height}."
        if self.size is None:
            centre = self.matrix[:2, 2]
            if (np.abs(centre / (width, height) - 0.5) > MAX_DECENTRING).any():
                raise InputError(
                    f"The frames are {width}x{height}, but the calibration seems to be for "
                    f"another size: it stores none, and its principal point is at "
                    f"({centre[0]:.0f}, {centre[1]:.0f}). {advice}"
                )
            return replace(self, size=(width, height))
        across, down = width / self.size[0], height / self.size[1]
        if abs(across / down - 1) > 0.005:
            raise InputError(
                f"The frames are {width}x{height}, but the calibration is for "
                f"{self.size[0]}x{self.size[1]}. Cameras crop to change shape, so it cannot be "
                f"rescaled. {advice}"
            )
        # Coordinates name the centres of pixels, so the fixed point of scaling is at -0.5.
        scaling = np.array([[across, 0, (across - 1) / 2], [0, down, (down - 1) / 2], [0, 0, 1]])
        return replace(self, matrix=scaling @ self.matrix, size=(width, height))

    def rays(self, pixels: Floats) -> Floats:
        """(N, 2) pixels to (N, 2) points at depth 1 in the camera's frame, lens removed."""
        points = pixels.reshape(-1, 1, 2)
        if self.fisheye:
            # It misreads arrays whose rows are not adjacent in memory.
            points = np.ascontiguousarray(points)
            rays = cv2.fisheye.undistortPoints(points, self.matrix, self.distortion)
            return np.asarray(rays, float).reshape(-1, 2)
        rays = _undistort_points(
            points, self.matrix, self.distortion, R=None, P=None, criteria=_UNTIL_EXACT
        )
        return np.asarray(rays).reshape(-1, 2)

    def project(self, points: Floats) -> Floats:
        """(N, 3) points in the camera's frame to (N, 2) pixels."""
        project = cv2.fisheye.projectPoints if self.fisheye else cv2.projectPoints
        rows, still = np.ascontiguousarray(points, float).reshape(-1, 1, 3), np.zeros(3)
        pixels, _ = project(rows, still, still, self.matrix, self.distortion)
        return np.asarray(pixels, float).reshape(-1, 2)
