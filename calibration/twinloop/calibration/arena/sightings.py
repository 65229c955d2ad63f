"""Where the five markers show in a run of frames, averaged while they keep still."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import cv2
import numpy as np

from twinloop.calibration.store import CalibrationRefused
from twinloop.core.arrays import Floats, Image
from twinloop.vision.alignment import Sighting, align, as_grey
from twinloop.vision.floor import CORNER_IDS, ROBOT_ID, missing_problem, order_problem
from twinloop.vision.search import search

MAX_STOPS = 12
# In shares of a marker's diagonal.
SAME_STOP, MAX_CORNER_SHIFT = 0.01, 0.04
# A leg or a shadow over part of a marker shifts its fit, and lowers its quality by more than this.
QUALITY_SLACK = 0.015
USUAL_GAMMA = 2.2  # sRGB's, near enough
GAMMAS = [tenths / 10 for tenths in range(10, 31)]


@dataclass(frozen=True, eq=False)
class Sightings:
    """Outlines in pixels, (N, 4, 2): the markers of CORNER_IDS, and the robot's at each stop."""

    corners: Floats
    stops: Floats
    image: Image  # the last, in grey


def sight(images: Iterable[Image]) -> Sightings:
    seen: dict[int, list[tuple[float, Floats]]] = {marker_id: [] for marker_id in CORNER_IDS}
    stops: list[list[Floats]] = []
    for image, found in _markers(images):
        last = image
        if robot := found.pop(ROBOT_ID, None):
            if not stops or _shift(robot.corners, stops[-1][0]) > SAME_STOP:
                stops.append([])
            stops[-1].append(robot.corners)
        for marker_id, sighting in found.items():
            seen[marker_id].append((sighting.quality, sighting.corners))
    if missing := sorted(marker_id for marker_id, history in seen.items() if not history):
        raise CalibrationRefused(missing_problem(missing))
    corners = np.array([_settled(marker_id, history) for marker_id, history in seen.items()])
    if problem := order_problem(corners.mean(axis=1)):
        raise CalibrationRefused(problem)
    # In a video, the longest stops are those at which the robot really stood.
    longest = sorted(stops, key=len, reverse=True)[:MAX_STOPS]
    stood = [np.mean(stop, axis=0) for stop in longest if 3 * len(stop) >= len(longest[0])]
    return Sightings(corners, np.array(stood).reshape(-1, 4, 2), last)


def _markers(images: Iterable[Image]) -> Iterator[tuple[Image, dict[int, Sighting]]]:
    """Fitted to light, not to grey levels.

    A camera's gamma curve shifts each blurred edge toward its dark side. That leaves a marker's
    centre alone, but changes its size by over half a percent, and so its height by millimetres.
    """
    gamma = None
    for image in images:
        grey = as_grey(image)
        found = search(grey, [*CORNER_IDS, ROBOT_ID], faint=True)
        if gamma is None and ROBOT_ID in found:
            gamma = _gamma(grey, found[ROBOT_ID])
        light = _light(grey, gamma or USUAL_GAMMA)
        refined = {i: align(light, i, sighting.warp) for i, sighting in found.items()}
        yield grey, {marker_id: sighting for marker_id, sighting in refined.items() if sighting}


def _gamma(grey: Image, robot: Sighting) -> float:
    """That under which the robot's marker looks most like a blurred print."""

    def misfit(gamma: float) -> float:
        fitted = align(_light(grey, gamma), ROBOT_ID, robot.warp)
        # A sharpened picture says little, and the usual curve should then win.
        return (1 - fitted.quality) * (1 + (gamma - USUAL_GAMMA) ** 2 / 2) if fitted else math.inf

    return min(GAMMAS, key=misfit)


def _light(grey: Image, gamma: float) -> Image:
    """As floats, which alignment takes as readily: bytes would crush the shadows."""
    curve = 255 * (np.arange(256) / max(1, grey.max())) ** gamma
    return np.asarray(cv2.LUT(grey, curve.astype(np.float32)))


def _settled(marker_id: int, history: list[tuple[float, Floats]]) -> Floats:
    best = max(quality for quality, _ in history)
    outlines = [outline for quality, outline in history if quality >= best - QUALITY_SLACK]
    if max(_shift(outline, outlines[0]) for outline in outlines) > MAX_CORNER_SHIFT:
        raise CalibrationRefused(
            f"Marker {marker_id} moved in the picture. Fix the camera and the markers in place."
        )
    return np.mean(outlines, axis=0)


def _shift(outline: Floats, before: Floats) -> float:
    move = np.linalg.norm((outline - before).mean(axis=0))
    return float(move / np.linalg.norm(before[0] - before[2]))
