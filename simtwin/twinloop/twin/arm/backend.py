"""An arm's twin as a Backend: a batch of arms, each drawn anew for each episode."""

import math

import numpy as np
from pydantic import Field

from twinloop.core.arrays import Floats, Image, Indices, with_rows
from twinloop.core.channels import (
    BIN,
    CUBE,
    CUBE_SIGHTING,
    GRIP,
    HOLDING,
    JOINT_ANGLES,
    JOINT_LOADS,
    JOINT_TARGETS,
    THROAT,
    TOUCHING,
    Reading,
    Signals,
)
from twinloop.core.rig import LimitsSection
from twinloop.core.rotations import from_yaw, to_matrix
from twinloop.core.schema import Schema
from twinloop.robots.arm.description import Arm
from twinloop.robots.arm.kinematics import HAND, JAW, ArmKinematics
from twinloop.robots.arm.table import START_BIN, START_CUBE, START_JOINTS, starts_in_hand
from twinloop.robots.scene import Scene
from twinloop.twin.arm.camera import CubeCamera
from twinloop.twin.arm.engine import TableState, open_arm_engine
from twinloop.twin.arm.variation import ArmVariation
from twinloop.twin.engine import EngineName, Stepping, default_engine
from twinloop.twin.pacing import Pacer

# The least work with which each engine's grasps hold as they do at 1 kHz.
PHYSICS_HZ = {"pybullet": 90.0, "mujoco": 150.0}
SOLVER_ITERATIONS = {"pybullet": 20, "mujoco": 20}
# The driver's own limit on how fast a target moves, in rad/s.
TARGET_SPEED = LimitsSection().max_speed


class ArmTwinSettings(Schema):
    engine: EngineName = Field(default_factory=default_engine)
    randomise: bool = True
    physics_hz: float | None = Field(default=None, ge=60, le=10_000)
    solver_iterations: int | None = Field(default=None, ge=4, le=1000)


