"""The arena as if seen from straight above, with the tracker's answer drawn on it."""

import textwrap

import cv2
import numpy as np

from twinloop.core.arrays import Floats, Image
from twinloop.vision.floor import CORNER_IDS, Floor, Pose
from twinloop.vision.tracker import Tracker

ARENA_PX = 640  # along its longer side
BORDER_PX = 64
GREEN, ORANGE, WHITE, BLACK = (80, 220, 60), (0, 140, 255), (255, 255, 255), (0, 0, 0)


class TopView:
    """Draws a tracker's frames with x to the right and y up. `size` is (width, height).

    The floor is rectified, so a raised marker appears beside the pose, which lies under it.
    """

    def __init__(self, tracker: Tracker) -> None:
        self._tracker = tracker
        sides = np.array([tracker.arena.length, tracker.arena.width])
        self._px_per_metre = ARENA_PX / sides.max()
        # Video encoders want even sides.
        width, height = (2 * round(side / 2 + BORDER_PX) for side in sides * self._px_per_metre)
        self.size = (width, height)
        self._mapped: tuple[Floor, Floats] | None = None

    def draw(self, image: Image, pose: Pose | None) -> Image:
        """A BGR picture of the frame that the tracker saw last, for which it gave `pose`."""
        colour = image if image.ndim == 3 else cv2.cvtColor(image, cv2.COLOR_GRAY2BGR)
        floor = self._tracker.floor
        if floor is None:
            view = np.asarray(cv2.resize(colour, self.size), np.uint8)
        else:
            columns, rows = self._source_pixels(floor)
            view = np.asarray(cv2.remap(colour, columns, rows, cv2.INTER_LINEAR), np.uint8)
            corners = [self._pixel(x, y) for x, y in self._tracker.corners]
            cv2.polylines(view, [np.array(corners, np.int32)], True, GREEN, 1, cv2.LINE_AA)
            for marker_id, (column, row) in zip(CORNER_IDS, corners, strict=True):
                _write(view, str(marker_id), (column - 48, row + 6))
        caption = self._tracker.problem
        if pose is not None:
            length = 70 / self._px_per_metre
            tip = self._pixel(
                pose.x + length * np.cos(pose.yaw), pose.y + length * np.sin(pose.yaw)
            )
            cv2.circle(view, self._pixel(pose.x, pose.y), 5, ORANGE, cv2.FILLED, cv2.LINE_AA)
            cv2.arrowedLine(view, self._pixel(pose.x, pose.y), tip, ORANGE, 2, cv2.LINE_AA, 0, 0.2)
            caption = f"x {pose.x:.3f} m   y {pose.y:.3f} m   yaw {pose.yaw:+.3f} rad"
        for index, line in enumerate(textwrap.wrap(caption, self.size[0] // 10)):
            _write(view, line, (8, 20 + 22 * index))
        return view

    def _pixel(self, x: float, y: float) -> tuple[int, int]:
        column, row = x * self._px_per_metre, y * self._px_per_metre
        return round(BORDER_PX + column), round(self.size[1] - BORDER_PX - row)

    def _source_pixels(self, floor: Floor) -> Floats:
        """(2, height, width): the frame's column and row for each pixel of the view."""
        if self._mapped is None or self._mapped[0] is not floor:
            scale, bottom = self._px_per_metre, self.size[1] - BORDER_PX
            floor_to_view = np.array([[scale, 0, BORDER_PX], [0, -scale, bottom], [0, 0, 1]])
            lens = floor.camera.matrix, floor.camera.distortion
            ray_to_view = floor_to_view @ floor.ray_to_floor
            module = cv2.fisheye if floor.camera.fisheye else cv2
            maps = module.initUndistortRectifyMap(
                *lens, ray_to_view, np.eye(3), self.size, cv2.CV_32FC1
            )
            self._mapped = floor, np.array(maps)
        return self._mapped[1]


def _write(view: Image, text: str, at: tuple[int, int]) -> None:
    font, scale = cv2.FONT_HERSHEY_SIMPLEX, 0.55
    (width, height), below = cv2.getTextSize(text, font, scale, 1)
    top_left, bottom_right = (at[0] - 3, at[1] - height - 3), (at[0] + width + 3, at[1] + below)
    cv2.rectangle(view, top_left, bottom_right, BLACK, cv2.FILLED)
    cv2.putText(view, text, at, font, scale, WHITE, 1, cv2.LINE_AA)
