"""What a user has measured of one robot and its camera, read from the files beside the rig."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from pydantic import ConfigDict

from twinloop.core.arena import Arena
from twinloop.core.arrays import Floats
from twinloop.core.errors import InputError
from twinloop.core.files import read_toml
from twinloop.core.rig import Rig
from twinloop.core.schema import Schema
from twinloop.hardware.servo_calibration import ServoCalibration, read_servo_calibration
from twinloop.robots.description import Robot
from twinloop.robots.kinematics import standing_marker_height
from twinloop.vision.arena_toml import read_arena
from twinloop.vision.camera import CameraModel
from twinloop.vision.camera_files import read_camera
from twinloop.vision.tracker import Tracker


@dataclass(frozen=True)
class Calibrations:
    camera_model: CameraModel
    servos: ServoCalibration
    marker_height: float
    imu_forward: Sequence[float] | None
    layout: Floats | None = None  # where the corner markers are, if not on the arena's rectangle
    files: tuple[Path | None, ...] = ()

    def for_a_device(self) -> Self:
        require_real(*self.files)
        return self

    def tracker(self, arena: Arena) -> Tracker:
        return Tracker(self.camera_model, arena, self.marker_height, self.layout)


class _Origin(Schema):
    model_config = ConfigDict(extra="ignore")

    emulated: bool = False


def require_real(*files: Path | None) -> None:
    """An emulated unit's trims and safe ends would drive a real robot into its stops."""
    for path in filter(None, files):
        if path.suffix.lower() == ".toml" and read_toml(path, "calibration", _Origin).emulated:
            raise InputError(
                f"{path} was measured on the emulator, so it does not describe your robot. "
                "Calibrate again without --on emulator. If it replaced a real calibration, "
                "that is in the folder previous-calibrations beside it."
            )


def require_made(**named: Path | None) -> None:
    """Each file is named by the command that makes it."""
    for kind, path in named.items():
        if path and not path.exists():
            raise InputError(
                f"Cannot read the {kind} file {path}: it does not exist yet. "
                f"Make it with 'twinloop calibrate {kind}'."
            )


def read_calibrations(rig: Rig, robot: Robot) -> Calibrations:
    servos, height = rig.board.servo_calibration, rig.arena.marker_height
    require_made(camera=rig.camera.calibration, servos=servos, arena=rig.arena.calibration)
    layout = None
    if rig.arena.calibration:
        measured = read_arena(rig.arena.calibration)
        if problem := measured.mismatch(rig.arena):
            raise InputError(f"{rig.arena.calibration} does not suit the rig. {problem}")
        layout, height = measured.layout, measured.marker_height if height is None else height
    return Calibrations(
        layout=layout,
        camera_model=read_camera(rig.camera.calibration),
        servos=read_servo_calibration(servos, robot) if servos else ServoCalibration(),
        marker_height=standing_marker_height(robot) if height is None else height,
        imu_forward=rig.imu.forward,
        files=(servos, rig.camera.calibration, rig.arena.calibration),
    )
