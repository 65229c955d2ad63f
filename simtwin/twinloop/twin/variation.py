"""What differs from one robot to the next, and the ranges that it is drawn from."""

from dataclasses import dataclass, fields
from typing import Self

import numpy as np

from twinloop.core.arrays import Floats, Indices
from twinloop.core.schema import Schema

Range = tuple[float, float]


class Ranges(Schema):
    """Uniform ranges. Names that end in `_scale` multiply the description's value."""

    mass_scale: Range = (0.85, 1.2)
    friction: Range = (0.25, 0.9)
    # The datasheet's speed is without load, and its torque is at stall.
    speed_scale: Range = (0.65, 1.0)
    torque_scale: Range = (0.6, 1.0)
    lag: Range = (0.014, 0.03)
    spin_up: Range = (0.009, 0.02)
    deadband_scale: Range = (0.6, 2.0)
    backlash: Range = (0.005, 0.04)
    offset: Range = (-0.04, 0.04)
    gain: Range = (0.96, 1.04)
    command_delay: Range = (0.003, 0.012)
    camera_delay: Range = (0.03, 0.11)
    position_noise: Range = (0.0001, 0.0008)
    yaw_noise: Range = (0.001, 0.008)
    dropout: Range = (0.0, 0.03)
    tilt_error: Range = (-0.03, 0.03)
    gyro_bias: Range = (-0.01, 0.01)

    def middle(self) -> Self:
        """No variation: the typical robot."""
        return self.model_copy(update={name: (sum(span) / 2,) * 2 for name, span in self})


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
        return cls(**{k: rng.uniform(*span, (count, widths.get(k, 1))) for k, span in ranges})

    def overwrite(self, rows: Indices, fresh: Self) -> None:
        for field in fields(self):
            getattr(self, field.name)[rows] = getattr(fresh, field.name)
