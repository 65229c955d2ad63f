"""Pandas in PyBullet, with the batch spread over a few small worlds."""

from pathlib import Path
from typing import NamedTuple

import numpy as np

from twinloop.core.arrays import Floats, Indices
from twinloop.core.rotations import to_matrix
from twinloop.robots.manipulator import Block
from twinloop.robots.panda import TORQUES
from twinloop.robots.scene import BELT, CENTRE, JOINTS, MASS, TURN, Scene
from twinloop.twin.bullet_cells import add_body, box_shape, load_arm, weigh_cube
from twinloop.twin.bullet_worlds import Worlds, pybullet, reporting_closure
from twinloop.twin.engine import Stepping
from twinloop.twin.panda.model_files import JOIN, SPLIT, urdf

# The belt is a slab that slides, and is put back after each step.
SPACING, SLAB = 4.0, Block((-1.2, -1.2, -0.2), (1.2, 1.2, 0))
# Bullet's solver passes force on well only between bodies of like mass.
FINGER_MASS = 0.5
# The model's own limit (N), under which that solver converges on a light cube.
FINGER_FORCE = 20.0
FORCES = [*TORQUES.tolist(), FINGER_FORCE, FINGER_FORCE]
LEVEL = (0, 0, 0, 1)


class Seat(NamedTuple):
    """The ids of one arm's world and bodies."""

    world: int
    arm: int
    cube: int
    slab: int
    stand: int | None


class BulletPandas:
    def __init__(self, scene: Scene, size: int, stepping: Stepping) -> None:
        self._scene, self._worlds = scene, Worlds(size, SPACING, stepping, window=False)
        self._slabs = (self._worlds.origins + SLAB.centre).tolist()
        self._belts = np.zeros((size, 3))
        self._joints: list[int] = []
        self._seats: list[Seat] = []
        self.forget()

    def forget(self) -> None:
        self._seats = self._worlds.refill(urdf(), self._lay_out)

    def place(self, rows: Indices, start: Floats) -> None:
        self._belts[rows, :2] = start[:, BELT]
        angles, axes = start[:, JOINTS] @ SPLIT, to_matrix(start[:, TURN])
        centres = start[:, CENTRE] + self._worlds.origins[rows]
        put, at_rest = pybullet.resetBasePositionAndOrientation, [[0.0]] * len(self._joints)
        for index, row in enumerate(rows.tolist()):
            world, arm, cube, _, stand = self._seats[row]
            own = angles[index, :, None].tolist()
            pybullet.resetJointStatesMultiDof(arm, self._joints, own, at_rest, world)
            turn, mass = np.roll(start[index, TURN], -1), start[index, MASS]
            put(cube, centres[index], turn, world)
            pybullet.resetBaseVelocity(cube, self._belts[row], (0, 0, 0), world)
            weigh_cube(world, cube, mass, self._scene.cube_edge)
            if self._scene.stand:
                put(stand, centres[index] + axes[index] @ self._scene.stand.centre, turn, world)

    @reporting_closure()
    def drive(self, speeds: Floats) -> tuple[Floats, Floats, Floats]:
        joints, mode, forces = self._joints, pybullet.VELOCITY_CONTROL, FORCES
        belts = self._belts.tolist()
        orders = zip(self._seats, (speeds @ SPLIT).tolist(), self._slabs, belts, strict=True)
        for (world, arm, _, slab, _), speed, middle, belt in orders:
            pybullet.setJointMotorControlArray(
                arm, joints, mode, targetVelocities=speed, forces=forces, physicsClientId=world
            )
            if self._scene.stand is None:
                pybullet.resetBasePositionAndOrientation(slab, middle, LEVEL, world)
                pybullet.resetBaseVelocity(slab, belt, (0, 0, 0), world)
        self._worlds.step()
        flat: list[float] = []
        for world, arm, cube, _, _ in self._seats:
            position, (x, y, z, w) = pybullet.getBasePositionAndOrientation(cube, world)
            flat += (*position, w, x, y, z)
            for state in pybullet.getJointStates(arm, joints, world):
                flat += state[:2]
        table = np.array(flat).reshape(len(self._seats), -1)
        table[:, :3] -= self._worlds.origins
        return table[:, 7::2] @ JOIN, table[:, 8::2] @ JOIN, table[:, :7]

    def close(self) -> None:
        self._worlds.close()

    def _lay_out(self, path: Path, origin: Floats, world: int) -> Seat:
        scene, within = self._scene, {"physicsClientId": world}
        arm = load_arm(path, origin, world)
        links = range(pybullet.getNumJoints(arm, world))
        self._joints = [*links[:7], *links[-2:]]
        left, right = links[-2:]
        for finger in (left, right):
            pads = {"mass": FINGER_MASS, "lateralFriction": 1, "frictionAnchor": 1}
            pybullet.changeDynamics(arm, finger, **pads, **within)
        zero = (0, 0, 0)
        gear = pybullet.createConstraint(
            arm, left, arm, right, pybullet.JOINT_GEAR, (1, 0, 0), zero, zero, **within
        )
        pybullet.changeConstraint(gear, gearRatio=-1, erp=0.1, maxForce=4 * FORCES[-1], **within)
        for block in scene.obstacles:
            _body(world, block, origin, mass=0)
        cube = _body(world, scene.cube, origin, mass=1)
        stand = _body(world, scene.stand, origin, mass=0) if scene.stand else None
        return Seat(world, arm, cube, _body(world, SLAB, origin, mass=0, slides=True), stand)


def _body(world: int, block: Block, origin: Floats, mass: float, slides: bool = False) -> int:
    shape, position = box_shape(world, block.size), origin + block.centre
    return add_body(world, shape, position, mass, slides, lateralFriction=1, linearDamping=0)
