"""The robot's pose in the arena, frame by frame."""

from twinloop.core.arena import Arena
from twinloop.core.arrays import Floats, Image
from twinloop.core.errors import InputError
from twinloop.vision.alignment import Sighting, follow
from twinloop.vision.camera import CameraModel
from twinloop.vision.floor import (
    CORNER_IDS,
    ROBOT_ID,
    Floor,
    Pose,
    corner_positions,
    missing_problem,
    order_problem,
)
from twinloop.vision.latch import AVERAGED_FRAMES, Latch
from twinloop.vision.patterns import prepare
from twinloop.vision.search import search

__all__ = ["Pose", "Tracker"]

MAX_MARKER_HEIGHT = 2.0
MAX_MISFIT = 0.06
SETTLING_FRAMES = 4  # a knocked tripod swings before it rests
CAMERA_MOVED = "The camera has moved."


class Tracker:
    """Give it one camera's frames in order. `marker_height` is above the floor, in metres.

    `problem` says why the last `locate` gave None, and is empty otherwise. `bumps` counts the
    times that the camera has moved. `floor` is the latched geometry, while there is one.
    `layout` is the measured (4, 2) places of CORNER_IDS; by default, the arena's rectangle.
    """

    def __init__(
        self, camera: CameraModel, arena: Arena, marker_height: float, layout: Floats | None = None
    ) -> None:
        if not 0 <= marker_height <= MAX_MARKER_HEIGHT:
            raise InputError(
                f"The marker height is {marker_height:g}, but must be from 0 to "
                f"{MAX_MARKER_HEIGHT:g}. Give it in metres above the floor, such as 0.08."
            )
        self.arena = arena
        self.corners = corner_positions(arena) if layout is None else layout
        self._measured = layout is not None
        self.marker_height = marker_height
        self.problem = ""
        self.bumps = 0
        self.floor: Floor | None = None
        self._calibration = self._camera = camera
        self._shape: tuple[int, ...] = ()
        self._latch: Latch | None = None
        self._settling = False
        self._robot: Sighting | None = None
        prepare([ROBOT_ID, *CORNER_IDS])

    def locate(self, image: Image) -> Pose | None:
        """The pose in a grey or BGR frame. Raises InputError if the calibration does not fit."""
        if image.shape != self._shape:
            self._camera = self._calibration.for_size(image.shape[1], image.shape[0])
            self._shape, self._latch, self.floor, self._robot = image.shape, None, None, None
        self.problem = self._watch_arena(image)
        if self.floor is None or self.problem:
            return None
        seen = follow(image, ROBOT_ID, self._robot.warp) if self._robot else None
        seen = seen or search(image, [ROBOT_ID]).get(ROBOT_ID)
        if seen is None:
            self.problem = (
                f"The robot's marker (id {ROBOT_ID}) is not seen. Check that it is in view, "
                "uncovered and evenly lit."
            )
            return None
        self._robot = seen
        return self.floor.pose(seen.corners, self.marker_height)

    def _watch_arena(self, image: Image) -> str:
        """Keep `floor` true to this frame, and say what stands in the way of that."""
        if self._latch is not None and self._latch.camera_moved(image):
            self.bumps += not self._settling
            self._latch, self.floor, self._settling = None, None, True
        if self._latch is None:
            corners = search(image, CORNER_IDS, faint=True)
            if missing := sorted(set(CORNER_IDS) - corners.keys()):
                return (
                    f"{CAMERA_MOVED if self._settling else ''} {missing_problem(missing)}".lstrip()
                )
            self._latch = Latch(corners)
        elif self._latch.frames < AVERAGED_FRAMES:
            self._latch.refine(image)
        else:
            return ""
        if problem := self._survey(self._latch):
            self._latch, self.floor = None, None
            return problem
        self._settling = self._settling and self._latch.frames < SETTLING_FRAMES
        return f"{CAMERA_MOVED} Waiting for it to come to rest." if self._settling else ""

    def _survey(self, latch: Latch) -> str:
        """Work out `floor` from the corners, and say if it cannot be right."""
        if problem := order_problem(latch.centres):
            return problem
        self.floor = Floor.from_corners(self._camera, self.corners, latch.centres)
        if not self.floor.misfit <= MAX_MISFIT:
            if self._measured:
                return (
                    "The corner markers are not where the arena's calibration has them. "
                    "Run 'twinloop calibrate arena' again."
                )
            return (
                f"The corner markers do not form a rectangle of {self.arena.length:g} by "
                f"{self.arena.width:g} m. Measure the length from marker 3 to 2 and the width "
                "from 3 to 4, and check that the calibration is this camera's."
            )
        camera_height = self.floor.camera_position[2]
        if self.marker_height >= camera_height:
            return (
                f"The marker height of {self.marker_height:g} m is above the camera, which is "
                f"{camera_height:.2f} m up. Give the height and the arena's size in metres."
            )
        return ""
