"""A legged robot, described once in TOML for both engines, the host's limits and the CAD."""

import math
from pathlib import Path
from typing import Any, Literal, Self

import numpy as np
from pydantic import Field, PositiveFloat, ValidationInfo, field_validator, model_validator

from twinloop.core.arrays import Flags, Floats, Indices
from twinloop.core.errors import InputError
from twinloop.core.files import read_toml
from twinloop.core.names import choices
from twinloop.core.schema import FormatVersion1, Schema
from twinloop.robots.masses import Gyration, Vector, Weighed

# The reference robot's gait files and states give angles as fractions of this.
RAD_PER_NORMALISED = np.pi / 2
MAX_JOINTS = 16
# Of a link, in metres. It catches a length that was typed in millimetres.
MAX_LENGTH = 2
RESERVED_NAMES = frozenset({"body", "belly", "floor", "world"})
# Metres and radians by which the two sides may differ, and still count as mirror images.
MIRROR_GAP, MIRROR_ANGLE = 0.005, 0.1
# At 4.8 V. SG90s are sold as 0.10 to 0.12 s for 60 degrees and 0.15 to 0.18 N m, and the MG90S as
# 0.10 s and 1.8 kgf cm.
DATA_SHEETS = {
    "sg90": {"max_speed": 9.5, "stall_torque": 0.165},
    "mg90s": {"max_speed": 10.5, "stall_torque": 0.177},
}


class Body(Schema):
    mass: PositiveFloat
    centre_of_mass: Vector = (0.0, 0.0, 0.0)
    # Without it, the body is a uniform drum.
    gyration: Gyration | None = None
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

    @model_validator(mode="after")
    def _pulses_in_order(self) -> Self:
        if self.min_pulse_us >= self.max_pulse_us:
            raise ValueError("min_pulse_us must be below max_pulse_us")
        return self


class Leg(Schema):
    name: str
    mount: tuple[float, float]
    direction: float
    # Its links are mirror images of those under [links], with y reversed.
    flipped: bool = False


class SharedLink(Schema):
    """What the joints of one kind take, unless they give their own."""

    length: float = Field(gt=0, le=MAX_LENGTH)
    # The angles through which the printed joint moves freely.
    clear: tuple[float, float] | None = None
    weighed: Weighed | None = None


class Links(Schema):
    hip: SharedLink | None = None
    knee: SharedLink | None = None


class Joint(Schema):
    name: str = Field(pattern=r"^\w+$")
    leg: str
    kind: Literal["hip", "knee"]
    channel: int = Field(ge=0, le=15)
    mirrored: bool
    limits: tuple[float, float]
    standing: float
    length: float = Field(gt=0, le=MAX_LENGTH)
    mass: PositiveFloat
    # Without them, the link is a uniform rod.
    centre_of_mass: Vector | None = None
    gyration: Gyration | None = None

    @model_validator(mode="after")
    def _stands_within_limits(self) -> Self:
        if not self.limits[0] <= self.standing <= self.limits[1]:
            raise ValueError(f"{self.name} must stand within its limits, lower limit first")
        return self


class Build(Schema):
    """The choices that the printed parts depend on."""

    servo: Literal["sg90", "mg90s"] = "sg90"
    tolerance: float = Field(default=0.0002, ge=0, le=0.0005)
    foot_switches: bool = False
    density: float = Field(default=1240, ge=500, le=2500)
    # The servo's own sizes, where they differ from those in twinloop.cad.sizes.
    measured: dict[str, PositiveFloat] = Field(default_factory=dict)


