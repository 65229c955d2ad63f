"""A twin fitted to one robot: the ranges to draw from, and how well they did."""

import hashlib
from pathlib import Path

import numpy as np

from twinloop.core.errors import InputError
from twinloop.core.files import read_toml
from twinloop.core.schema import FormatVersion1, Schema
from twinloop.robots.description import Robot
from twinloop.twin.engine import EngineName
from twinloop.twin.variation import Ranges


class Quality(Schema):
    """Mean sizes in metres, over one second of held-out episodes."""

    motion: float
    error_before: float
    error_after: float


class TwinFit(Schema):
    format_version: FormatVersion1 = 1
    joints: tuple[str, ...]
    engine: EngineName
    fitted_to: str
    # Seconds from exposure to arrival. Only an IMU can tell it from the servos' delay.
    measured_camera_delay: float | None = None
    quality: Quality
    ranges: Ranges

    @property
    def fingerprint(self) -> str:
        """Changes with what the twin does, and not with where the file is."""
        return hashlib.sha256(self.ranges.model_dump_json().encode()).hexdigest()[:12]


def read_fit(path: Path, robot: Robot) -> TwinFit:
    fit = read_toml(path, "twin fit", TwinFit)
    if fit.joints != robot.joint_names:
        raise InputError(
            f"The twin fit {path} is for a robot with other joints than the {robot.name}. "
            "Run 'twinloop calibrate twin' on this one."
        )
    for name, spans in fit.ranges:
        if np.shape(spans) not in ((2,), (len(fit.joints), 2)):
            raise InputError(
                f"The twin fit {path} has {len(spans)} ranges for '{name}'. "
                f"Give one as [low, high], or one for each of the {len(fit.joints)} joints."
            )
    return fit
