"""What differs from one arm, cube and camera to the next."""

from dataclasses import dataclass, fields
from typing import Annotated, NamedTuple, Self, get_args

import numpy as np

from twinloop.core.arrays import Floats, Indices

EACH_JOINT = 0
LONGEST_CAMERA_DELAY = 0.14


class Uniform(NamedTuple):
    low: float | tuple[float, ...]
    high: float | tuple[float, ...]
    width: int = 1


@dataclass(frozen=True)
class ArmVariation:
    """One draw for each arm. Names that end in `_scale` multiply the description's value."""

    voltage_scale: Annotated[Floats, Uniform(0.86, 1.05)]
    mass_scale: Annotated[Floats, Uniform(0.8, 1.2)]
    joint_friction_scale: Annotated[Floats, Uniform(0.6, 1.8, EACH_JOINT)]
    backlash_scale: Annotated[Floats, Uniform(0.5, 2.0, EACH_JOINT)]
    # What calibration left of the error in each joint's zero.
    offset: Annotated[Floats, Uniform(-0.014, 0.014, EACH_JOINT)]
    cube_mass_scale: Annotated[Floats, Uniform(0.5, 1.4)]
    finger_friction: Annotated[Floats, Uniform(0.6, 1.2)]
    table_friction: Annotated[Floats, Uniform(0.3, 1.0)]
    camera_position: Annotated[Floats, Uniform((0.3, -0.3, 0.45), (0.75, 0.3, 0.75), 3)]
    camera_delay: Annotated[Floats, Uniform(0.03, LONGEST_CAMERA_DELAY)]
    # In x and y, from the error in the camera's measured pose.
    camera_bias: Annotated[Floats, Uniform(-0.004, 0.004, 2)]
    position_noise: Annotated[Floats, Uniform(0.0001, 0.001)]
    yaw_noise: Annotated[Floats, Uniform(0.002, 0.02)]
    dropout: Annotated[Floats, Uniform(0.0, 0.05)]
    # The hand hides the cube when its middle is this near to the line of sight. Below 0 it never
    # does, as when the camera sees the cube's sides. A policy that meets only the other kind
    # learns to take losing sight of the cube as its cue to close the jaws.
    hiding_radius: Annotated[Floats, Uniform(-0.04, 0.05)]

    @classmethod
    def draw(cls, count: int, joints: int, rng: np.random.Generator, randomise: bool) -> Self:
        """Without `randomise`, every value is in the middle of its range."""
        drawn = {}
        for each in fields(cls):
            low, high, width = get_args(each.type)[1]
            shape = (count, width or joints)
            share = rng.random(shape) if randomise else np.full(shape, 0.5)
            drawn[each.name] = low + np.subtract(high, low) * share
        return cls(**drawn)

    def overwrite(self, rows: Indices, fresh: Self) -> None:
        for name, values in vars(self).items():
            values[rows] = getattr(fresh, name)
