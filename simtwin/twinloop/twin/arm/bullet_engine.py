"""Arms in PyBullet, with the batch spread over a few small worlds."""

from pathlib import Path
from typing import NamedTuple

import numpy as np

from twinloop.core.arrays import Flags, Floats, Indices
from twinloop.robots.arm.description import Arm
from twinloop.robots.arm.kinematics import JAW
from twinloop.robots.arm.table import (
    BIN_WALLS,
    CUBE_EDGE,
    CUBE_MASS,
    START_BIN,
    START_CUBE,
    START_JOINTS,
)
from twinloop.twin.arm.engine import TableState
from twinloop.twin.arm.model_files import BIN_COLOUR, CUBE_COLOUR, TABLE_COLOUR, urdf
from twinloop.twin.arm.servos import BusServos
from twinloop.twin.arm.variation import ArmVariation
from twinloop.twin.bullet_cells import add_body, box_shape, load_arm, weigh_cube
from twinloop.twin.bullet_worlds import Worlds, pybullet, reporting_closure
from twinloop.twin.engine import Stepping

SPACING = 3.0
# A box, since a plane would be paired with every link on every step.
TABLE_SIZE = (2, 2, 0.2)
BIN_FRICTION = 0.5
# Bullet's solver cannot pass the jaw's full force through a light cube. So the jaw is weaker than
# the real one (N m) once it is within these angles of holding the cube.
JAW_TORQUE = ((0.0, 0.15), (0.22, 0.7))
# Bullet lists a contact before it closes, and until it is well open.
TOUCHING_GAP = 2e-4


class Seat(NamedTuple):
    """The ids of one arm's world and bodies."""

    world: int
    arm: int
    cube: int
    bin: int
    table: int


class BulletArms:
    def __init__(self, arm: Arm, size: int, stepping: Stepping, window: bool) -> None:
        self._arm, self._window = arm, window
        self._worlds = Worlds(size, SPACING, stepping, window)
        self._joints = list(range(len(arm.joints)))
        self._servos = BusServos(arm, size, stepping.duration)
        self._angles = np.tile(arm.start, (size, 1))
        self._seats: list[Seat] = []
        self.forget()

    def forget(self) -> None:
        self._seats = self._worlds.refill(urdf(self._arm, visible=self._window), self._lay_table)

    def place(self, rows: Indices, start: Floats, variation: ArmVariation) -> None:
        angles, joints, change = start[:, START_JOINTS], self._joints, pybullet.changeDynamics
        self._angles[rows] = angles
        self._servos.reset(rows, angles, variation)
        at_rest = [[0.0]] * len(joints)
        for row, own in zip(rows.tolist(), start, strict=True):
            world, arm, cube, walls, table = self._seats[row]
            own_angles = own[START_JOINTS, None].tolist()
            pybullet.resetJointStatesMultiDof(arm, joints, own_angles, at_rest, world)
            for body, pose in ((cube, own[START_CUBE]), (walls, own[START_BIN])):
                position = (pose[:3] + self._worlds.origins[row]).tolist()
                turn = pybullet.getQuaternionFromEuler((0, 0, pose[3]))
                pybullet.resetBasePositionAndOrientation(body, position, turn, world)
            weigh_cube(world, cube, CUBE_MASS * variation.cube_mass_scale.item(row), CUBE_EDGE)
            # Bullet multiplies both bodies' friction, and the cube's is 1.
            friction = variation.table_friction.item(row)
            change(table, -1, lateralFriction=friction, physicsClientId=world)
            friction = variation.finger_friction.item(row)
            for finger in joints[-2:]:
                change(
                    arm, finger, lateralFriction=friction, frictionAnchor=1, physicsClientId=world
                )

    @reporting_closure()
    def drive(self, targets: Floats) -> TableState:
        joints, mode = self._joints, pybullet.VELOCITY_CONTROL
        control = pybullet.setJointMotorControlArray
        speeds, torques = self._servos.drive(self._angles, targets)
        squeeze = np.interp(self._angles[:, JAW] - self._arm.hand.holding, *JAW_TORQUE)
        torques[:, JAW] = np.minimum(torques[:, JAW], squeeze)
        for seat, speed, torque in zip(self._seats, speeds.tolist(), torques.tolist(), strict=True):
            control(
                seat.arm,
                joints,
                mode,
                targetVelocities=speed,
                forces=torque,
                physicsClientId=seat.world,
            )
        self._worlds.step()
        flat: list[float] = []
        for world, arm, cube, _, _ in self._seats:
            position, (x, y, z, w) = pybullet.getBasePositionAndOrientation(cube, world)
            flat += (*position, w, x, y, z)
            flat += [joint[0] for joint in pybullet.getJointStates(arm, joints, world)]
        table = np.array(flat).reshape(len(self._seats), -1)
        self._angles = table[:, 7:].copy()
        return TableState(table[:, 7:], table[:, :3] - self._worlds.origins, table[:, 3:7])

    def fingers_on_cube(self) -> Flags:
        touching = np.zeros((len(self._seats), len(self._joints)), dtype=bool)
        for row, (world, arm, cube, _, _) in enumerate(self._seats):
            for contact in pybullet.getContactPoints(arm, cube, physicsClientId=world):
                link, gap = contact[3], contact[8]
                if gap < TOUCHING_GAP:
                    touching[row, link] = True
        return touching[:, -2:]

    def close(self) -> None:
        self._worlds.close()

    def _lay_table(self, path: Path, origin: Floats, world: int) -> Seat:
        arm, below = load_arm(path, origin, world), origin - (0, 0, TABLE_SIZE[2] / 2)
        table = add_body(world, box_shape(world, TABLE_SIZE), below, 0, lateralFriction=1)
        solid = box_shape(world, [CUBE_EDGE] * 3)
        cube = add_body(world, solid, origin, CUBE_MASS, lateralFriction=1)
        ring = pybullet.createCollisionShapeArray(
            [pybullet.GEOM_BOX] * len(BIN_WALLS),
            halfExtents=[np.divide(wall.size, 2).tolist() for wall in BIN_WALLS],
            collisionFramePositions=[wall.centre for wall in BIN_WALLS],
            physicsClientId=world,
        )
        walls = add_body(world, ring, origin, 0, lateralFriction=BIN_FRICTION)
        if self._window:
            for body, colour in ((table, TABLE_COLOUR), (cube, CUBE_COLOUR), (walls, BIN_COLOUR)):
                pybullet.changeVisualShape(body, -1, rgbaColor=colour, physicsClientId=world)
        return Seat(world, arm, cube, walls, table)
