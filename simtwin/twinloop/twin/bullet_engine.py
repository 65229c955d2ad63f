"""PyBullet, with the batch spread over a few small worlds."""

from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from twinloop.core.arrays import Floats, Indices
from twinloop.core.rotations import to_matrix
from twinloop.robots.description import Robot
from twinloop.robots.kinematics import body_inertia, links
from twinloop.twin.bullet_worlds import (
    FIXED_GROUP,
    MOVING_GROUP,
    Worlds,
    pybullet,
    reporting_closure,
)
from twinloop.twin.engine import BodyState, Stepping
from twinloop.twin.model_files import urdf
from twinloop.twin.variation import Variation

# Metres, far more than an episode covers.
SPACING = 50.0


class BulletEngine:
    has_rotors = False

    def __init__(self, robot: Robot, size: int, stepping: Stepping, window: bool) -> None:
        self._robot, self._window = robot, window
        self._worlds = Worlds(size, SPACING, stepping, window)
        self._origins = self._worlds.origins
        # PyBullet numbers joints in the order of the tree, which is the order of `links`.
        tree = links(robot)
        self._joints = np.argsort([link.joint for link in tree]).tolist()
        self._feet = [index for index, link in enumerate(tree) if link.is_foot]
        self._torques = [[0.0] * len(tree) for _ in range(size)]
        self._worlds.empty()
        for world in self._worlds.ids:
            _lay_floor(world)
        with TemporaryDirectory() as folder:
            path = Path(folder, "robot.urdf")
            path.write_text(urdf(self._robot, visible=self._window), encoding="utf-8")
            # For each robot, its id and the id of its world.
            self.bodies = [
                _load(path, origin, world)
                for origin, world in zip(self._origins, self._worlds.of_robot, strict=True)
            ]
        self._untouched = {world: pybullet.saveState(world) for world in self._worlds.ids}

    def forget(self) -> None:
        """Far quicker than loading the robots again, which a fit would do for each candidate."""
        for world, state in self._untouched.items():
            pybullet.restoreState(state, physicsClientId=world)

    def place(self, rows: Indices, state: BodyState, variation: Variation) -> None:
        robot, inertia = self._robot, body_inertia(self._robot)
        centres = state.position + self._origins[rows] + self._to_centre(state.orientation)
        at_rest = [[0.0]] * len(self._joints)
        for row, centre, (w, x, y, z), angles in zip(
            rows.tolist(),
            centres.tolist(),
            state.orientation.tolist(),
            state.joint_angles[:, :, None].tolist(),
            strict=True,
        ):
            body, world = self.bodies[row]
            pybullet.resetBasePositionAndOrientation(body, centre, (x, y, z, w), world)
            pybullet.resetJointStatesMultiDof(body, self._joints, angles, at_rest, world)
            scale, friction = variation.mass_scale.item(row), variation.friction.item(row)
            pybullet.changeDynamics(
                body,
                -1,
                mass=robot.body.mass * scale,
                localInertiaDiagonal=[moment * scale for moment in inertia],
                lateralFriction=friction,
                physicsClientId=world,
            )
            for foot in self._feet:
                pybullet.changeDynamics(body, foot, lateralFriction=friction, physicsClientId=world)
            torque = robot.servo.stall_torque * variation.torque_scale.item(row)
            self._torques[row] = [torque] * len(self._joints)

    @reporting_closure()
    def drive(self, joint_speeds: Floats) -> BodyState:
        joints, mode = self._joints, pybullet.VELOCITY_CONTROL
        control = pybullet.setJointMotorControlArray
        for (body, world), speeds, torques in zip(
            self.bodies, joint_speeds.tolist(), self._torques, strict=True
        ):
            control(
                body, joints, mode, targetVelocities=speeds, forces=torques, physicsClientId=world
            )
        self._worlds.step()
        flat: list[float] = []
        for body, world in self.bodies:
            position, (x, y, z, w) = pybullet.getBasePositionAndOrientation(body, world)
            flat += (*position, w, x, y, z)
            flat += [joint[0] for joint in pybullet.getJointStates(body, joints, world)]
        table = np.array(flat).reshape(len(self.bodies), -1)
        orientation = table[:, 3:7]
        position = table[:, :3] - self._origins - self._to_centre(orientation)
        return BodyState(position, orientation, table[:, 7:])

    def close(self) -> None:
        self._worlds.close()

    def _to_centre(self, orientation: Floats) -> Floats:
        """PyBullet locates a body by its centre of mass, and not by its origin."""
        return to_matrix(orientation) @ self._robot.body.centre_of_mass


def _lay_floor(world: int) -> None:
    plane = pybullet.createCollisionShape(pybullet.GEOM_PLANE, physicsClientId=world)
    floor = pybullet.createMultiBody(0, plane, useMaximalCoordinates=True, physicsClientId=world)
    # Bullet multiplies both bodies' coefficients, so the robot's alone decides.
    pybullet.changeDynamics(floor, -1, lateralFriction=1, physicsClientId=world)


def _load(path: Path, origin: Floats, world: int) -> tuple[int, int]:
    flags = pybullet.URDF_USE_INERTIA_FROM_FILE
    body = pybullet.loadURDF(str(path), origin, flags=flags, physicsClientId=world)
    # Otherwise the broad phase pairs every link with its neighbours, on every step.
    for link in range(-1, pybullet.getNumJoints(body, world)):
        pybullet.setCollisionFilterGroupMask(body, link, MOVING_GROUP, FIXED_GROUP, world)
    pybullet.changeDynamics(body, -1, linearDamping=0, angularDamping=0, physicsClientId=world)
    return body, world
