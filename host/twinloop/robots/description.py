"""A legged robot, described once in TOML for both engines and for the host's limits."""

from pathlib import Path
from typing import Literal, Self

import numpy as np
from pydantic import Field, PositiveFloat, model_validator

from twinloop.core.arrays import Flags, Floats, Indices
from twinloop.core.errors import InputError
from twinloop.core.files import read_toml
from twinloop.core.names import choices
from twinloop.core.schema import FormatVersion1, Schema

# The reference robot's gait files and states give angles as fractions of this.
RAD_PER_NORMALISED = np.pi / 2
MAX_JOINTS = 16


class Body(Schema):
    mass: PositiveFloat
    centre_of_mass: tuple[float, float, float] = (0.0, 0.0, 0.0)
    radius: PositiveFloat
    height: PositiveFloat
    foot_radius: PositiveFloat


class Marker(Schema):
    size: PositiveFloat
    above_hips: PositiveFloat


class Servo(Schema):
    max_speed: PositiveFloat
    stall_torque: PositiveFloat
    stall_current: PositiveFloat
    rated_voltage: PositiveFloat
    deadband: float = Field(ge=0)
    min_pulse_us: int = Field(ge=600)
    max_pulse_us: int = Field(le=2600)
    us_per_rad: PositiveFloat


class Leg(Schema):
    name: str
    mount: tuple[float, float]
    direction: float


class Joint(Schema):
    name: str = Field(pattern=r"^\w+$")
    leg: str
    kind: Literal["hip", "knee"]
    channel: int = Field(ge=0, le=15)
    mirrored: bool
    limits: tuple[float, float]
    standing: float
    length: PositiveFloat
    mass: PositiveFloat

    @model_validator(mode="after")
    def _stands_within_limits(self) -> Self:
        if not self.limits[0] <= self.standing <= self.limits[1]:
            raise ValueError(f"{self.name} must stand within its limits, lower limit first")
        return self


class Robot(Schema):
    format_version: FormatVersion1
    name: str
    body: Body
    marker: Marker
    servo: Servo
    legs: tuple[Leg, ...] = Field(min_length=1, max_length=MAX_JOINTS)
    joints: tuple[Joint, ...] = Field(min_length=1, max_length=MAX_JOINTS)

    @model_validator(mode="after")
    def _parts_fit_together(self) -> Self:
        if {joint.leg for joint in self.joints} != {leg.name for leg in self.legs}:
            raise ValueError("every joint needs a listed leg, and every leg a joint")
        for key in ("name", "channel"):
            if len({getattr(joint, key) for joint in self.joints}) < len(self.joints):
                raise ValueError(f"two joints have the same {key}")
        return self

    @property
    def joint_names(self) -> tuple[str, ...]:
        return tuple(joint.name for joint in self.joints)

    @property
    def standing(self) -> Floats:
        return np.array([joint.standing for joint in self.joints])

    @property
    def limits(self) -> Floats:
        """Shape (2, joints): the lower limits, then the upper."""
        return np.array([joint.limits for joint in self.joints]).T

    @property
    def is_hip(self) -> Flags:
        return np.array([joint.kind == "hip" for joint in self.joints])

    @property
    def mass(self) -> float:
        return self.body.mass + sum(joint.mass for joint in self.joints)

    def chain(self, leg: Leg) -> list[int]:
        """The indices of a leg's joints, from the body outward."""
        return [index for index, joint in enumerate(self.joints) if joint.leg == leg.name]

    def opposite_legs(self) -> Indices:
        """For each leg, the one on the other side of the body."""
        mounts = np.array([leg.mount for leg in self.legs])
        gaps = np.linalg.norm(mounts[:, None] - mounts * [1, -1], axis=2)
        return gaps.argmin(axis=1)

    def opposite_joints(self) -> Indices:
        opposite = np.arange(len(self.joints))
        for leg, other in zip(self.legs, self.opposite_legs(), strict=True):
            opposite[self.chain(leg)] = self.chain(self.legs[other])
        return opposite


def load_robot(name: str = "ant") -> Robot:
    """A built-in robot by name, or a description by the path of its TOML file."""
    built_in = {path.stem: path for path in Path(__file__).parent.glob("*.toml")}
    if name not in built_in and not name.lower().endswith(".toml"):
        raise InputError(f"Unknown robot '{name}'. {choices(name, built_in)}")
    return read_toml(built_in.get(name, Path(name)), "robot description", Robot)
