"""PyBullet, with the batch spread over a few small worlds."""

import ctypes
import os
import weakref
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from twinloop.core.arrays import Floats, Indices
from twinloop.core.errors import TwinloopError
from twinloop.core.rotations import to_matrix
from twinloop.robots.description import Robot
from twinloop.robots.kinematics import body_inertia, links
from twinloop.twin.engine import GRAVITY, BodyState, Stepping
from twinloop.twin.model_files import urdf
from twinloop.twin.variation import Variation


@contextmanager
def _silenced(descriptor: int) -> Iterator[None]:
    """PyBullet prints from C, below `sys.stdout`: its build date, and all about its window."""
    saved = os.dup(descriptor)
    with Path(os.devnull).open("w") as nowhere:
        os.dup2(nowhere.fileno(), descriptor)
    try:
        yield
    finally:
        if os.name == "posix":
            ctypes.CDLL(None).fflush(None)
        os.dup2(saved, descriptor)
        os.close(saved)


STDOUT, STDERR = 1, 2

with _silenced(STDERR):
    import pybullet

# Parts of Bullet's step are quadratic in the number of bodies, and each world has a fixed cost.
ROBOTS_IN_A_WORLD = 16
# Metres, far more than an episode covers, so that the broad phase never pairs two robots.
SPACING = 50.0
# Bullet's own collision groups.
MOVING_GROUP, FIXED_GROUP = 1, 2


class BulletEngine:
    has_rotors = False

    def __init__(self, robot: Robot, size: int, stepping: Stepping, window: bool) -> None:
        self._robot, self._stepping, self._window = robot, stepping, window
        self._world_of, seats = np.divmod(np.arange(size), ROBOTS_IN_A_WORLD)
        self._origins = SPACING * np.column_stack([*np.divmod(seats, 4), np.zeros(size)])
        self._worlds = [_connect(window and n == 0) for n in range(self._world_of[-1] + 1)]
        # A world takes about 35 MB, which an env that is never closed must still give back.
        self._disconnect = weakref.finalize(self, _disconnect, self._worlds)
        # PyBullet numbers joints in the order of the tree, which is the order of `links`.
        tree = links(robot)
        self._joints = np.argsort([link.joint for link in tree]).tolist()
        self._feet = [index for index, link in enumerate(tree) if link.is_foot]
        self._torques = [[0.0] * len(tree) for _ in range(size)]
        # For each robot, its id and the id of its world.
        self.bodies: list[tuple[int, int]] = []
        self.forget()

    def forget(self) -> None:
        """Rebuild the worlds: resetting poses alone keeps contact caches and pair order."""
        for world in self._worlds:
            _lay_floor(world, self._stepping)
        with TemporaryDirectory() as folder:
            path = Path(folder, "robot.urdf")
            path.write_text(urdf(self._robot, visible=self._window), encoding="utf-8")
            self.bodies = [
                _load(path, origin, self._worlds[world])
                for origin, world in zip(self._origins, self._world_of, strict=True)
            ]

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

    def drive(self, joint_speeds: Floats) -> BodyState:
        try:
            return self._drive(joint_speeds)
        except pybullet.error as error:
            raise TwinloopError("The simulation, or its window, has been closed.") from error

    def _drive(self, joint_speeds: Floats) -> BodyState:
        joints, mode = self._joints, pybullet.VELOCITY_CONTROL
        control = pybullet.setJointMotorControlArray
        for (body, world), speeds, torques in zip(
            self.bodies, joint_speeds.tolist(), self._torques, strict=True
        ):
            control(
                body, joints, mode, targetVelocities=speeds, forces=torques, physicsClientId=world
            )
        for world in self._worlds:
            pybullet.stepSimulation(world)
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
        self._disconnect()

    def _to_centre(self, orientation: Floats) -> Floats:
        """PyBullet locates a body by its centre of mass, and not by its origin."""
        return to_matrix(orientation) @ self._robot.body.centre_of_mass


def _connect(window: bool) -> int:
    if not window:
        return int(pybullet.connect(pybullet.DIRECT))
    with _silenced(STDOUT):
        world: int = pybullet.connect(pybullet.GUI)
        pybullet.configureDebugVisualizer(pybullet.COV_ENABLE_GUI, 0, physicsClientId=world)
        pybullet.resetDebugVisualizerCamera(0.6, 0, -45, (0.28, 0.24, 0), world)
        # Waits for the window's first frame, which prints too.
        pybullet.getCameraImage(1, 1, physicsClientId=world)
    return world


def _disconnect(worlds: list[int]) -> None:
    for world in filter(pybullet.isConnected, worlds):
        with _silenced(STDOUT):
            pybullet.disconnect(world)


def _lay_floor(world: int, stepping: Stepping) -> None:
    pybullet.resetSimulation(physicsClientId=world)
    pybullet.setGravity(0, 0, -GRAVITY, world)
    pybullet.setPhysicsEngineParameter(
        fixedTimeStep=stepping.duration,
        numSubSteps=stepping.substeps,
        numSolverIterations=stepping.solver_iterations,
        deterministicOverlappingPairs=1,
        # Solve the whole world at once: each further island scans all the constraints again.
        minimumSolverIslandSize=1024,
        physicsClientId=world,
    )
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
