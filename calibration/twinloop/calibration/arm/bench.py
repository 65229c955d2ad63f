"""What an arm's set-up works with: the same bus, camera and clock, real or emulated."""

from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from twinloop.core.clock import Clock
from twinloop.core.errors import InputError
from twinloop.core.rig import DEFAULT_RIG, ArmRig, read_arm_rig
from twinloop.hardware.arm.bus import ServoBus
from twinloop.hardware.arm.connect import (
    ArmCalibrations,
    ArmParts,
    read_arm_calibrations,
    read_lens,
    read_servos,
    real_arm_parts,
)
from twinloop.hardware.arm.joint_calibration import ArmCalibration
from twinloop.hardware.arm.registers import BAUDS
from twinloop.robots.arm.description import Arm, load_arm
from twinloop.vision.camera import CameraModel
from twinloop.vision.frames import FrameSource

if TYPE_CHECKING:
    from twinloop.emulator.arm.world import ArmWorld, History

FRAME_TIME = 1 / 30
NO_RIG = "Write a rig file with 'twinloop init --robot so101'"


@dataclass(frozen=True)
class ArmBench:
    """With no rig, an emulator has the calibrations of a `careful_user`, and a device has none."""

    arm: Arm
    parts: ArmParts
    label: str
    rig: ArmRig | None
    world: "ArmWorld | None" = None
    careful_user: ArmCalibrations | None = None

    @property
    def clock(self) -> Clock:
        return self.parts.clock

    @property
    def emulated(self) -> bool:
        return self.world is not None

    def open_bus(self, baud: int = BAUDS[0]) -> ServoBus:
        return ServoBus(self.parts.open_port(baud), self.clock, baud)

    def open_camera(self) -> FrameSource:
        return self.parts.open_camera()

    def servos(self) -> ArmCalibration:
        if self.rig:
            return read_servos(self.rig.bus, self.arm, self.emulated)
        return self.calibrations().servos

    def lens(self) -> CameraModel:
        if self.rig:
            return read_lens(self.rig, self.emulated)
        sight = self.calibrations().sight
        assert sight is not None
        return sight.camera_model

    def calibrations(self) -> ArmCalibrations:
        if self.rig:
            return read_arm_calibrations(self.rig, self.arm, emulated=self.emulated)
        if self.careful_user is None:
            raise InputError(f"This needs calibrations. {NO_RIG}.")
        return self.careful_user


@dataclass(frozen=True)
class WhichArm:
    """A command's options. `rig` is None where there is none."""

    on: str = "device"
    robot: str | None = None
    rig: Path | None = None
    port: str | None = None
    settings: Mapping[str, object] | None = None
    leader: bool = False

    def read(self) -> tuple[Arm, ArmRig | None]:
        rig = read_arm_rig(self.rig) if self.rig else None
        arm = load_arm(rig.robot if rig else self.robot or "so100")
        if rig and self.robot and load_arm(self.robot) != arm:
            raise InputError(f"--robot is {self.robot}, but {self.rig} is for the {arm.name}.")
        return arm, rig

    def port_in(self, rig: ArmRig | None) -> str:
        if self.port:
            return self.port
        if rig is None:
            raise InputError(f"There is no {DEFAULT_RIG} here. {NO_RIG}, or give --port.")
        if not self.leader:
            return rig.bus.port
        if rig.leader is None:
            raise InputError(f"{self.rig} has no [leader]. Add one, or give --port.")
        return rig.leader.port


@contextmanager
def open_arm_bench(
    which: WhichArm, seed: int = 0, history: "History" = "lerobot"
) -> Iterator[ArmBench]:
    """Opens no port or camera. `history` is what emulated servos have stored."""
    if which.on not in ("device", "emulator"):
        raise InputError(f"--on cannot be '{which.on}' here. Use device or emulator.")
    if which.port if which.on == "emulator" else which.settings:
        raise InputError("--port goes with --on device, and --set with --on emulator.")
    arm, rig = which.read()
    if which.on == "device":
        yield ArmBench(arm, real_arm_parts(which.port_in(rig), rig), which.on, rig)
        return
    # Imported late, so that a device needs no physics engine.
    from twinloop.emulator.arm.world import ArmWorld
    from twinloop.envs.arm.device import emulated_unit
    from twinloop.envs.arm.setup import ArmSetup

    # Every task has the same arm and table.
    robot = {"robot": which.robot} if which.robot else None
    setup = ArmSetup("so100/touch", which.on, which.settings, which.rig, robot)
    unit = emulated_unit(setup)
    with closing(ArmWorld(setup.arm, unit.hidden, setup.frame_time, seed, history)) as world:
        if rig and rig.belt:
            world.add_belt_drive(rig.belt)
        parts = world.parts(rig.limits if rig else None)
        yield ArmBench(setup.arm, parts, setup.label, rig, world, unit.measured)
