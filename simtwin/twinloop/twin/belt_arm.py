"""An arm's twin whose table runs as a belt, through a tunnel."""

import numpy as np

from twinloop.core.arrays import Flags, Floats, Indices, with_rows
from twinloop.core.channels import BELT_SPEED, Reading, Signals
from twinloop.robots.arm.description import Arm
from twinloop.robots.chain import Frames
from twinloop.robots.conveyor import Conveyor
from twinloop.robots.scene import Scene
from twinloop.twin.arm.backend import ArmTwin, ArmTwinSettings
from twinloop.twin.arm.camera import CubeCamera
from twinloop.twin.arm.mujoco_engine import MujocoArms
from twinloop.twin.arm.variation import ArmVariation

# The drive's ramp in m/s^2, and the range of the surface's speed over the speed that it reports.
RAMP, GRIP_ON_ROLLER = 0.5, (0.94, 1.03)


class _CameraBesideTunnel(CubeCamera):
    def __init__(self, variation: ArmVariation, frame_time: float, scene: Scene) -> None:
        super().__init__(variation, frame_time)
        self._scene = scene

    def _in_view(self, cube: Floats, frames: Frames) -> Flags:
        return super()._in_view(cube, frames) & ~self._scene.hides(cube)


class BeltArmTwin(ArmTwin):
    commands = ArmTwin.commands | {BELT_SPEED}
    sensors = ArmTwin.sensors | {BELT_SPEED}

    def __init__(
        self,
        arm: Arm,
        size: int,
        frame_time: float,
        settings: ArmTwinSettings,
        window: bool,
        conveyor: Conveyor,
        covered: bool,
    ) -> None:
        super().__init__(arm, size, frame_time, settings, window)
        assert isinstance(self.engine, MujocoArms)
        self._belt = conveyor.scene(covered)
        self._camera = _CameraBesideTunnel(self.variation, frame_time, self._belt)
        table = self.engine.model.geom("table").id
        self._surface = self.engine.batch.expand("geom_surfacevel")[:, table, :2]
        # MuJoCo looks for moving surfaces only when it works out the model's constants.
        self._surface[:] = conveyor.direction
        self.engine.batch.set_const()
        self._direction = np.array(conveyor.direction)
        self._speed: Floats = np.zeros((size, 1))
        self._slip = np.ones((size, 1))

    def to_start(self, rows: Indices, start: Floats) -> Reading:
        self._speed = with_rows(self._speed, rows, 0)
        if self._randomise:
            self._slip[rows] = self._rng.uniform(*GRIP_ON_ROLLER, (len(rows), 1))
        return super().to_start(rows, start)

    def step(self, command: Signals) -> Reading:
        most = RAMP * self.frame_time
        self._speed = self._speed + (command[BELT_SPEED] - self._speed).clip(-most, most)
        self._surface[:] = self._slip * self._speed * self._direction
        return super().step(command)

    def _reading(self) -> Reading:
        plain = super()._reading()
        now = np.full(self.size, plain.time)
        values, sampled_at = {BELT_SPEED: self._speed}, {BELT_SPEED: now}
        return Reading(
            plain.time,
            {**plain.values, **values},
            {**plain.sampled_at, **sampled_at},
            plain.applied,
        )
