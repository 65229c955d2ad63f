"""The arm's device backend, unchanged, plugged into an emulated world."""

from contextlib import ExitStack

from twinloop.core.arrays import Floats, Indices
from twinloop.core.channels import Reading
from twinloop.core.rig import ArmRig
from twinloop.emulator.arm.unit import Hidden
from twinloop.emulator.arm.world import ArmWorld
from twinloop.emulator.rebuilt import Rebuilt
from twinloop.hardware.arm.backend import ArmBackend, arm_channels
from twinloop.hardware.arm.connect import ArmCalibrations, connect_arm
from twinloop.hardware.arm.reset import ArmReset
from twinloop.robots.arm.belt import Belt
from twinloop.robots.arm.description import Arm
from twinloop.robots.arm.table import SPAWN


class EmulatedArm(Rebuilt[ArmWorld, ArmBackend]):
    """A Backend and its Reset, in which an emulated hand puts the cube out."""

    def __init__(
        self,
        arm: Arm,
        hidden: Hidden,
        calibrations: ArmCalibrations,
        frame_time: float,
        rig: ArmRig | None = None,
        window: bool = False,
        belt: Belt | None = None,
        region: Floats = SPAWN,
    ) -> None:
        """Of `rig` it takes the limits, and the belt drive's register map."""
        super().__init__()
        self.frame_time = frame_time
        self.commands, self.sensors = arm_channels(bool(calibrations.sight), bool(belt))
        self._arm, self._hidden, self._calibrations = arm, hidden, calibrations
        self._rig, self._window, self._belt, self._region = rig, window, belt, region

    def to_start(self, rows: Indices, start: Floats) -> Reading:
        return ArmReset(self.device, self.world.set_out, self._region).to_start(rows, start)

    def hold(self) -> None:
        self.device.hold()

    def _build(self, seed: int | None, opened: ExitStack) -> tuple[ArmWorld, ArmBackend]:
        arm, rig, belt = self._arm, self._rig, self._belt
        world = ArmWorld(arm, self._hidden, self.frame_time, seed, window=self._window, belt=belt)
        opened.callback(world.close)
        if belt is not None:
            world.add_belt_drive(rig.belt if rig else None)
        parts = world.parts(rig.limits if rig else None)
        device = connect_arm(parts, self._calibrations, arm, self.frame_time, bool(belt))
        opened.callback(device.close)
        return world, device
