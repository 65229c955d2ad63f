"""A belt in front of an arm. Places on it are (along, across), from where the cube is put on."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from twinloop.core.arrays import Floats
from twinloop.robots.manipulator import Block
from twinloop.robots.scene import Scene

Range = tuple[float, float]
CUBE_EDGE = 0.04


@dataclass(frozen=True)
class Conveyor:
    origin: tuple[float, float]
    # A unit vector along x or y.
    direction: tuple[float, float]
    length: float
    half_width: float
    tunnel: Range
    tunnel_height: float
    # How far off the middle the cube may start.
    spread: float
    # The first stage's, then the ranges of the later ones.
    speed: float
    mass: float
    speeds: Range
    masses: Range
    drift: float
    # Whether the belt is told its speed, and reports it.
    driven: bool
    start: tuple[float, ...]
    goal: tuple[float, float, float]
    # The hand waits this far beyond the tunnel, and an action of 1 moves it by a stride.
    waiting: float
    stride: float
    seconds: float
    # The reward for gripping the cube's middle. A jaw that closes slowly would otherwise learn to
    # save time by snatching at the leading edge, where a few millimetres of error make it miss.
    centring: float = 0.0

    @cached_property
    def axes(self) -> Floats:
        """Rows: along, then across."""
        x, y = self.direction
        return np.array([[x, y], [-y, x]], dtype=float)

    def on_belt(self, points: Floats) -> Floats:
        return (points[:, :2] - self.origin) @ self.axes.T

    def from_belt(self, places: Floats) -> Floats:
        return self.origin + places @ self.axes

    def scene(self, covered: bool) -> Scene:
        belt = self._block((-2 * CUBE_EDGE, self.length), (-0.03, 0))
        tunnel = self._block(self.tunnel, (0, self.tunnel_height)) if covered else None
        return Scene(CUBE_EDGE, belt, tunnel=tunnel)

    def _block(self, along: Range, heights: Range) -> Block:
        corners = self.from_belt(np.column_stack([along, (-self.half_width, self.half_width)]))
        return Block((*corners.min(axis=0), heights[0]), (*corners.max(axis=0), heights[1]))


# The reference's figures, moved into the base frame. The belt ends short of the arm's base.
PANDA_CONVEYOR = Conveyor(
    origin=(0.9, 0.0),
    direction=(-1, 0),
    length=0.65,
    half_width=0.35,
    tunnel=(0.05, 0.35),
    tunnel_height=0.1,
    spread=0.08,
    speed=0.2,
    mass=0.5,
    speeds=(0.1, 0.375),
    masses=(0.3, 1.2),
    drift=0.125,
    driven=False,
    start=(0, 0.41, 0, -1.85, 0, 2.26, 0.79, 0),
    goal=(0.6, 0, 0.2),
    waiting=0.025,
    stride=0.05,
    seconds=12.0,
)

# It runs from the arm's right to its left. The arm starts over the place where it will wait.
SO100_CONVEYOR = Conveyor(
    origin=(0.25, -0.22),
    direction=(0, 1),
    length=0.34,
    half_width=0.05,
    tunnel=(0.05, 0.13),
    tunnel_height=0.06,
    spread=0.015,
    speed=0.05,
    mass=0.05,
    speeds=(0.03, 0.07),
    masses=(0.05, 0.05),
    drift=0,
    driven=True,
    start=(0.1, 0.15, -0.1, 1.4, 0, 0.85),
    goal=(0.25, 0.0, 0.13),
    waiting=0.07,
    stride=0.02,
    seconds=14.0,
    centring=3.0,
)
