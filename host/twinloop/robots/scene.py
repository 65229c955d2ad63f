"""What stands round an arm, in its base frame, and how an episode there starts."""

from dataclasses import dataclass

import numpy as np

from twinloop.core.arrays import Flags, Floats
from twinloop.core.channels import Channel
from twinloop.robots.manipulator import Block

# The x and y of the axis that is up when the cube lies level.
CUBE_TILT = Channel("cube_tilt", "sines of angles", "a camera")

# The columns of a start: joints, the cube's centre, quaternion and mass, and the belt's velocity.
JOINTS, CENTRE, TURN = slice(0, -10), slice(-10, -7), slice(-7, -3)
MASS, BELT = -3, slice(-2, None)


@dataclass(frozen=True)
class Scene:
    cube_edge: float
    # A table or a belt, whose top is at z = 0.
    surface: Block
    # In the cube's frame: what it starts on, which is moved and tilted with it.
    stand: Block | None = None
    obstacles: tuple[Block, ...] = ()
    # It hides the cube, and nothing collides with it.
    tunnel: Block | None = None

    @property
    def cube(self) -> Block:
        return Block((-self.cube_edge / 2,) * 3, (self.cube_edge / 2,) * 3)

    def hides(self, cube: Floats) -> Flags:
        if self.tunnel is None:
            return np.zeros(len(cube), dtype=bool)
        inside = (cube[:, :3] >= self.tunnel.low) & (cube[:, :3] <= self.tunnel.high)
        return np.logical_and.reduce(inside, axis=1)


def start_of(
    joints: Floats, centre: Floats, turn: Floats, mass: Floats, belt: Floats | None = None
) -> Floats:
    joints = np.broadcast_to(joints, (len(centre), joints.shape[-1]))
    still = np.zeros((len(centre), 2))
    return np.column_stack([joints, centre, turn, mass, still if belt is None else belt])
