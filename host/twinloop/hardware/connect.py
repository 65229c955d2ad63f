"""From a rig's parts to a running device backend. The emulator comes in through here too."""

from collections.abc import Callable, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial

from twinloop.core.arena import Arena
from twinloop.core.channels import Channel
from twinloop.core.clock import Clock, WallClock
from twinloop.core.rig import Rig
from twinloop.hardware.board_link import BoardLink
from twinloop.hardware.device import DeviceBackend
from twinloop.hardware.ports import SerialPort, open_serial
from twinloop.hardware.pose_feed import PoseFeed
from twinloop.hardware.servo_calibration import PulseMap, ServoCalibration, read_servo_calibration
from twinloop.hardware.webcam import Webcam
from twinloop.robots.description import Robot
from twinloop.robots.kinematics import standing_marker_height
from twinloop.vision.camera import CameraModel
from twinloop.vision.camera_files import read_camera
from twinloop.vision.frames import FrameSource
from twinloop.vision.tracker import Tracker


@dataclass(frozen=True)
class Parts:
    """What the emulator swaps, and what a user has calibrated."""

    open_port: Callable[[], SerialPort]
    open_camera: Callable[[], FrameSource]
    clock: Clock
    camera_model: CameraModel
    servos: ServoCalibration
    marker_height: float
    foot_switches: bool
    imu_forward: Sequence[float] | None


def real_parts(rig: Rig, robot: Robot) -> Parts:
    """Reads the calibrations, and opens nothing yet."""
    clock, camera = WallClock(), rig.camera
    servos, height = rig.board.servo_calibration, rig.arena.marker_height
    return Parts(
        open_port=partial(open_serial, rig.board.port),
        open_camera=partial(
            Webcam, camera.device, clock, (camera.width, camera.height), camera.fps
        ),
        clock=clock,
        camera_model=read_camera(camera.calibration),
        servos=read_servo_calibration(servos, robot) if servos else ServoCalibration(),
        marker_height=standing_marker_height(robot) if height is None else height,
        foot_switches=rig.board.foot_switches,
        imu_forward=rig.imu.forward,
    )


def connect(
    parts: Parts, robot: Robot, arena: Arena, frame_time: float, wanted: frozenset[Channel]
) -> DeviceBackend:
    pulses = PulseMap(robot, parts.servos)
    tracker = Tracker(parts.camera_model, arena, parts.marker_height)
    with ExitStack() as on_failure:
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
            foot_switches=parts.foot_switches,
            imu_forward=parts.imu_forward,
        )
        on_failure.pop_all()
    return backend
