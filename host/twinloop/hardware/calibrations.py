"""What a user has measured of one robot and its camera, read from the files beside the rig."""

from collections.abc import Sequence
from dataclasses import dataclass

from twinloop.core.arena import Arena
from twinloop.core.rig import Rig
from twinloop.hardware.servo_calibration import ServoCalibration, read_servo_calibration
from twinloop.robots.description import Robot
from twinloop.robots.kinematics import standing_marker_height
from twinloop.vision.camera import CameraModel
from twinloop.vision.camera_files import read_camera
from twinloop.vision.tracker import Tracker


@dataclass(frozen=True)
class Calibrations:
    camera_model: CameraModel
    servos: ServoCalibration
    marker_height: float
    imu_forward: Sequence[float] | None

    def tracker(self, arena: Arena) -> Tracker:
        return Tracker(self.camera_model, arena, self.marker_height)


def read_calibrations(rig: Rig, robot: Robot) -> Calibrations:
    servos, height = rig.board.servo_calibration, rig.arena.marker_height
    return Calibrations(
        camera_model=read_camera(rig.camera.calibration),
        servos=read_servo_calibration(servos, robot) if servos else ServoCalibration(),
        marker_height=standing_marker_height(robot) if height is None else height,
        imu_forward=rig.imu.forward,
    )
