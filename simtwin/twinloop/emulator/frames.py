"""Draws what the emulated webcam sees. Only the robot's window is redrawn for each frame.

Blur acts on light and the gamma curve comes after it, as in a real camera, so white bleeds
into black. The rolling shutter skews a moving marker; the pose given is the one at the moment
that the marker's middle row is exposed.
"""

import math

import cv2
import numpy as np

from twinloop.core.arena import Arena
from twinloop.core.arrays import Floats, Image
from twinloop.emulator import scenery
from twinloop.emulator.optics import Optics

LIMB_WIDTH = 0.014
COVER = 0.3  # the reflectance of a hand
FLICKER = 0.01  # of brightness from frame to frame
SUBPIXEL_BITS = 4
SWEEP_STEP = 0.01  # radians of rotation blur between cached textures


class FrameRenderer:
    """`marker_size` is the side of the robot's black square. `optics` changes with each bump."""

    def __init__(
        self, optics: Optics, arena: Arena, marker_size: float = 0.07, seed: int = 0
    ) -> None:
        self.optics = optics
        self._arena = arena
        self._marker_size = marker_size
        self._rays = optics.pixel_rays()
        x, y = self._rays[..., 0], self._rays[..., 1]
        across, down = optics.light_slope.tolist()
        light = (1 + across * x + down * y) * (1 - optics.vignetting * (x * x + y * y))
        self._light = (light * optics.white**2).astype(np.float32)
        self._noise = _noise_bank(optics)
        self._cards: dict[int, Floats] = {}
        self._paint_background()
        self.reseed(seed)

    def reseed(self, seed: int) -> None:
        """Start the noise afresh. The camera stays where it is."""
        self._rng = np.random.default_rng(seed)

    def bump(self, angle: float = 0.02, shift: float = 0.005) -> None:
        """Knock the camera for good, by `angle` radians and `shift` metres in random directions."""
        turn, move = (vector / np.linalg.norm(vector) for vector in self._rng.normal(size=(2, 3)))
        self.optics = self.optics.knocked(turn * angle, move * shift)
        self._paint_background()

    def render(
        self,
        marker_position: Floats,
        marker_rotation: Floats,
        limbs: Floats,
        velocity: Floats,
        covered: bool = False,
    ) -> Image:
        """A grey frame. Everything is in the arena's frame.

        The columns of `marker_rotation` are the body's forward, left and up. `limbs` is
        (K, 2, 3), the ends of each segment. `velocity` is the marker's vx, vy and yaw rate.
        """
        optics = self.optics
        smear = np.array([velocity[0], velocity[1], 0]) * optics.exposure
        points = np.vstack([marker_position, marker_position + smear, limbs.reshape(-1, 3)])
        pixels = optics.project(points)
        smear_px = pixels[1] - pixels[0]
        px_per_metre = optics.focal[0] / max(0.1, math.dist(marker_position, optics.position))
        fringe = math.hypot(*smear_px) / 2 + 4 * optics.blur_px + 1
        card_reach = 0.9 * self._marker_size * px_per_metre
        limb_width = LIMB_WIDTH * px_per_metre
        extent = np.vstack([pixels, pixels[0] - card_reach, pixels[0] + card_reach])
        area = scenery.window(optics, extent, fringe + limb_width)

        frame = self._background.copy()
        if frame[area].size:
            streak = _streak(smear_px)
            view = self._empty.copy()
            _draw_limbs(view, area, pixels[2:], limb_width, streak)
            under_card = scenery.window(optics, pixels[:1], card_reach + fringe)
            facing = (optics.position - marker_position) @ marker_rotation[:, 2] > 0
            if view[under_card].size:
                rays = self._rolled_rays(under_card, pixels[0], smear_px, velocity[2])
                to_card = scenery.ray_to_card(
                    optics, marker_position, marker_rotation, self._marker_size
                )
                layer = scenery.look_up(self._swept_card(velocity[2]), rays, to_card)
                shade, opacity = cv2.split(cv2.filter2D(layer, -1, streak))
                if covered or not facing:
                    shade = opacity * COVER
                view[under_card] += shade - view[under_card] * opacity
            self._develop(view, area, frame)
        return self._with_noise(frame)

    def render_sheet(self, print_: Floats, origin: Floats, axes: Floats) -> Image:
        """A flat sheet held over the arena, its texel (u, v) at `origin + axes @ (u, v)`.

        `print_` is (rows, columns, 2), as a card is.
        """
        layer = scenery.look_up(print_, self._rays, self.optics.ray_to_plane(origin, axes))
        return self._with_noise(self._developed(self._empty * (1 - layer[..., 1]) + layer[..., 0]))

    def _paint_background(self) -> None:
        self._empty = scenery.empty_arena(self.optics, self._arena, self._rays)
        self._background = self._developed(self._empty)

    def _developed(self, view: Floats) -> Image:
        frame = np.empty(view.shape, np.uint8)
        self._develop(view, (slice(0, view.shape[0]), slice(0, view.shape[1])), frame)
        return frame

    def _develop(self, view: Floats, area: tuple[slice, slice], frame: Image) -> None:
        """Reflectance to grey levels in `area`: lens blur, light, and a gamma of 2."""
        reach = math.ceil(3 * self.optics.blur_px)
        # Blurred with its surroundings, so that the window leaves no seam.
        wider = tuple(slice(max(0, side.start - reach), side.stop + reach) for side in area)
        inner = tuple(
            slice(side.start - outer.start, side.stop - outer.start)
            for side, outer in zip(area, wider, strict=True)
        )
        blurred = cv2.GaussianBlur(view[wider], (2 * reach + 1,) * 2, self.optics.blur_px)
        frame[area] = cv2.convertScaleAbs(cv2.sqrt(blurred[inner] * self._light[area]))

    def _rolled_rays(
        self, area: tuple[slice, slice], centre: Floats, smear_px: Floats, yaw_rate: float
    ) -> Floats:
        """Rays displaced against the marker's motion, by how late each row is exposed."""
        optics, (rows, columns) = self.optics, area
        below = np.arange(rows.start, rows.stop) - centre[1]
        beside = np.arange(columns.start, columns.stop) - centre[0]
        late = below * optics.readout / optics.size[1]
        speed_x, speed_y = smear_px / optics.exposure
        rays = self._rays[area].copy()
        rays[..., 0] -= (late * (speed_x + yaw_rate * below) / optics.focal[0])[:, None]
        rays[..., 1] -= np.outer(late, (speed_y - yaw_rate * beside) / optics.focal[1])
        return rays

    def _swept_card(self, yaw_rate: float) -> Floats:
        """The robot's card, blurred by turning during the exposure."""
        steps = min(50, round(abs(yaw_rate) * self.optics.exposure / SWEEP_STEP))
        if steps not in self._cards:
            card, middle = scenery.card(1), (scenery.CARD_TEXELS - 1) / 2
            angles = np.degrees((np.arange(7) - 3) / 7 * steps * SWEEP_STEP)
            turns = [cv2.getRotationMatrix2D((middle, middle), angle, 1) for angle in angles]
            swept = np.mean([cv2.warpAffine(card, turn, card.shape[:2]) for turn in turns], axis=0)
            side_px = self._marker_size * self.optics.focal[0] / self.optics.position[2]
            self._cards[steps] = scenery.softened(swept, 8 * scenery.TEXELS_PER_CELL / side_px)
        return self._cards[steps]

    def _with_noise(self, frame: Image) -> Image:
        height, width = frame.shape
        top, left = self._rng.integers((height, width))
        noise = self._noise[top : top + height, left : left + width]
        gain = self._rng.normal(1, FLICKER)
        return np.asarray(cv2.addWeighted(frame, gain, noise, 1 / 4, -128 / 4))


