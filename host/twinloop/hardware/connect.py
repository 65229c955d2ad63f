"""From a rig's parts to a running device backend. The emulator comes in through here too."""

from collections.abc import Callable
from concurrent.futures import Executor, ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial

from twinloop.core.arena import Arena
from twinloop.core.channels import Channel
from twinloop.core.clock import Clock, WallClock
from twinloop.core.rig import CameraSection, Rig, SupplySection
from twinloop.hardware.board_link import BoardLink
from twinloop.hardware.calibrations import Calibrations, read_calibrations
from twinloop.hardware.device import DeviceBackend
from twinloop.hardware.ports import SerialPort, open_serial
from twinloop.hardware.pose_feed import PoseFeed
from twinloop.hardware.rig_check import can_have_foot_switches
from twinloop.hardware.servo_calibration import PulseMap
from twinloop.hardware.supply_guard import SupplyGuard
from twinloop.hardware.webcam import Webcam
from twinloop.robots.description import Robot
from twinloop.vision.frames import FrameSource


@dataclass(frozen=True)
class Parts:
    """What the emulator swaps, and what a user has calibrated."""

    open_port: Callable[[], SerialPort]
    open_camera: Callable[[], FrameSource]
    clock: Clock
    calibrations: Calibrations
    foot_switches: bool
    supply: SupplySection | None = None
    # Makes the thread that talks to the supply.
    new_worker: Callable[[int], Executor] = ThreadPoolExecutor
    emulated: bool = False

    def open_supply(self, robot: Robot) -> SupplyGuard | None:
        if self.supply is None:
            return None
        return SupplyGuard(self.supply, robot.servo.rated_voltage, self.clock, self.new_worker(1))


def open_webcam(camera: CameraSection, clock: Clock) -> Webcam:
    return Webcam(camera.device, clock, (camera.width, camera.height), camera.fps)


def real_parts(rig: Rig, robot: Robot) -> Parts:
    """Reads the calibrations, and opens nothing yet."""
    clock = WallClock()
    return Parts(
        open_port=partial(open_serial, rig.board.port),
        open_camera=partial(open_webcam, rig.camera, clock),
        clock=clock,
        calibrations=read_calibrations(rig, robot),
        foot_switches=rig.board.foot_switches,
        supply=rig.supply,
    )


def connect(
    parts: Parts, robot: Robot, arena: Arena, frame_time: float, wanted: frozenset[Channel]
) -> DeviceBackend:
    if not parts.emulated:
        parts.calibrations.for_a_device()
    pulses = PulseMap(robot, parts.calibrations.servos)
    tracker = parts.calibrations.tracker(arena)
    with ExitStack() as on_failure:
        # The supply comes first: it may have been left on, at any voltage.
        if supply := parts.open_supply(robot):
            on_failure.callback(supply.close)
        link = BoardLink(parts.open_port, pulses, parts.clock)
        on_failure.callback(link.close)
        camera = parts.open_camera()
        on_failure.callback(camera.close)
        backend = DeviceBackend(
            link,
            PoseFeed(camera, tracker),
            pulses,
            parts.clock,
            frame_time,
            wanted=wanted,
            foot_switches=parts.foot_switches and can_have_foot_switches(robot),
            imu_forward=parts.calibrations.imu_forward,
            imu_calibration=parts.calibrations.servos.imu,
            supply=supply,
        )
        on_failure.pop_all()
    return backend
