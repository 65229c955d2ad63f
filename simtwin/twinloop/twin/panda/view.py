"""One Panda with its meshes, which only mirrors the physics: in a window, or as a picture."""

import numpy as np

from twinloop.core.arrays import Floats, Image
from twinloop.robots.manipulator import Block
from twinloop.robots.scene import Scene
from twinloop.twin.arm.model_files import BIN_COLOUR, CUBE_COLOUR, TABLE_COLOUR, TUNNEL_COLOUR
from twinloop.twin.bullet_worlds import Worlds, pybullet, reporting_closure
from twinloop.twin.engine import Stepping
from twinloop.twin.panda.model_files import SPLIT, shipped_model
from twinloop.twin.view import GOAL, HEIGHT, WIDTH

LOOKING_AT, DISTANCE, YAW, PITCH, FIELD_OF_VIEW = (0.42, 0.05, 0.25), 1.45, 55, -24, 42
STAND_COLOUR = (0.55, 0.55, 0.58, 1)
GOAL_MARK = Block((-0.008,) * 3, (0.008,) * 3)
OUT_OF_SIGHT = (0, 0, -100)
JOINTS = (*range(7), 9, 10)


class View:
    def __init__(self, scene: Scene, window: bool) -> None:
        self._worlds = Worlds(1, 0, Stepping(1, 1, 1), window)
        self._world = world = self._worlds.ids[0]
        self._arm = pybullet.loadURDF(
            str(shipped_model()), useFixedBase=True, physicsClientId=world
        )
        pybullet.resetDebugVisualizerCamera(DISTANCE, YAW, PITCH, LOOKING_AT, world)
        self._add(scene.surface, TABLE_COLOUR)
        for block in scene.obstacles:
            self._add(block, BIN_COLOUR)
        if scene.tunnel:
            self._add(scene.tunnel, TUNNEL_COLOUR)
        self._cube = self._add(scene.cube, CUBE_COLOUR)
        self._stand = self._add(scene.stand, STAND_COLOUR) if scene.stand else None
        self._goal = self._add(GOAL_MARK, (*np.divide(GOAL, 255), 1))

    @reporting_closure()
    def pose(self, angles: Floats, cube: Floats, stand: Floats, goal: Floats | None) -> None:
        """The cube and its stand are each a centre and a quaternion."""
        world, put = self._world, pybullet.resetBasePositionAndOrientation
        for joint, angle in zip(JOINTS, angles @ SPLIT, strict=True):
            pybullet.resetJointState(self._arm, joint, angle, physicsClientId=world)
        put(self._cube, cube[:3], np.roll(cube[3:], -1), world)
        if self._stand is not None:
            put(self._stand, stand[:3], np.roll(stand[3:], -1), world)
        put(self._goal, OUT_OF_SIGHT if goal is None else goal, (0, 0, 0, 1), world)

    def picture(self) -> Image:
        eye = pybullet.computeViewMatrixFromYawPitchRoll(LOOKING_AT, DISTANCE, YAW, PITCH, 0, 2)
        lens = pybullet.computeProjectionMatrixFOV(FIELD_OF_VIEW, WIDTH / HEIGHT, 0.1, 5)
        pixels = pybullet.getCameraImage(
            WIDTH, HEIGHT, eye, lens, lightDirection=(2, -1, 3), physicsClientId=self._world
        )[2]
        return np.asarray(pixels, np.uint8).reshape(HEIGHT, WIDTH, 4)[:, :, :3].copy()

    def close(self) -> None:
        self._worlds.close()

    def _add(self, block: Block, colour: tuple[float, ...]) -> int:
        shape = pybullet.createVisualShape(
            pybullet.GEOM_BOX,
            halfExtents=block.size / 2,
            rgbaColor=colour,
            visualFramePosition=block.centre,
            physicsClientId=self._world,
        )
        return int(pybullet.createMultiBody(0, -1, shape, physicsClientId=self._world))
