"""From an arm's rig to a running backend. The emulator comes in through here too."""

from collections.abc import Callable
from concurrent.futures import Executor, ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from twinloop.core.arrays import Floats
from twinloop.core.clock import Clock, WallClock
from twinloop.core.errors import InputError
from twinloop.core.rig import ArmRig, BeltSection, BusSection, LimitsSection
from twinloop.hardware.arm.backend import ArmBackend
from twinloop.hardware.arm.driver import ArmDriver
from twinloop.hardware.arm.joint_calibration import ArmCalibration, read_arm_calibration
from twinloop.hardware.arm.leader import LeaderArm
from twinloop.hardware.arm.prop_feed import PropFeed, prop_tracker
from twinloop.hardware.arm.registers import BAUDS
from twinloop.hardware.arm.table_toml import read_table
from twinloop.hardware.belt_guard import BeltGuard
from twinloop.hardware.calibrations import require_made, require_real
from twinloop.hardware.connect import open_webcam
from twinloop.hardware.ports import SerialPort, open_serial
from twinloop.robots.arm.description import Arm
from twinloop.vision.camera import CameraModel
from twinloop.vision.camera_files import read_camera
from twinloop.vision.frames import FrameSource

NO_CAMERA = "To see the cube, the rig needs a [camera] and a [table]. See docs/arm-hardware.md."


@dataclass(frozen=True)
class ArmParts:
    """What the emulator swaps. `open_port` takes a baud rate."""

    open_port: Callable[[int], SerialPort]
    open_camera: Callable[[], FrameSource]
    clock: Clock
    limits: LimitsSection
    belt: BeltSection | None = None
    # Makes the thread that talks to the belt's drive.
    new_worker: Callable[[int], Executor] = ThreadPoolExecutor

    def driver(self, arm: Arm, servos: ArmCalibration, frame_time: float) -> ArmDriver:
        open_port = partial(self.open_port, BAUDS[0])
        return ArmDriver(open_port, arm, servos, self.limits, self.clock, frame_time)


@dataclass(frozen=True)
class Sight:
    camera_model: CameraModel
    layout: Floats  # of the corner markers, in the base's frame


@dataclass(frozen=True)
class ArmCalibrations:
    servos: ArmCalibration
    sight: Sight | None


def real_arm_parts(port: str, rig: ArmRig | None) -> ArmParts:
    """Opens nothing yet."""
    clock = WallClock()

    def open_camera() -> FrameSource:
        if rig is None or rig.camera is None:
            raise InputError(NO_CAMERA)
        return open_webcam(rig.camera, clock)

    limits = rig.limits if rig else LimitsSection()
    return ArmParts(
        partial(open_serial, port), open_camera, clock, limits, rig.belt if rig else None
    )


def read_servos(bus: BusSection, arm: Arm, emulated: bool = False) -> ArmCalibration:
    _require_usable(emulated, servos=bus.servo_calibration)
    return read_arm_calibration(bus.servo_calibration, arm)


def open_leader(bus: BusSection, arm: Arm) -> LeaderArm:
    open_port = partial(open_serial, bus.port, BAUDS[0])
    return LeaderArm(open_port, arm, read_servos(bus, arm), WallClock())


def read_lens(rig: ArmRig, emulated: bool = False) -> CameraModel:
    if rig.camera is None:
        raise InputError(NO_CAMERA)
    _require_usable(emulated, camera=rig.camera.calibration)
    return read_camera(rig.camera.calibration)


def read_arm_calibrations(
    rig: ArmRig, arm: Arm, needs_sight: bool = True, emulated: bool = False
) -> ArmCalibrations:
    servos = read_servos(rig.bus, arm, emulated)
    if not needs_sight:
        return ArmCalibrations(servos, None)
    lens = read_lens(rig, emulated)
    if rig.table is None:
        raise InputError(NO_CAMERA)
    _require_usable(emulated, table=rig.table.calibration)
    table = read_table(rig.table.calibration)
    if not table.suits(servos):
        raise InputError(
            f"{rig.table.calibration} was measured with another servo calibration. "
            "Run 'twinloop calibrate table' again."
        )
    return ArmCalibrations(servos.trimmed(table.trims), Sight(lens, table.layout))


def _require_usable(emulated: bool, **named: Path) -> None:
    """Only an `emulated` arm may use what was measured on the emulator."""
    require_made(**named)
    if not emulated:
        require_real(*named.values())


def connect_arm(
    parts: ArmParts,
    calibrations: ArmCalibrations,
    arm: Arm,
    frame_time: float,
    needs_belt: bool = False,
) -> ArmBackend:
    with ExitStack() as on_failure:
        belt = None
        # The belt comes first: it may have been left running.
        if needs_belt:
            if parts.belt is None:
                raise InputError("This task needs a [belt] in the rig. See docs/arm-hardware.md.")
            belt = BeltGuard(parts.belt, parts.clock, parts.new_worker(1))
            on_failure.callback(belt.close)
        driver, feed = parts.driver(arm, calibrations.servos, frame_time), None
        on_failure.callback(driver.close)
        if sight := calibrations.sight:
            feed = PropFeed(parts.open_camera(), prop_tracker(sight.camera_model, sight.layout))
            on_failure.callback(feed.camera.close)
        backend = ArmBackend(driver, feed, belt)
        on_failure.pop_all()
    return backend
