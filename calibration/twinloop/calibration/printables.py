"""The markers and the ChArUco board as a PDF at true size. Lengths here are in millimetres."""

from io import BytesIO
from itertools import pairwise

import numpy as np
from matplotlib.axes import Axes
from matplotlib.backends.backend_pdf import PdfPages
from matplotlib.figure import Figure
from matplotlib.patches import PathPatch, Rectangle
from matplotlib.path import Path

from twinloop.calibration.camera.boards import printed_board
from twinloop.core.arrays import Image
from twinloop.core.errors import InputError
from twinloop.robots.arm.table import CUBE_EDGE
from twinloop.vision.floor import ROBOT_ID
from twinloop.vision.patterns import DICTIONARY
from twinloop.vision.props import BIN_ID, BIN_MARKER, CUBE_IDS, FACE_SHARE, FLAG_REACH

PAPERS = {"a4": (210.0, 297.0), "letter": (215.9, 279.4)}
MM_PER_INCH = 25.4
MIN_MARKER, MAX_CORNER_MARKER, MAX_ROBOT_MARKER = 15, 70, 140
BOARD_SQUARE = 24
BOARD_SQUARE_PX = 60  # a whole number for each cell of its markers
RULER = 150
CORNERS = {4: "top left", 5: "top right", 3: "bottom left, the origin", 2: "bottom right"}
# As the arm sees them.
TABLE_CORNERS = {5: "far left", 2: "far right", 4: "near left", 3: "near right"}
FLAG_TAB = 12.5


def printables_pdf(paper: str, robot_marker: float, corner_marker: float) -> bytes:
    """Three pages for a walker. A marker's size is the side of its black square."""
    _require_size("robot's", robot_marker, MAX_ROBOT_MARKER)
    x, y = _middle(paper)
    robot = _page(paper, "Robot marker: cut on the grey line, and stick it flat on the robot")
    _marker(robot, ROBOT_ID, x, y, robot_marker, "robot")
    front = x - robot_marker * 5 / 8 - 4
    robot.text(front, y, "FRONT of the robot", rotation=90, ha="center", va="center", size=10)
    return _with_corners_and_board(robot, paper, corner_marker, "floor", CORNERS)


def arm_printables_pdf(paper: str, corner_marker: float) -> bytes:
    """Three pages for an arm's table."""
    x, y = _middle(paper)
    props = _page(paper, "Cube and bin: cut on the grey lines. Any face takes any of the six")
    for index, marker_id in enumerate(CUBE_IDS):
        across, up = 56 * (index % 3 - 1), 85 - 56 * (index // 3)
        _marker(props, marker_id, x + across, y + up, 1000 * FACE_SHARE * CUBE_EDGE, "cube")
    size, wall, y = 1000 * BIN_MARKER, x - 1000 * FLAG_REACH, y - 55
    _marker(props, BIN_ID, x, y, size, "the bin's flag, on stiff card", tab=FLAG_TAB)
    props.vlines(wall, y - size * 5 / 8, y + size * 5 / 8, "0.75", "dashed", linewidth=0.4)
    words = (
        "Tape the tab on the middle of the left rim, level,\n"
        "with the dashed line on the wall's outer face"
    )
    props.text(wall - FLAG_TAB - 6, y, words, rotation=90, ha="center", va="center", size=9)
    return _with_corners_and_board(props, paper, corner_marker, "table", TABLE_CORNERS)


def _with_corners_and_board(
    first: Axes, paper: str, corner_marker: float, surface: str, places: dict[int, str]
) -> bytes:
    _require_size("corner", corner_marker, MAX_CORNER_MARKER)
    (x, y), board, file = _middle(paper), printed_board(), BytesIO()
    corners = _page(
        paper, f"Corner markers: cut on the grey lines, and stick them flat on the {surface}"
    )
    for index, (marker_id, place) in enumerate(places.items()):
        across, up = 48 * (2 * (index % 2) - 1), 54 * (1 - 2 * (index // 2))
        _marker(corners, marker_id, x + across, y + up, corner_marker, place)
    sheet = _page(paper, f"{board}, {BOARD_SQUARE} mm each: glue it to something stiff and flat")
    _ink(sheet, board.image(BOARD_SQUARE_PX), x, y, BOARD_SQUARE / BOARD_SQUARE_PX)
    with PdfPages(file, metadata={"Title": "twinloop printables", "CreationDate": None}) as pdf:
        for page in (first, corners, sheet):
            pdf.savefig(page.figure)
    return file.getvalue()


def _require_size(name: str, size: float, most: float) -> None:
    if not MIN_MARKER <= size <= most:
        raise InputError(
            f"The {name} marker must be from {MIN_MARKER / 1000:g} to {most / 1000:g} m "
            f"across to fit the page, not {size / 1000:g}."
        )


def _middle(paper: str) -> tuple[float, float]:
    """Of what the heading and the ruler leave."""
    width, height = PAPERS[paper]
    return width / 2, height / 2 + 8


def _page(paper: str, heading: str) -> Axes:
    width, height = PAPERS[paper]
    page = Figure(figsize=(width / MM_PER_INCH, height / MM_PER_INCH)).add_axes((0, 0, 1, 1))
    page.set(xlim=(0, width), ylim=(0, height))
    page.set_axis_off()
    page.text(width / 2, height - 14, heading, ha="center", size=10)
    marks = np.arange(RULER + 1)
    places = (width - RULER) / 2 + marks
    lengths = 2 + 1.5 * (marks % 5 == 0) + 1.5 * (marks % 10 == 0)
    page.vlines(places, 22, 22 + lengths, "black", linewidth=0.4)
    for mark in marks[::10]:
        page.text(places[mark], 18.5, str(mark), ha="center", size=7)
    advice = f"Print at 100% (actual size, not fit to page). This ruler must measure {RULER} mm."
    page.text(width / 2, 13, advice, ha="center", size=9)
    return page


def _marker(
    page: Axes, marker_id: int, x: float, y: float, size: float, place: str, tab: float = 0
) -> None:
    _ink(page, np.asarray(DICTIONARY.generateImageMarker(marker_id, 8)), x, y, size / 8)
    half = size * 5 / 8  # with one cell of white margin
    page.add_patch(
        Rectangle(
            (x - half - tab, y - half), 2 * half + tab, 2 * half, fill=False, ec="0.75", lw=0.4
        )
    )
    page.text(x, y - half - 5, f"{marker_id}: {place} ({size:g} mm)", ha="center", size=9)


def _ink(page: Axes, image: Image, x: float, y: float, mm_per_pixel: float) -> None:
    """Its black, centred on (x, y), as one path: viewers leave seams between separate ones."""
    boxes = []
    tops = [0, *(np.flatnonzero((image[1:] != image[:-1]).any(axis=1)) + 1), len(image)]
    for top, bottom in pairwise(tops):
        edges = np.flatnonzero(np.diff(np.pad(image[top] < 128, 1)))
        for left, right in edges.reshape(-1, 2):
            boxes.append([(left, top), (right, top), (right, bottom), (left, bottom)])
    from_middle = np.array(boxes) - np.array(image.shape[::-1]) / 2
    path = Path.make_compound_path_from_polys(from_middle * (1, -1) * mm_per_pixel + (x, y))
    page.add_patch(PathPatch(path, facecolor="black", linewidth=0, snap=False))
