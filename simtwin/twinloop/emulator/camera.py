"""The emulated webcam's timing: its own frame rate, and frames that arrive late."""

from collections import deque
from dataclasses import dataclass

import numpy as np

from twinloop.core.arrays import Floats
from twinloop.emulator.frames import FrameRenderer
from twinloop.twin.bodies import Bodies
from twinloop.twin.engine import BodyState
from twinloop.vision.frames import Frame

ARRIVAL_JITTER = 0.003


@dataclass(frozen=True)
class _Exposure:
    arrives_at: float
    state: BodyState
    rotation: Floats
    marker_position: Floats
    velocity: Floats
    covered: bool


class EmulatedCamera:
    """A FrameSource. Only the frames that somebody asks for are rendered."""

    def __init__(
        self,
        renderer: FrameRenderer,
        bodies: Bodies,
        period: float,
        delay: float,
        rng: np.random.Generator,
    ) -> None:
        # Faults, for tests to switch on.
        self.frozen = False
        self.marker_covered = False
        self.renderer = renderer
        self._bodies, self._period, self._delay, self._rng = bodies, period, delay, rng
        self._expose_at = rng.uniform(0, period)
        self._on_the_way: deque[_Exposure] = deque()
        self._arrived: _Exposure | None = None
        self._frame: Frame | None = None

    def advance(self, time: float, marker_velocity: Floats) -> None:
        if time >= self._expose_at:
            self._expose_at += self._period
            bodies = self._bodies
            self._on_the_way.append(
                _Exposure(
                    arrives_at=time + self._delay + self._rng.uniform(0, ARRIVAL_JITTER),
                    state=bodies.state,
                    rotation=bodies.rotation,
                    marker_position=bodies.marker_position()[0],
                    velocity=marker_velocity,
                    covered=self.marker_covered,
                )
            )
        while self._on_the_way and self._on_the_way[0].arrives_at <= time:
            exposure = self._on_the_way.popleft()
            if not self.frozen:
                self._arrived = exposure

    def latest(self) -> Frame | None:
        if (seen := self._arrived) is not None:
            limbs = self._bodies.kinematics.world_segments(
                seen.state.joint_angles, seen.state.position, seen.rotation
            )
            image = self.renderer.render(
                seen.marker_position, seen.rotation[0], limbs[0], seen.velocity, seen.covered
            )
            self._frame, self._arrived = Frame(image, seen.arrives_at), None
        return self._frame

    def close(self) -> None:
        """It holds nothing of the system's."""
