"""The twin as a Backend: a batch of robots, each drawn anew for each episode."""

import math
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
from pydantic import Field

from twinloop.core.arena import Arena
from twinloop.core.arrays import Floats, Image, Indices, with_rows
from twinloop.core.channels import (
    FEET,
    JOINT_TARGETS,
    MARKER_TIMEOUT,
    ORIENTATION,
    POSE,
    TURN_RATE,
    Channel,
    Reading,
    Signals,
)
from twinloop.core.schema import Schema
from twinloop.robots.description import Robot
from twinloop.twin.bodies import Bodies
from twinloop.twin.delay_line import DelayLine
from twinloop.twin.engine import EngineName, Stepping, default_engine, open_engine
from twinloop.twin.sensors import CameraModel, ImuModel
from twinloop.twin.variation import Ranges, Variation

if TYPE_CHECKING:
    from twinloop.twin.view import View

# The spread in x, y and yaw that walking home leaves on the emulator, rounded up.
HOMING_SPREAD = np.array([0.005, 0.005, 0.04])
# Past about 60 degrees of tilt the camera cannot read the marker.
MIN_VISIBLE_UPRIGHTNESS = 0.5
# The least work that keeps each engine's gait speed near that of a 1 kHz run.
PHYSICS_HZ = 60.0
SOLVER_ITERATIONS = {"pybullet": 8, "mujoco": 20}


class TwinSettings(Schema):
    engine: EngineName = Field(default_factory=default_engine)
    randomise: bool = True
    # When given, the servo model also runs at this rate, and not once for each frame.
    physics_hz: float | None = Field(default=None, ge=30, le=10_000)
    solver_iterations: int | None = Field(default=None, ge=4, le=1000)


class TwinBackend:
    def __init__(
        self,
        robot: Robot,
        arena: Arena,
        size: int,
        frame_time: float,
        settings: TwinSettings,
        sensors: frozenset[Channel],
        ranges: Ranges | None = None,
        window: bool = False,
    ) -> None:
        """Models the camera, and those of the other `sensors` that a legged robot can have."""
        self.size, self.frame_time = size, frame_time
        self.commands = frozenset({JOINT_TARGETS})
        self.sensors = sensors & {ORIENTATION, TURN_RATE, FEET} | {POSE}
        self._has_imu = bool(self.sensors & {ORIENTATION, TURN_RATE})
        ranges = ranges or Ranges()
        self._ranges = ranges if settings.randomise else ranges.middle()
        self._standing, self._limits = robot.standing, robot.limits
        self._rng = np.random.default_rng()
        self._frames = 0

        steps = math.ceil((settings.physics_hz or PHYSICS_HZ) * frame_time - 1e-9)
        self._slices, substeps = (steps, 1) if settings.physics_hz else (1, steps)
        iterations = settings.solver_iterations or SOLVER_ITERATIONS[settings.engine]
        stepping = Stepping(frame_time / self._slices, substeps, iterations)
        engine = open_engine(settings.engine, robot, size, stepping, window)
        self.variation = self._draw(size)
        self.bodies = Bodies(robot, engine, self.variation, stepping.duration, real_time=window)
        self._camera = CameraModel(self.variation, frame_time, ranges.camera_delay[1])
        self._imu = ImuModel(self.variation, frame_time)
        self._sent = DelayLine(size, len(robot.joints), frame_time, ranges.command_delay[1])
        self._applied = np.tile(self._standing, (size, 1))
        self._used = False
        self._robot, self._arena = robot, arena

    def seed(self, seed: int) -> None:
        self._rng = np.random.default_rng(seed)
        self._frames = 0
        if self._used:
            self.bodies.engine.forget()
            self._used = False

    def to_start(self, rows: Indices, start: Floats) -> Reading:
        """Teleport, as a new robot, to where walking home might have ended."""
        fresh = self._draw(len(rows))
        pose = start + HOMING_SPREAD * self._rng.standard_normal(start.shape)
        return self.place(rows, pose, fresh)

    def place(self, rows: Indices, pose: Floats, robots: Variation) -> Reading:
        """Stand these very robots exactly here. Their delays must lie within the ranges."""
        self._used = True
        self.variation.overwrite(rows, robots)
        self.bodies.place(rows, pose, self._rng)
        self._sent.fill(rows, self._standing)
        self._applied = with_rows(self._applied, rows, self._standing)
        self._camera.reset(rows, pose, self._frames * self.frame_time)
        if self._has_imu:
            self._imu.reset(rows, self.bodies.state.orientation[rows])
        return self._reading()

    def step(self, command: Signals) -> Reading:
        if not self._used:
            # A robot that walks to its first start is put down in the middle of the floor.
            middle = [self._arena.length / 2, self._arena.width / 2, 0.0]
            self.to_start(np.arange(self.size), np.tile(middle, (self.size, 1)))
        self._applied = np.minimum(
            np.maximum(command[JOINT_TARGETS], self._limits[0]), self._limits[1]
        )
        self._sent.push(self._applied)
        for index in range(self._slices):
            self._advance(index * self.frame_time / self._slices)
        self._frames += 1
        visible = self.bodies.rotation[:, 2, 2] > MIN_VISIBLE_UPRIGHTNESS
        time = self._frames * self.frame_time
        self._camera.update(self.bodies.marker_pose(), visible, time, self._rng)
        if self._has_imu:
            self._imu.update(self.bodies.state.orientation, self._rng)
        return self._reading()

    def truth(self) -> Signals:
        return self.bodies.truth(feet=FEET in self.sensors)

    def render(self, row: int, goal: Floats | None) -> Image:
        return self._view.draw(self.bodies, row, goal)

    @cached_property
    def _view(self) -> "View":
        # Imported late, to keep OpenCV out of training's worker processes.
        from twinloop.twin.view import View

        return View(self._robot, self._arena)

    def park(self) -> None:
        """Nothing moves between steps."""

    def close(self) -> None:
        self.bodies.engine.close()

    def _draw(self, count: int) -> Variation:
        return Variation.draw(self._ranges, count, len(self._standing), self._rng)

    def _advance(self, since_sent: float) -> None:
        age = self.variation.command_delay - since_sent
        self.bodies.advance(lambda elapsed: self._sent.held(age - elapsed))

    def _reading(self) -> Reading:
        time = self._frames * self.frame_time
        values = {POSE: self._camera.pose}
        if self._has_imu:
            values |= {ORIENTATION: self._imu.orientation, TURN_RATE: self._imu.turn_rate}
        if FEET in self.sensors:
            values[FEET] = self.bodies.feet_down().astype(float)
        sampled_at = dict.fromkeys(values, np.full(self.size, time)) | {POSE: self._camera.seen_at}
        unseen = (time - self._camera.seen_at > MARKER_TIMEOUT).nonzero()[0].tolist()
        faults = dict.fromkeys(unseen, "The robot's marker is not seen.")
        return Reading(time, values, sampled_at, {JOINT_TARGETS: self._applied}, faults)