def _noise_bank(optics: Optics) -> Image:
    """Twice the frame each way, in quarters of a grey level about 128."""
    width, height = optics.size
    rng = np.random.default_rng(optics.scenery_seed)
    white = rng.standard_normal((2 * height, 2 * width), np.float32)
    # Demosaicing shares noise among neighbours, so that it averages out more slowly.
    grain = np.asarray(cv2.GaussianBlur(white, (3, 3), 0.6))
    return np.clip(128.5 + grain * (4 * optics.noise / grain.std()), 0, 255).astype(np.uint8)


def _streak(smear_px: Floats) -> Floats:
    """The kernel of a steady move during the exposure, centred on its middle."""
    smear_px = np.clip(smear_px, -60, 60)
    path = np.linspace(-0.5, 0.5, 33)[1::2, None] * smear_px
    shares = []
    for along in path.T:
        reach = math.ceil(abs(along[0]))
        shares.append(np.maximum(0, 1 - np.abs(along[:, None] - np.arange(-reach, reach + 1))))
    return (shares[1].T @ shares[0] / len(path)).astype(np.float32)


def _draw_limbs(
    view: Floats, area: tuple[slice, slice], ends: Floats, width: float, streak: Floats
) -> None:
    mask = np.zeros(view[area].shape, np.uint8)
    fixed_point = (ends - (area[1].start, area[0].start)) * (1 << SUBPIXEL_BITS)
    segments = list(fixed_point.astype(np.int32).reshape(-1, 2, 2))
    cv2.polylines(mask, segments, False, (255,), max(1, round(width)), cv2.LINE_8, SUBPIXEL_BITS)
    opacity = np.asarray(cv2.filter2D(mask, -1, streak)).astype(np.float32) / 255
    view[area] += (scenery.PLASTIC - view[area]) * opacity
