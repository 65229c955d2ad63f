"""A picture of the arm at its table, drawn without OpenGL so that it works on any machine."""

import cv2
import numpy as np

from twinloop.core.arrays import Floats, Image
from twinloop.core.rotations import from_yaw, to_matrix
from twinloop.robots.arm.kinematics import BOX_CORNERS, ArmKinematics, box_points
from twinloop.robots.arm.table import BIN_WALLS, CUBE_EDGE
from twinloop.robots.scene import Scene
from twinloop.twin.arm.engine import TableState
from twinloop.twin.arm.model_files import ARM_COLOUR, BIN_COLOUR, CUBE_COLOUR, TUNNEL_COLOUR
from twinloop.twin.view import FLOOR, GOAL, HEIGHT, SHADOW, SUBPIXEL_BITS, SURROUND, WIDTH

EYE, LOOKING_AT = np.array([0.85, -0.42, 0.62]), np.array([0.2, 0.02, 0.09])
FOCAL_PX = 900.0
LIGHT = np.array([0.45, -0.2, 0.87])
TABLE = np.array([[-0.1, -0.35, 0], [0.5, -0.35, 0], [0.5, 0.35, 0], [-0.1, 0.35, 0]])
GOAL_SIZE = 0.012
BELT = (140, 140, 145)
# Each face of BOX_CORNERS, going round it.
FACES = [[0, 1, 3, 2], [4, 6, 7, 5], [0, 4, 5, 1], [2, 3, 7, 6], [0, 2, 6, 4], [1, 5, 7, 3]]

_AHEAD = (LOOKING_AT - EYE) / np.linalg.norm(LOOKING_AT - EYE)
_RIGHT = np.cross(_AHEAD, (0, 0, 1)) / np.hypot(*_AHEAD[:2])
_AXES = np.array([_RIGHT, np.cross(_AHEAD, _RIGHT), _AHEAD])


def draw(
    kinematics: ArmKinematics,
    state: TableState,
    bins: Floats,
    row: int,
    goal: Floats | None,
    belt: Scene | None,
) -> Image:
    """RGB. `goal` is a point. A `belt` and its tunnel are drawn in place of the bin."""
    cube = CUBE_EDGE * BOX_CORNERS @ to_matrix(state.cube_orientation)[row].T
    turn = to_matrix(from_yaw(bins[:, 3]))[row]
    boxes = [(box, ARM_COLOUR) for box in kinematics.box_corners(state.joint_angles[[row]])[0]]
    if belt is None:
        boxes += [(box_points(wall) @ turn.T + bins[row, :3], BIN_COLOUR) for wall in BIN_WALLS]
    elif belt.tunnel:
        boxes.append((belt.tunnel.centre + belt.tunnel.size * BOX_CORNERS, TUNNEL_COLOUR))
    if belt is None or not belt.hides(state.cube_position)[row]:
        boxes.append((cube + state.cube_position[row], CUBE_COLOUR))
    if goal is not None:
        boxes.append((goal[:3] + GOAL_SIZE * BOX_CORNERS, (*np.divide(GOAL, 255), 1)))

    image = np.full((HEIGHT, WIDTH, 3), SURROUND, dtype=np.uint8)
    _fill(image, TABLE, FLOOR)
    if belt is not None:
        _fill(image, (belt.surface.centre + belt.surface.size * BOX_CORNERS) * (1, 1, 0), BELT)
    for corners, _ in boxes:
        _fill(image, corners * (1, 1, 0), SHADOW)
    for corners, colour in sorted(boxes, key=lambda box: -np.linalg.norm(box[0].mean(0) - EYE)):
        for face in corners[FACES]:
            outward = face.mean(axis=0) - corners.mean(axis=0)
            if outward @ (EYE - face[0]) > 0:
                shade = 0.7 + 0.3 * outward @ LIGHT / np.linalg.norm(outward)
                _fill(image, face, tuple(255 * shade * part for part in colour[:3]))
    return image


def _fill(image: Image, points: Floats, colour: tuple[float, ...]) -> None:
    seen = (points - EYE) @ _AXES.T
    pixels = FOCAL_PX * seen[:, :2] / np.maximum(seen[:, 2:], 0.05) + (WIDTH / 2, HEIGHT / 2)
    outline = cv2.convexHull((pixels * (1 << SUBPIXEL_BITS)).astype(np.int32))
    cv2.fillConvexPoly(image, outline, colour, cv2.LINE_AA, SUBPIXEL_BITS)