class Robot(Schema):
    format_version: FormatVersion1
    name: str
    body: Body
    marker: Marker
    build: Build = Build()
    servo: Servo
    links: Links = Links()
    legs: tuple[Leg, ...] = Field(min_length=1, max_length=MAX_JOINTS)
    joints: tuple[Joint, ...] = Field(min_length=1, max_length=MAX_JOINTS)

    @field_validator("servo", mode="before")
    @classmethod
    def _take_data_sheet(cls, servo: Any, info: ValidationInfo) -> Any:
        if not isinstance(servo, dict):
            return servo
        sheet, own = DATA_SHEETS[info.data.get("build", Build()).servo], set(map(str.lower, servo))
        return {key: value for key, value in sheet.items() if key not in own} | servo

    @field_validator("joints", mode="before")
    @classmethod
    def _take_shared_links(cls, joints: Any, info: ValidationInfo) -> Any:
        if not {"links", "legs"} <= info.data.keys():
            raise ValueError("they depend on the above")
        if not isinstance(joints, list | tuple):
            return joints
        return [
            _left_out(joint, info.data["links"], info.data["legs"]) | joint
            if isinstance(joint, dict)
            else joint
            for joint in joints
        ]

    @model_validator(mode="after")
    def _parts_fit_together(self) -> Self:
        if {joint.leg for joint in self.joints} != {leg.name for leg in self.legs}:
            raise ValueError("every joint needs a listed leg, and every leg a joint")
        for key in ("name", "channel"):
            if len({getattr(joint, key) for joint in self.joints}) < len(self.joints):
                raise ValueError(f"two joints have the same {key}")
        if len({leg.name for leg in self.legs}) < len(self.legs):
            raise ValueError("two legs have the same name")
        for name in RESERVED_NAMES.intersection(self.joint_names):
            raise ValueError(f"a joint cannot be called '{name}', which is a part of the model")
        for joint in self.joints:
            shared = getattr(self.links, joint.kind)
            low, high = (shared and shared.clear) or joint.limits
            if joint.limits[0] < low or joint.limits[1] > high:
                raise ValueError(
                    f"the limits of {joint.name} must lie within links.{joint.kind}.clear, "
                    f"{low:g} to {high:g}, through which the printed joint moves freely. "
                    "For a robot that is built otherwise, delete that key"
                )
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

    @property
    def is_symmetric(self) -> bool:
        """Whether each leg has its mirror image on the other side."""
        others = [self.legs[index] for index in self._nearest_opposite_legs()]
        return all(map(self._are_mirror_images, self.legs, others))

    def opposite_legs(self) -> Indices:
        """For each leg, the one on the other side of the body; without symmetry, itself."""
        return self._nearest_opposite_legs() if self.is_symmetric else np.arange(len(self.legs))

    def _nearest_opposite_legs(self) -> Indices:
        mounts = np.array([leg.mount for leg in self.legs])
        gaps = np.linalg.norm(mounts[:, None] - mounts * [1, -1], axis=2)
        return gaps.argmin(axis=1)

    def _are_mirror_images(self, leg: Leg, other: Leg) -> bool:
        ours, theirs = self.chain(leg), self.chain(other)
        return (
            leg is not other
            and math.dist(leg.mount, (other.mount[0], -other.mount[1])) <= MIRROR_GAP
            and abs(math.remainder(leg.direction + other.direction, math.tau)) <= MIRROR_ANGLE
            and np.array_equal(self.is_hip[ours], self.is_hip[theirs])
            and np.allclose(self.standing[ours], self.standing[theirs], atol=MIRROR_ANGLE)
        )

    def opposite_joints(self) -> Indices:
        opposite = np.arange(len(self.joints))
        for leg, other in zip(self.legs, self.opposite_legs(), strict=True):
            opposite[self.chain(leg)] = self.chain(self.legs[other])
        return opposite


def _left_out(joint: dict[str, Any], links: Links, legs: tuple[Leg, ...]) -> dict[str, Any]:
    """The keys that a joint, as it was typed, leaves to the link of its kind."""
    own = {key.lower(): value for key, value in joint.items()}
    shared = dict(links).get(str(own.get("kind")).lower())
    if shared is None:
        return {}
    found = {"length": shared.length}
    if shared.weighed and "mass" not in own:
        length = own.get("length", shared.length)
        # A length that cannot be used is reported when the joint is checked.
        usable = isinstance(length, int | float) and 0 < length <= MAX_LENGTH
        found |= shared.weighed.at(length if usable else shared.length)
        if any(leg.flipped and leg.name == own.get("leg") for leg in legs):
            x, y, z = found["centre_of_mass"]
            found["centre_of_mass"] = x, -y, z
    return {key: value for key, value in found.items() if key not in own}


def description_path(name: str) -> Path:
    """Of a built-in robot, by name, or of any description, by its own path."""
    built_in = {path.stem: path for path in Path(__file__).parent.glob("*.toml")}
    if name not in built_in and not name.lower().endswith(".toml"):
        raise InputError(f"Unknown robot '{name}'. {choices(name, built_in)}")
    return built_in.get(name, Path(name))


def load_robot(name: str = "ant") -> Robot:
    """A built-in robot by name, or a description by the path of its TOML file."""
    return read_toml(description_path(name), "robot description", Robot)
