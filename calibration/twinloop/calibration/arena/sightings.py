"""Where the five markers show in a run of frames, averaged while they keep still."""

from collections.abc import Iterable
from dataclasses import dataclass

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
GAMMA = 2.2  # sRGB's, near enough


@dataclass(frozen=True, eq=False)
class Sightings:
    """Outlines in pixels, (N, 4, 2): the markers of CORNER_IDS, and the robot's at each stop."""

    corners: Floats
    stops: Floats
    image: Image


def sight(images: Iterable[Image]) -> Sightings:
    seen: dict[int, list[tuple[float, Floats]]] = {marker_id: [] for marker_id in CORNER_IDS}
    stops: list[list[Floats]] = []
    for image in images:
        found = _markers(image)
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
    return Sightings(corners, np.array(stood).reshape(-1, 4, 2), image)


def _markers(image: Image) -> dict[int, Sighting]:
    """Fitted to light, not to grey levels.

    A camera's gamma curve shifts each blurred edge toward its dark side. That leaves a marker's
    centre alone, but changes its size by over half a percent, and so its height by millimetres.
    """
    grey = as_grey(image)
    light = 255 * (grey / np.float32(max(1, grey.max()))) ** GAMMA
    found = search(grey, [*CORNER_IDS, ROBOT_ID], faint=True)
    refined = {i: align(light, i, sighting.warp) for i, sighting in found.items()}
    return {marker_id: sighting for marker_id, sighting in refined.items() if sighting}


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
