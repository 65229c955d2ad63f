"""Bus servos for an engine whose motors can only hold a speed within a torque."""

import math

import numpy as np

from twinloop.core.arrays import Floats, Indices
from twinloop.robots.arm.description import Arm
from twinloop.robots.arm.kinematics import ArmKinematics
from twinloop.robots.chain import cross
from twinloop.twin.arm.variation import ArmVariation
from twinloop.twin.engine import GRAVITY

LONGEST_TICK = 0.009
# N m, for what the model leaves out: the cube's weight, and each link's own spin.
SPARE_TORQUE = 0.25


class BusServos:
    """Works out how each joint would move under its motor, its friction and the arm's weight.

    So the arm sags, lags and overshoots as a real one does, and the engine adds the contacts.
    """

    def __init__(self, arm: Arm, size: int, duration: float) -> None:
        self._servo, self._caps, self._duration = arm.servo, arm.torque_caps, duration
        self._kinematics = ArmKinematics(arm)
        self._centres = np.array([joint.centre_of_mass for joint in arm.joints])[:, :, None]
        masses = np.array([joint.mass for joint in arm.joints])
        # Row j has the masses of the links that joint j carries.
        self._carried = np.triu(np.tile(masses, (len(masses), 1)))
        self._root_masses = np.sqrt(self._carried)[:, :, None]
        self._speed, self._expected, self._friction = np.zeros((3, size, len(masses)))
        self._stall, self._mass_scale = np.ones((2, size, 1))

    def reset(self, rows: Indices, angles: Floats, variation: ArmVariation) -> None:
        self._speed[rows], self._expected[rows] = 0, angles
        self._friction[rows] = self._servo.dry_friction * variation.joint_friction_scale[rows]
        self._stall[rows] = self._servo.stall_torque * variation.voltage_scale[rows]
        self._mass_scale[rows] = variation.mass_scale[rows]

    def drive(self, angles: Floats, targets: Floats) -> tuple[Floats, Floats]:
        """Each joint's mean speed over the next step, and the most torque that it may use."""
        servo, ticks = self._servo, math.ceil(self._duration / LONGEST_TICK)
        tick = self._duration / ticks
        weight, inertia = self._loads(angles)
        # Implicit in the damping. The shoulder and the elbow swing each other, hence a matrix.
        mobility = tick * np.linalg.inv(inertia + tick * servo.damping * np.eye(angles.shape[1]))
        stopped = self._friction * mobility.diagonal(axis1=1, axis2=2)
        # Whatever held a joint back in the last step also took its speed.
        speed = self._speed + (angles - self._expected) / self._duration
        shaft, hardest = angles, np.zeros_like(angles)
        for _ in range(ticks):
            duty = servo.p_gain * servo.duty_per_rad * (targets - shaft)
            torque = self._stall * np.minimum(np.maximum(duty, -self._caps), self._caps)
            net = torque + weight - servo.damping * speed
            speed = speed + (mobility @ net[:, :, None])[..., 0]
            speed = np.copysign(np.maximum(abs(speed) - stopped, 0), speed)
            shaft = shaft + tick * speed
            hardest = np.maximum(hardest, abs(torque))
        self._speed, self._expected = speed, shaft
        mean = (shaft - angles) / self._duration
        needed = hardest + abs(weight) + servo.damping * abs(mean) + SPARE_TORQUE
        return mean, np.minimum(needed, self._stall * self._caps)

    def _loads(self, angles: Floats) -> tuple[Floats, Floats]:
        """The torque of gravity on each joint, and the matrix of inertias."""
        frames = self._kinematics.frames(angles)
        origins = frames.origins
        centres = origins + (frames.rotations @ self._centres)[..., 0]
        axes = self._kinematics.chain.axes(frames)
        # By arm, joint and link.
        levers = centres[:, None] - origins[:, :, None]
        motion = cross(axes[:, :, None], levers)
        weight = -GRAVITY * (self._carried * motion[..., 2]).sum(axis=2)
        weighted = (self._root_masses * motion).reshape(*angles.shape, -1)
        inertia = self._mass_scale[:, None] * (weighted @ weighted.transpose(0, 2, 1))
        return self._mass_scale * weight, inertia + self._servo.armature * np.eye(angles.shape[1])
