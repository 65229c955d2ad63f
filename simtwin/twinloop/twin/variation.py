"""What differs from one robot to the next, and the ranges that it is drawn from."""

from dataclasses import dataclass, fields
from typing import Self

import numpy as np
from pydantic import model_validator

from twinloop.core.arrays import Floats, Indices
from twinloop.core.schema import Schema

Range = tuple[float, float]
# One range for all the joints, or one for each.
JointRanges = Range | tuple[Range, ...]

# Past these ends a robot makes no sense, or its simulation is unstable.
LIMITS: dict[str, Range] = {
    "mass_scale": (0.2, 5.0),
    "friction": (0.03, 2.0),
    "speed_scale": (0.1, 2.0),
    "torque_scale": (0.15, 2.0),
    "lag": (0.008, 0.15),
    "spin_up": (0.003, 0.06),
    "deadband_scale": (0.0, 20.0),
    "backlash": (0.0, 0.25),
    "offset": (-1.0, 1.0),
    "gain": (0.5, 1.7),
    "command_delay": (0.0, 0.15),
    "camera_delay": (0.0, 0.4),
    "position_noise": (0.0, 0.05),
    "yaw_noise": (0.0, 0.5),
    "dropout": (0.0, 0.9),
    "tilt_error": (-0.5, 0.5),
    "gyro_bias": (-1.0, 1.0),
}


class Ranges(Schema):
    """Uniform ranges. Names that end in `_scale` multiply the description's value.

    They take in the servos of a twin fitted to the reference robot's recorded walks, which are
    slower than the datasheet says, and a trim error that makes it veer as that robot does.
    """

    mass_scale: Range = (0.85, 1.2)
    friction: Range = (0.25, 0.9)
    # The datasheet's speed is without load, and its torque is at stall.
    speed_scale: Range = (0.6, 1.0)
    torque_scale: Range = (0.6, 1.0)
    lag: Range = (0.014, 0.036)
    spin_up: Range = (0.009, 0.022)
    deadband_scale: Range = (0.6, 2.0)
    backlash: Range = (0.005, 0.04)
    offset: JointRanges = (-0.06, 0.06)
    gain: JointRanges = (0.96, 1.04)
    command_delay: Range = (0.003, 0.012)
    # From exposure until the loop reads the pose, so with the frame's wait for the next tick.
    camera_delay: Range = (0.035, 0.135)
    position_noise: Range = (0.0001, 0.0008)
    yaw_noise: Range = (0.001, 0.008)
    dropout: Range = (0.0, 0.03)
    tilt_error: Range = (-0.03, 0.03)
    gyro_bias: Range = (-0.01, 0.01)

    @model_validator(mode="after")
    def _within_limits(self) -> Self:
        for name, spans in self:
            low, high = LIMITS[name]
            if not all(low <= start <= end <= high for start, end in np.reshape(spans, (-1, 2))):
                raise ValueError(f"{name} must lie within {low:g} to {high:g}, lower end first")
        return self

    def middle(self) -> Self:
        """No variation: the typical robot."""
        middles = {name: np.mean(spans, axis=-1) for name, spans in self}
        return self.model_validate({k: np.stack([m, m], -1).tolist() for k, m in middles.items()})


_FOR_EACH_JOINT = ("backlash", "offset", "gain")
_FOR_EACH_AXIS = ("tilt_error", "gyro_bias")


@dataclass(frozen=True)
class Variation:
    """One draw for each robot. Arrays are (N, 1), or (N, joints) or (N, 3) where parts differ."""

    mass_scale: Floats
    friction: Floats
    speed_scale: Floats
    torque_scale: Floats
    lag: Floats
    spin_up: Floats
    deadband_scale: Floats
    backlash: Floats
    offset: Floats
    gain: Floats
    command_delay: Floats
    camera_delay: Floats
    position_noise: Floats
    yaw_noise: Floats
    dropout: Floats
    tilt_error: Floats
    gyro_bias: Floats

    @classmethod
    def draw(cls, ranges: Ranges, count: int, joints: int, rng: np.random.Generator) -> Self:
        widths = dict.fromkeys(_FOR_EACH_JOINT, joints) | dict.fromkeys(_FOR_EACH_AXIS, 3)
        drawn = {}
        for name, spans in ranges:
            low, high = np.transpose(spans)
            drawn[name] = rng.uniform(low, high, (count, widths.get(name, 1)))
        return cls(**drawn)

    def overwrite(self, rows: Indices, fresh: Self) -> None:
        for field in fields(self):
            getattr(self, field.name)[rows] = getattr(fresh, field.name)
