"""The floor and all that lies on it, from one fixed camera.

No rectangle is assumed. The floor's slant follows from its four markers being squares of one
size, and from the robot's marker keeping its size and height wherever it stands. One length
sets the scale. The marker's height then follows from how large it looks.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.optimize import least_squares
from scipy.spatial.transform import Rotation

from twinloop.calibration.arena.sightings import Sightings
from twinloop.core.arrays import Floats
from twinloop.vision.camera import CameraModel

# A marker's corners, in ArUco's order, on a side of 1 in the frame of the body that carries it.
OUTLINE = np.array([[1, -1, 0], [-1, -1, 0], [-1, 1, 0], [1, 1, 0]]) / 2
# What aliasing and uneven light leave in an outline however many frames are averaged.
LEAST_NOISE_PX = 0.04
TYPICAL_TILT = 0.15  # radians, of the marker on a standing robot


class Known(NamedTuple):
    """Metres. `length` is from marker 3 to 2. A given height leaves the marker's size unused."""

    length: float
    marker_size: float
    marker_height: float | None = None


@dataclass(frozen=True, eq=False)
class ArenaFit:
    layout: Floats  # (4, 2)
    marker_height: float
    stops: Floats  # (N, 2)
    camera_position: Floats
    camera_rotation: Floats  # a rotation vector, from the camera's frame to the arena's
    outlines: Floats  # (4 + N, 4, 2) pixels, as the fit predicts them
    rms: float  # pixels
    layout_sd: float
    marker_height_sd: float


class _Unknowns(NamedTuple):
    rotation: Floats
    position: Floats
    far_corners: Floats  # markers 5 and 4
    corner_size: Floats
    height_or_size: Floats  # of the robot's marker, whichever is not known
    stops: Floats
    yaws: Floats
    tilts: Floats


def fit_arena(camera: CameraModel, sightings: Sightings, known: Known) -> ArenaFit:
    seen = np.vstack([sightings.corners, sightings.stops])
    start = _first_guess(camera, seen, known)
    ends = np.cumsum([part.size for part in start])[:-1]

    def unpack(values: Floats) -> _Unknowns:
        parts = zip(np.split(values, ends), start, strict=True)
        return _Unknowns(*(part.reshape(like.shape) for part, like in parts))

    def residuals(values: Floats, tilt: float) -> Floats:
        unknowns = unpack(values)
        misses = _measures(_outlines(camera, unknowns, known) - seen)
        return np.append(misses, unknowns.tilts * LEAST_NOISE_PX / tilt)

    values = np.concatenate([part.ravel() for part in start])
    # A square looks alike tilted either way, so the robot is held level until the floor is found.
    for tilt in (TYPICAL_TILT / 1000, TYPICAL_TILT):
        solution = least_squares(residuals, values, x_scale="jac", max_nfev=100, args=(tilt,))
        values = solution.x
    best = unpack(values)
    noise = np.sqrt(2 * solution.cost / (solution.fun.size - values.size))
    spread = np.linalg.norm(np.linalg.pinv(solution.jac), axis=1)
    deviations = unpack(max(noise, LEAST_NOISE_PX) * spread)
    return ArenaFit(
        layout=_layout(best, known),
        marker_height=_height_and_size(best, known)[0],
        stops=best.stops,
        camera_position=best.position,
        camera_rotation=best.rotation,
        outlines=_outlines(camera, best, known),
        rms=float(noise),
        layout_sd=float(np.linalg.norm(deviations.far_corners, axis=1).max()),
        marker_height_sd=deviations.height_or_size.item() * (known.marker_height is None),
    )


def _measures(outlines: Floats) -> Floats:
    """Centres and half diagonals. The rest of an outline is perspective, which is mostly noise."""
    diagonals = (outlines[:, :2] - outlines[:, 2:]) / 2
    return np.hstack([outlines.mean(axis=1, keepdims=True), diagonals])


def _layout(unknowns: _Unknowns, known: Known) -> Floats:
    return np.vstack([(0, 0), (known.length, 0), unknowns.far_corners])


def _height_and_size(unknowns: _Unknowns, known: Known) -> tuple[float, float]:
    if known.marker_height is None:
        return unknowns.height_or_size.item(), known.marker_size
    return known.marker_height, unknowns.height_or_size.item()


def _outlines(camera: CameraModel, unknowns: _Unknowns, known: Known) -> Floats:
    height, size = _height_and_size(unknowns, known)
    counts = [4, len(unknowns.stops)]
    places = np.vstack([_layout(unknowns, known), unknowns.stops])
    centres = np.column_stack([places, np.repeat([0, height], counts)])
    sizes = np.repeat([unknowns.corner_size.item(), size], counts)
    angles = np.column_stack([unknowns.yaws, np.vstack([np.zeros((4, 2)), unknowns.tilts])])
    turned = OUTLINE @ Rotation.from_euler("zyx", angles).as_matrix().transpose(0, 2, 1)
    points = centres[:, None] + sizes[:, None, None] * turned - unknowns.position
    in_camera = points @ Rotation.from_rotvec(unknowns.rotation).as_matrix()
    return camera.project(in_camera).reshape(-1, 4, 2)


def _first_guess(camera: CameraModel, seen: Floats, known: Known) -> _Unknowns:
    """As if the camera looked straight down, at a robot of no height."""
    rays = camera.rays(seen) @ (1, -1j)
    origin, along = rays[:4].mean(), rays[4:8].mean()
    to_floor = known.length / (along - origin)
    outlines = ((rays - origin) * to_floor).reshape(-1, 4)
    centres = np.column_stack([outlines.mean(axis=1).real, outlines.mean(axis=1).imag])
    fronts, below = outlines @ OUTLINE[:, 0], -origin * to_floor
    return _Unknowns(
        rotation=Rotation.from_euler("xz", [np.pi, np.angle(to_floor)]).as_rotvec(),
        position=np.array([below.real, below.imag, abs(to_floor)]),
        far_corners=centres[2:4],
        corner_size=np.abs(fronts[:4]).mean(keepdims=True),
        height_or_size=np.array([0.0 if known.marker_height is None else known.marker_size]),
        stops=centres[4:],
        yaws=np.angle(fronts),
        tilts=np.zeros((len(seen) - 4, 2)),
    )
