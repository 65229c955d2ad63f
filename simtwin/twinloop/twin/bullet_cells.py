"""What every arm in PyBullet shares: a fixed base, boxes round it, and a cube to hold."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from twinloop.core.arrays import Floats
from twinloop.twin.bullet_worlds import FIXED_GROUP, MOVING_GROUP, pybullet

# An arm collides with the things round it, and not with itself.
ARM_GROUP = 4
# Bullet's solver starts afresh on each step, so fingers would sink into a light cube and rattle.
# These make it converge: the share of an overlap that a step undoes, and a cube that spins slowly.
CONTACT_RECOVERY, SPIN_INERTIA_SCALE = 0.4, 4


def load_arm(urdf: Path, origin: Floats, world: int) -> int:
    pybullet.setPhysicsEngineParameter(contactERP=CONTACT_RECOVERY, physicsClientId=world)
    flags = pybullet.URDF_USE_INERTIA_FROM_FILE
    arm: int = pybullet.loadURDF(
        str(urdf), origin, useFixedBase=True, flags=flags, physicsClientId=world
    )
    for link in range(-1, pybullet.getNumJoints(arm, world)):
        mask = FIXED_GROUP | MOVING_GROUP
        pybullet.setCollisionFilterGroupMask(arm, link, ARM_GROUP, mask, world)
    pybullet.changeDynamics(arm, -1, linearDamping=0, angularDamping=0, physicsClientId=world)
    return arm


def add_body(
    world: int, shape: int, position: Floats, mass: float, slides: bool = False, **dynamics: float
) -> int:
    """Of the bodies that nothing can push, Bullet lets only one that `slides` have a velocity."""
    body: int = pybullet.createMultiBody(
        mass, shape, basePosition=position, useMaximalCoordinates=not slides, physicsClientId=world
    )
    pybullet.changeDynamics(body, -1, **dynamics, physicsClientId=world)
    group, other = (MOVING_GROUP, FIXED_GROUP) if mass else (FIXED_GROUP, MOVING_GROUP)
    pybullet.setCollisionFilterGroupMask(body, -1, group, ARM_GROUP | other, world)
    return body


def box_shape(world: int, size: Sequence[float] | Floats) -> int:
    half = np.divide(size, 2)
    return int(
        pybullet.createCollisionShape(pybullet.GEOM_BOX, halfExtents=half, physicsClientId=world)
    )


def weigh_cube(world: int, cube: int, mass: float, edge: float) -> None:
    inertia = [SPIN_INERTIA_SCALE * mass * edge**2 / 6] * 3
    pybullet.changeDynamics(
        cube, -1, mass=mass, localInertiaDiagonal=inertia, physicsClientId=world
    )