class ArmTwin:
    commands = frozenset({JOINT_TARGETS})
    sensors = frozenset({JOINT_ANGLES, JOINT_LOADS, CUBE_SIGHTING, BIN})
    _belt: Scene | None = None

    def __init__(
        self, arm: Arm, size: int, frame_time: float, settings: ArmTwinSettings, window: bool
    ) -> None:
        self.size, self.frame_time = size, frame_time
        self._arm, self._limits, self._randomise = arm, arm.limits, settings.randomise
        self._kinematics, self._torque_caps = ArmKinematics(arm), arm.torque_caps
        self._rng = np.random.default_rng()
        name = settings.engine
        substeps = math.ceil((settings.physics_hz or PHYSICS_HZ[name]) * frame_time - 1e-9)
        iterations = settings.solver_iterations or SOLVER_ITERATIONS[name]
        stepping = Stepping(frame_time, substeps, iterations)
        self.engine = open_arm_engine(name, arm, size, stepping, window)
        self.variation = self._draw(size)
        self._camera = CubeCamera(self.variation, frame_time)
        self._applied = np.tile(arm.start, (size, 1))
        self.state = TableState(self._applied, np.zeros((size, 3)), from_yaw(np.zeros(size)))
        self._bin = self._seen_bin = np.zeros((size, 4))
        self._frames, self._used, self._just_placed = 0, False, np.ones(size, dtype=bool)
        self._pacer = Pacer() if window else None

    def seed(self, seed: int) -> None:
        self._rng, self._frames = np.random.default_rng(seed), 0
        if self._used:
            self.engine.forget()
            self._used = False

    def to_start(self, rows: Indices, start: Floats) -> Reading:
        """Teleport, as a new arm with a new camera."""
        self._used = True
        self.variation.overwrite(rows, self._draw(len(rows)))
        placed, targets = start.copy(), start[:, START_JOINTS].copy()
        placed[:, START_JOINTS] -= self.variation.offset[rows]
        cube = placed[:, START_CUBE]
        if (held := starts_in_hand(cube)).any():
            links = self._kinematics.frames(placed[held, START_JOINTS])
            cube[held, :3] = links.point(HAND, self._arm.hand.grip)
            targets[held, JAW] = self._arm.hand.closed
        self._just_placed[rows] = True
        self._applied = with_rows(self._applied, rows, targets)
        self.engine.place(rows, placed, self.variation)
        self.state = TableState(
            with_rows(self.state.joint_angles, rows, placed[:, START_JOINTS]),
            with_rows(self.state.cube_position, rows, cube[:, :3]),
            with_rows(self.state.cube_orientation, rows, from_yaw(cube[:, 3])),
        )
        self._bin = with_rows(self._bin, rows, start[:, START_BIN])
        self._seen_bin = with_rows(self._seen_bin, rows, self._camera.biased(rows, self._bin[rows]))
        self._camera.reset(rows, cube, self._frames * self.frame_time)
        self._measure()
        return self._reading()

    def step(self, command: Signals) -> Reading:
        stride = TARGET_SPEED * self.frame_time
        wanted = command[JOINT_TARGETS].clip(*self._limits)
        self._applied = self._applied + (wanted - self._applied).clip(-stride, stride)
        self.state = self.engine.drive(self._applied - self.variation.offset - self._slack())
        self._frames += 1
        self._just_placed[:] = False
        self._measure()
        self._camera.update(self._cube, self._links, self._frames * self.frame_time, self._rng)
        if self._pacer is not None:
            self._pacer.wait(self.frame_time)
        return self._reading()

    def truth(self) -> Signals:
        # An engine's contacts are those of its last step, which may be another episode's.
        at_start = starts_in_hand(self._cube)[:, None]
        fingers = np.where(self._just_placed[:, None], at_start, self.engine.fingers_on_cube())
        return {
            JOINT_ANGLES: self.state.joint_angles,
            CUBE: self._cube,
            BIN: self._bin,
            GRIP: self._links.point(HAND, self._arm.hand.grip),
            THROAT: self._links.point(HAND, self._arm.hand.throat),
            TOUCHING: fingers.any(axis=1, keepdims=True).astype(float),
            HOLDING: fingers.all(axis=1, keepdims=True).astype(float),
        }

    def render(self, row: int, goal: Floats | None) -> Image:
        # Imported late, to keep OpenCV out of training's worker processes.
        from twinloop.twin.arm.view import draw

        return draw(self._kinematics, self.state, self._bin, row, goal, self._belt)

    def park(self) -> None:
        """Nothing moves between steps."""

    def close(self) -> None:
        self.engine.close()

    def _draw(self, count: int) -> ArmVariation:
        return ArmVariation.draw(count, len(self._arm.joints), self._rng, self._randomise)

    def _slack(self) -> Floats:
        """The shaft takes up the play on the side that it pulls toward, unseen by the encoder."""
        play = self._arm.servo.backlash / 2 * self.variation.backlash_scale
        return (self._applied - self.variation.offset - self.state.joint_angles).clip(-play, play)

    def _measure(self) -> None:
        self._links = self._kinematics.frames(self.state.joint_angles)
        # A cube looks the same after a quarter turn, whichever face is up.
        axes = to_matrix(self.state.cube_orientation)
        yaw = np.angle(((axes[:, 0] + 1j * axes[:, 1]) ** 4).sum(axis=1)) / 4
        self._cube = np.column_stack([self.state.cube_position, yaw])

    def _reading(self) -> Reading:
        servo = self._arm.servo
        time, tick = self._frames * self.frame_time, 2 * np.pi / servo.ticks_per_turn
        shaft = self.state.joint_angles + self.variation.offset + self._slack()
        duty = servo.p_gain * servo.duty_per_rad * np.abs(self._applied - shaft)
        values = {
            JOINT_ANGLES: (shaft / tick).round() * tick,
            JOINT_LOADS: np.minimum(duty, self._torque_caps),
            CUBE_SIGHTING: self._camera.cube,
            BIN: self._seen_bin,
        }
        sampled_at = dict.fromkeys(values, np.full(self.size, time))
        sampled_at[CUBE_SIGHTING] = self._camera.seen_at
        return Reading(time, values, sampled_at, {JOINT_TARGETS: self._applied})
