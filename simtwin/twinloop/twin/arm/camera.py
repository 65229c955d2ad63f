"""What a camera makes of the cube: late, noisy, a little off, and maybe hidden by the hand."""

import numpy as np

from twinloop.core.arrays import Flags, Floats, Indices, with_rows
from twinloop.robots.arm.kinematics import HAND
from twinloop.robots.arm.table import CUBE_EDGE
from twinloop.robots.chain import Frames
from twinloop.twin.arm.variation import LONGEST_CAMERA_DELAY, ArmVariation
from twinloop.twin.delay_line import DelayLine

# The hand as a row of balls, from the wrist to between the fingers, in its own frame.
HAND_POINTS = np.array([[x, 0, 0] for x in (-0.06, -0.02, 0.02, 0.055)])


class CubeCamera:
    def __init__(self, variation: ArmVariation, frame_time: float) -> None:
        self._variation = variation
        size = len(variation.dropout)
        # The cube's pose, and whether it was in view.
        self._past = DelayLine(size, 5, frame_time, LONGEST_CAMERA_DELAY)
        self.cube: Floats = np.zeros((size, 4))
        self.seen_at: Floats = np.zeros(size)

    def biased(self, rows: Indices, pose: Floats) -> Floats:
        return np.column_stack([pose[:, :2] + self._variation.camera_bias[rows], pose[:, 2:]])

    def reset(self, rows: Indices, cube: Floats, time: float) -> None:
        """An episode begins with the cube having been seen."""
        self._past.fill(rows, np.column_stack([cube, np.zeros(len(rows))]))
        self.cube = with_rows(self.cube, rows, self.biased(rows, cube))
        self.seen_at = with_rows(self.seen_at, rows, time)

    def update(self, cube: Floats, frames: Frames, time: float, rng: np.random.Generator) -> None:
        variation = self._variation
        self._past.push(np.column_stack([cube, self._in_view(cube, frames)]))
        late = self._past.held(variation.camera_delay)
        error = rng.standard_normal(cube.shape)
        error[:, :3] *= variation.position_noise
        error[:, 3:] *= variation.yaw_noise
        error[:, :2] += variation.camera_bias
        seen = (late[:, 4] > 0) & (rng.random(len(cube)) >= variation.dropout[:, 0])
        self.cube = np.where(seen[:, None], late[:, :4] + error, self.cube)
        self.seen_at = np.where(seen, time, self.seen_at)

    def _in_view(self, cube: Floats, frames: Frames) -> Flags:
        marker = cube[:, :3] + (0, 0, CUBE_EDGE / 2)
        sight = self._variation.camera_position - marker
        sight /= np.linalg.norm(sight, axis=1, keepdims=True)
        balls = frames.points(HAND, HAND_POINTS) - marker[:, None]
        along = np.maximum(balls @ sight[:, :, None], 0)[..., 0]
        off_line = np.einsum("nbk,nbk->nb", balls, balls) - along * along
        radius = self._variation.hiding_radius
        return (off_line > radius * np.abs(radius)).all(axis=1)
