"""What the emulated camera looks at, as reflectance from 0 to 1: printed markers and the floor."""

from functools import cache

import cv2
import numpy as np

from twinloop.core.arena import Arena
from twinloop.core.arrays import Floats
from twinloop.emulator.optics import Optics

# Matched to a photograph of the reference arena, a cardboard box on a dark floor.
INK, PAPER, CARDBOARD, ROOM, PLASTIC = 0.05, 1.0, 0.48, 0.04, 0.02
CORNER_SHARE = 0.065  # a corner marker's side over the arena's longer side
CORNER_IDS = (3, 2, 5, 4)

TEXELS_PER_CELL = 12
MARGIN_TEXELS = 8  # the white rim is narrower than the whole cell that ArUco asks for
CLEAR_TEXELS = 20  # room round the card for it to turn and blur in
CARD_TEXELS = 8 * TEXELS_PER_CELL + 2 * (MARGIN_TEXELS + CLEAR_TEXELS)
FLOOR_TEXELS = 1000


@cache
def card(marker_id: int) -> Floats:
    """(CARD_TEXELS, CARD_TEXELS, 2): reflectance times opacity, and opacity."""
    dictionary = cv2.aruco.getPredefinedDictionary(cv2.aruco.DICT_6X6_250)
    white = np.asarray(dictionary.generateImageMarker(marker_id, 8 * TEXELS_PER_CELL)) > 0
    printed = np.pad(np.where(white, PAPER, INK), MARGIN_TEXELS, constant_values=PAPER)
    layers = [np.pad(layer, CLEAR_TEXELS) for layer in (printed, np.ones_like(printed))]
    return np.dstack(layers).astype(np.float32)


def ray_to_card(optics: Optics, position: Floats, rotation: Floats, size: float) -> Floats:
    """The homography from rays to a card's texels. The print's left edge faces the body's x."""
    axes = rotation[:, :2] * (-1, 1) * size / (8 * TEXELS_PER_CELL)
    return optics.ray_to_plane(position - axes.sum(axis=1) * (CARD_TEXELS - 1) / 2, axes)


def look_up(texture: Floats, rays: Floats, ray_to_texel: Floats, outside: float = 0) -> Floats:
    """The texture as each of the (height, width, 2) rays meets it."""
    texels = cv2.perspectiveTransform(rays, ray_to_texel)
    # The stubs insist on a second map, which two channels make needless.
    seen = cv2.remap(texture, texels, None, cv2.INTER_LINEAR, borderValue=(outside,) * 2)  # type: ignore[call-overload]
    return np.asarray(seen)


def softened(texture: Floats, texels_per_pixel: float) -> Floats:
    """Averaged over about a pixel's area, so that sampling it does not alias."""
    return np.asarray(cv2.GaussianBlur(texture, (0, 0), max(0.5, 0.35 * texels_per_pixel)))


def window(optics: Optics, pixels: Floats, margin: float) -> tuple[slice, slice]:
    """Rows and columns of the frame within `margin` of the (N, 2) pixels; perhaps none."""
    bounds = np.array([pixels.min(axis=0) - margin, pixels.max(axis=0) + margin + 1])
    (left, top), (right, bottom) = np.clip(bounds, 0, optics.size).astype(int).tolist()
    return slice(top, bottom), slice(left, right)


def empty_arena(optics: Optics, arena: Arena, rays: Floats) -> Floats:
    """(height, width) reflectance of the arena without the robot."""
    rng = np.random.default_rng(optics.scenery_seed)
    longer = max(arena.length, arena.width)
    texel = 2.2 * longer / FLOOR_TEXELS
    origin = np.array([arena.length / 2 - 1.1 * longer, arena.width / 2 - 1.1 * longer, 0])
    floor = _floor(rng, arena.length / texel, arena.width / texel)
    view = look_up(floor, rays, optics.ray_to_plane(origin, np.eye(3, 2) * texel), ROOM)

    # A fisheye lens shrinks the edge of the picture, so its owner prints larger markers.
    size = CORNER_SHARE * longer * (1.5 if optics.fisheye else 1)
    places = np.array([[0, 0], [1, 0], [1, 1], [0, 1]]) * (arena.length, arena.width)
    for marker_id, place in zip(CORNER_IDS, places + optics.corner_errors, strict=True):
        position = np.append(place, 0)
        yaw = rng.integers(4) * np.pi / 2 + rng.normal(0, 0.04)
        rotation = np.asarray(cv2.Rodrigues(np.array([0, 0, yaw]))[0])
        side_px = size * optics.focal[0] / np.linalg.norm(position - optics.position)
        area = window(optics, optics.project(position[None]), 1.2 * side_px)
        if view[area].size:
            texture = softened(card(marker_id), 8 * TEXELS_PER_CELL / side_px)
            layer = look_up(texture, rays[area], ray_to_card(optics, position, rotation, size))
            view[area] = view[area] * (1 - layer[..., 1]) + layer[..., 0]
    return view


def _floor(rng: np.random.Generator, length: float, width: float) -> Floats:
    """A stained, creased and holed box amid cables, seen from above. Sizes are in texels."""
    floor = np.full((FLOOR_TEXELS, FLOOR_TEXELS), ROOM, np.float32)
    half, middle = np.array([length, width]) / 2, FLOOR_TEXELS / 2
    for _ in range(60):
        cable = rng.uniform(0, FLOOR_TEXELS, 2) + rng.normal(0, 8, (12, 2)).cumsum(0).cumsum(0)
        shade = (rng.uniform(0, 0.7) ** 2,)
        cv2.polylines(floor, [cable.astype(np.int32)], False, shade, int(rng.integers(1, 6)))
    for rim, shade_of_box in ((70, 0.5), (32, 0.25), (29, 1.0)):
        low, high = (middle + np.outer([-1, 1], half + rim)).astype(int).tolist()
        cv2.rectangle(floor, low, high, (CARDBOARD * shade_of_box,), cv2.FILLED)
    for x, y in (middle + rng.uniform(-0.8, 0.8, (6, 2)) * half).astype(int).tolist():
        cv2.circle(floor, (x, y), 4, (ROOM,), cv2.FILLED)
    floor[(middle + rng.uniform(-0.7, 0.7, 3) * half[1]).astype(int)] *= 0.8
    for cells, depth in ((12, 0.06), (250, 0.025)):
        stains = rng.normal(1, depth, (cells, cells)).astype(np.float32)
        floor *= cv2.resize(stains, floor.shape, interpolation=cv2.INTER_CUBIC)
    return softened(floor, 2)
