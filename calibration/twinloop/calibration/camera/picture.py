"""The picture saved beside a camera file."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from twinloop.calibration.camera.fit import LensFit, rms_of
from twinloop.calibration.camera.verdict import frame_size
from twinloop.vision.camera import CameraModel


def fit_picture(fit: LensFit, label: str) -> Figure:
    figure = Figure(figsize=(15, 4.6), layout="constrained")
    corners, views, lens = figure.subplots(1, 3)
    pixels = np.vstack([view.pixels for view in fit.views])
    errors = np.linalg.norm(np.vstack(fit.errors), axis=1)
    dots = corners.scatter(pixels[:, 0], pixels[:, 1], c=errors, s=8, vmin=0)
    figure.colorbar(dots, label="error (px)", shrink=0.8)
    _as_frame(corners, fit.camera, "Corners used")
    views.bar(range(len(fit.views)), [rms_of(errors) for errors in fit.errors])
    views.set_xticks(range(len(fit.views)), [v.name[-16:] for v in fit.views], parse_math=False)
    views.tick_params(axis="x", labelrotation=90, labelsize=7)
    views.set(title=f"Error of each view ({len(fit.dropped)} dropped)", ylabel="RMS (px)")
    _draw_lens(lens, fit.camera)
    focal = f"{fit.camera.matrix[0, 0]:.1f} \N{PLUS-MINUS SIGN} {fit.deviations[0]:.1f}"
    figure.suptitle(f"Camera ({label}): focal length {focal} px, error {fit.rms:.2f} px RMS")
    return figure


def lens_picture(camera: CameraModel) -> Figure:
    figure = Figure(figsize=(6.4, 5.2), layout="constrained")
    _draw_lens(figure.subplots(), camera)
    figure.suptitle(f"Camera (imported): focal length {camera.matrix[0, 0]:.1f} px")
    return figure


def _draw_lens(axes: Axes, camera: CameraModel) -> None:
    # Far enough to fill the frame. Much further, and an ordinary lens's polynomial folds back.
    half = np.array(frame_size(camera)) / 2 / camera.matrix.diagonal()[:2]
    reach = np.tan(np.minimum(half, 1.2)) if camera.fisheye else half
    x, y = np.meshgrid(*(np.linspace(-side, side, 61) for side in reach))
    grid = camera.project(np.dstack([x, y, np.ones_like(x)])).reshape(61, 61, 2)
    for line in (*grid[::5], *grid.transpose(1, 0, 2)[::5]):
        axes.plot(*line.T, color="tab:blue", linewidth=0.8)
    axes.plot(*camera.matrix[:2, 2], "+", color="tab:red", markersize=12)
    kind = "fisheye" if camera.fisheye else "ordinary"
    _as_frame(axes, camera, f"Straight lines through this {kind} lens")


def _as_frame(axes: Axes, camera: CameraModel, title: str) -> None:
    width, height = frame_size(camera)
    axes.set(xlim=(0, width), ylim=(height, 0), aspect="equal", title=title, xlabel="pixels")
