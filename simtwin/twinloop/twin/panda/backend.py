"""The Panda's twin as a Backend. Its sensors are exact, but for what a tunnel hides."""

from typing import TYPE_CHECKING

import numpy as np
from pydantic import Field

from twinloop.control.planning.tracking import tracking_speeds
from twinloop.core.arrays import Floats, Image, Indices, with_rows
from twinloop.core.channels import (
    CUBE,
    GRIP,
    HOLDING,
    JOINT_ANGLES,
    JOINT_TARGETS,
    Reading,
    Signals,
)
from twinloop.core.rotations import to_matrix, yaw_of
from twinloop.core.schema import Schema
from twinloop.robots.panda import PANDA
from twinloop.robots.scene import CENTRE, CUBE_TILT, JOINTS, TURN, Scene
from twinloop.twin.engine import EngineName, Stepping, require_engine
from twinloop.twin.pacing import Pacer
from twinloop.twin.panda.engine import open_panda_engine

if TYPE_CHECKING:
    from twinloop.twin.panda.view import View

FRAME_RATE = 25.0
# The fingers hold the cube when it is between them, and they are told to close further than this
# but close slower than this.
SQUEEZE, STALLED_SPEED = 0.005, 0.05
# In edges of the cube: the gaps that it can fill, and how far from the grip it can be held.
GAPS, WITHIN_FINGERS = (0.8, 1.5), 0.9


class PandaTwinSettings(Schema):
    # MuJoCo steps this model several times as fast as PyBullet does.
    engine: EngineName = "mujoco"
    substeps: int = Field(default=4, ge=3, le=400)
    solver_iterations: int = Field(default=30, ge=4, le=1000)


class PandaTwin:
    commands = frozenset({JOINT_TARGETS})
    sensors = frozenset({JOINT_ANGLES, CUBE, CUBE_TILT, GRIP, HOLDING})
    frame_time = 1 / FRAME_RATE

    def __init__(self, scene: Scene, size: int, settings: PandaTwinSettings, window: bool) -> None:
        require_engine(settings.engine, window)
        self.size, self._scene = size, scene
        stepping = Stepping(self.frame_time, settings.substeps, settings.solver_iterations)
        self.engine = open_panda_engine(settings.engine, scene, size, stepping)
        self._applied: Floats = np.tile(PANDA.home, (size, 1))
        self._angles, self._speeds = self._applied, np.zeros_like(self._applied)
        # Centres and quaternions.
        self._cube: Floats = np.tile(np.eye(7)[3], (size, 1))
        self._stand = self._cube
        self._seen: Floats = np.zeros((size, 6))
        self._seen_at: Floats = np.zeros(size)
        self._held, self._stalled = np.zeros(size, dtype=bool), np.zeros(size, dtype=bool)
        self._frames, self._used, self._window = 0, False, window
        self._truth: Signals = {}
        self._pacer = Pacer()
        self._view = self._open_view() if window else None

    def seed(self, seed: int) -> None:
        self._frames = 0
        if self._used:
            self.engine.forget()
            self._used = False

    def to_start(self, rows: Indices, start: Floats) -> Reading:
        self._used, self._held[rows] = True, False
        self.engine.place(rows, start)
        pose = np.hstack([start[:, CENTRE], start[:, TURN]])
        self._applied = with_rows(self._applied, rows, start[:, JOINTS])
        self._angles = with_rows(self._angles, rows, start[:, JOINTS])
        self._speeds = with_rows(self._speeds, rows, 0)
        self._cube = with_rows(self._cube, rows, pose)
        self._stand = with_rows(self._stand, rows, pose)
        return self._reading()

    def step(self, command: Signals) -> Reading:
        self._applied = command[JOINT_TARGETS].clip(*PANDA.limits)
        speeds = tracking_speeds(self._applied, self._angles, self._speeds, PANDA.speeds)
        gap_before = self._angles[:, -1]
        self._angles, self._speeds, self._cube = self.engine.drive(speeds)
        # Over the whole frame: a belt that tugs at the cube makes the fingers chatter.
        self._stalled = gap_before - self._angles[:, -1] < STALLED_SPEED * self.frame_time
        self._frames += 1
        if self._view is not None and self._window:
            self._view.pose(self._angles[0], self._cube[0], self._stand[0], None)
            self._pacer.wait(self.frame_time)
        return self._reading()

    def truth(self) -> Signals:
        return self._truth

    def render(self, row: int, goal: Floats | None) -> Image:
        self._view = self._view or self._open_view()
        self._view.pose(self._angles[row], self._cube[row], self._stand[row], goal)
        return self._view.picture()

    def park(self) -> None:
        """Nothing moves between steps."""

    def close(self) -> None:
        self.engine.close()
        if self._view is not None:
            self._view.close()

    def _open_view(self) -> "View":
        from twinloop.twin.panda.view import View

        return View(self._scene, self._window)

    def _reading(self) -> Reading:
        time, axes = self._frames * self.frame_time, to_matrix(self._cube[:, 3:])
        pose = np.column_stack([self._cube[:, :3], yaw_of(axes), axes[:, :2, 2]])
        grip = PANDA.chain.frames(self._angles).point(-1, PANDA.grip)
        felt = {JOINT_ANGLES: self._angles, GRIP: grip, HOLDING: self._holding(grip)}
        self._truth = {**felt, CUBE: pose[:, :4], CUBE_TILT: pose[:, 4:]}
        hidden = self._scene.hides(pose)
        self._seen = np.where(hidden[:, None], self._seen, pose)
        self._seen_at = np.where(hidden, self._seen_at, time)
        seen = {CUBE: self._seen[:, :4], CUBE_TILT: self._seen[:, 4:]}
        sampled_at = dict.fromkeys(felt, np.full(self.size, time))
        sampled_at |= dict.fromkeys(seen, self._seen_at)
        return Reading(time, felt | seen, sampled_at, {JOINT_TARGETS: self._applied})

    def _holding(self, grip: Floats) -> Floats:
        gap, edge = self._angles[:, -1], self._scene.cube_edge
        squeezing = (self._stalled | self._held) & (gap - self._applied[:, -1] > SQUEEZE)
        between = np.linalg.norm(self._cube[:, :3] - grip, axis=1) < WITHIN_FINGERS * edge
        self._held = squeezing & between & (gap > GAPS[0] * edge) & (gap < GAPS[1] * edge)
        return self._held[:, None].astype(float)
