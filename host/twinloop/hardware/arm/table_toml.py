"""The file that `twinloop calibrate table` writes: the camera's link to the arm's base."""

from pathlib import Path
from typing import Annotated, Self

import numpy as np
from pydantic import Field, model_validator

from twinloop.core.arrays import Floats
from twinloop.core.files import read_toml
from twinloop.core.schema import FormatVersion1, Schema
from twinloop.hardware.arm.joint_calibration import ArmCalibration
from twinloop.vision.arena_toml import CameraPose, Markers, Point
from twinloop.vision.floor import order_problem

LARGEST_TRIM = 0.5


class TableMarkers(Markers):
    """Centres in the frame of the arm's base."""

    marker_3: Point


class TableQuality(Schema):
    """`rms` is in pixels. `miss` is in metres, between the camera and the arm in unseen poses."""

    poses: int
    rms: float
    miss: float


class TableFile(Schema):
    """`trims` are added to the joints' angles, and hold only with the servos' `zeros` given."""

    format_version: FormatVersion1 = 1
    emulated: bool = False
    markers: TableMarkers
    trims: dict[str, Annotated[float, Field(ge=-LARGEST_TRIM, le=LARGEST_TRIM)]]
    zeros: dict[str, float]
    camera: CameraPose | None = None
    quality: TableQuality | None = None

    @property
    def layout(self) -> Floats:
        """(4, 2), in the order of CORNER_IDS."""
        markers = self.markers
        return np.array([markers.marker_3, markers.marker_2, markers.marker_5, markers.marker_4])

    def suits(self, servos: ArmCalibration) -> bool:
        return self.zeros == zeros_of(servos)

    @model_validator(mode="after")
    def _runs_counter_clockwise(self) -> Self:
        if problem := order_problem(self.layout * (1, -1)):  # a frame's rows run downward
            raise ValueError(problem.removesuffix("."))
        return self


def zeros_of(servos: ArmCalibration) -> dict[str, float]:
    return {name: joint.zero for name, joint in servos.joints.items()}


def read_table(path: Path) -> TableFile:
    return read_toml(path, "table file", TableFile)
