"""Servo-driven robots in a physics engine: the part that the twin and the emulator share."""

import numpy as np

from twinloop.core.arrays import Flags, Floats, Indices, with_rows
from twinloop.core.channels import FEET, JOINT_ANGLES, ORIENTATION, POSE, POSITION, Signals
from twinloop.core.rotations import from_yaw, to_matrix, wrap_angle, yaw_of
from twinloop.robots.description import Robot
from twinloop.robots.kinematics import Kinematics
from twinloop.twin.engine import BodyState, Engine
from twinloop.twin.pacing import Pacer
from twinloop.twin.servos import Servos, Signal
from twinloop.twin.variation import Variation

# A microswitch closes before the foot takes its full load.
SWITCH_TRAVEL = 0.001


class Bodies:
    def __init__(
        self, robot: Robot, engine: Engine, variation: Variation, step: float, real_time: bool
    ) -> None:
        """`real_time` slows the simulation down for somebody who is watching."""
        self._pacer = Pacer() if real_time else None
        self.engine = engine
        self.servos = Servos(robot.servo, variation, engine.has_rotors)
        self.kinematics = Kinematics(robot)
        self._robot, self._variation, self._step = robot, variation, step
        size = len(variation.offset)
        self.state = BodyState(
            np.zeros((size, 3)), from_yaw(np.zeros(size)), np.zeros_like(variation.offset)
        )
        self.rotation = to_matrix(self.state.orientation)
        self._yaw: Floats = np.zeros(size)

    def place(self, rows: Indices, pose: Floats, rng: np.random.Generator) -> None:
        """Stand these robots at rest at (x, y, yaw)."""
        angles = self.servos.settled_angles(self._robot.standing)[rows]
        position = np.column_stack([pose[:, :2], self.kinematics.hip_height(angles)])
        placed = BodyState(position, from_yaw(pose[:, 2]), angles)
        self.engine.place(rows, placed, self._variation)
        self.servos.reset(rows, angles, rng)
        self.state = BodyState(
            with_rows(self.state.position, rows, position),
            with_rows(self.state.orientation, rows, placed.orientation),
            with_rows(self.state.joint_angles, rows, angles),
        )
        self.rotation = to_matrix(self.state.orientation)
        self._yaw = with_rows(self._yaw, rows, pose[:, 2])

    def advance(self, signal: Signal) -> None:
        speeds = self.servos.speeds(self.state.joint_angles, signal, self._step)
        self.state = self.engine.drive(speeds)
        self.rotation = to_matrix(self.state.orientation)
        self._yaw = self._yaw + wrap_angle(yaw_of(self.rotation) - self._yaw)
        if self._pacer is not None:
            self._pacer.wait(self._step)

    def marker_position(self) -> Floats:
        """The marker is on top, so it sways when the body tilts."""
        return self.state.position + self._robot.marker.above_hips * self.rotation[:, :, 2]

    def marker_pose(self) -> Floats:
        pose = self.marker_position()
        pose[:, 2] = self._yaw
        return pose

    def feet_down(self) -> Flags:
        state = self.state
        gaps = self.kinematics.foot_clearance(state.joint_angles, state.position, self.rotation)
        return gaps < SWITCH_TRAVEL

    def truth(self, feet: bool) -> Signals:
        truth = {
            POSE: self.marker_pose(),
            POSITION: self.state.position,
            ORIENTATION: self.state.orientation,
            JOINT_ANGLES: self.state.joint_angles,
        }
        if feet:
            truth[FEET] = self.feet_down().astype(float)
        return truth
