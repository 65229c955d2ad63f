"""Encoder ticks to joint angles and back, for one physical arm."""

import math
from collections.abc import Mapping
from pathlib import Path
from typing import Self

import numpy as np
from pydantic import Field, model_validator

from twinloop.core.arrays import Floats
from twinloop.core.errors import InputError
from twinloop.core.files import read_toml
from twinloop.core.schema import FormatVersion1, Schema
from twinloop.hardware.arm.registers import TICKS, TICKS_PER_RAD
from twinloop.robots.arm.description import Arm, ArmJoint

# A measured travel over the described one. Real arms give 0.89 to 1.2.
PLAUSIBLE_TRAVEL = (0.8, 1.35)
# Radians by which commands stay clear of a joint's stops.
STOP_MARGIN = 0.02
# Many wrists have no stops, so their zero comes from a pose.
FREE_JOINT = "wrist_roll"


class JointCalibration(Schema):
    """`zero` is the encoder's own count at angle 0, whatever offset the servo has stored."""

    id: int = Field(ge=1, le=253)
    zero: float = Field(ge=0, le=TICKS)
    mirrored: bool = False
    # The angles of its stops.
    travel: tuple[float, float]

    @model_validator(mode="after")
    def _has_room(self) -> Self:
        if not 0.1 < self.travel[1] - self.travel[0] <= math.tau + 1e-3:
            raise ValueError("travel must be in radians, lower end first, and within one turn")
        return self

    @classmethod
    def at(cls, joint: ArmJoint, servo_id: int, zero: float, mirrored: bool = False) -> Self:
        """With the described travel."""
        return cls(id=servo_id, zero=round(zero % TICKS, 1), mirrored=mirrored, travel=joint.limits)

    def trimmed(self, error: float) -> Self:
        """For a joint whose true angle is `error` more than this calibration says."""
        zero = (self.zero - error * TICKS_PER_RAD * (-1 if self.mirrored else 1)) % TICKS
        travel = (self.travel[0] + error, self.travel[1] + error)
        return self.model_copy(update={"zero": zero, "travel": travel})


class ArmCalibration(Schema):
    format_version: FormatVersion1 = 1
    emulated: bool = False
    joints: dict[str, JointCalibration]

    @model_validator(mode="after")
    def _ids_differ(self) -> Self:
        if len(set(self.ids.values())) < len(self.joints):
            raise ValueError("two joints have the same id")
        return self

    @classmethod
    def nominal(cls, arm: Arm, ids: Mapping[str, int]) -> Self:
        """For reading all but the angles of an arm that has no calibration."""
        return cls(joints={j.name: JointCalibration.at(j, ids[j.name], 0) for j in arm.joints})

    @property
    def ids(self) -> dict[str, int]:
        return {name: joint.id for name, joint in self.joints.items()}

    def trimmed(self, errors: Mapping[str, float]) -> Self:
        joints = {name: each.trimmed(errors.get(name, 0)) for name, each in self.joints.items()}
        return self.model_copy(update={"joints": joints})


def described_ids(arm: Arm) -> dict[str, int]:
    return {joint.name: joint.servo_id for joint in arm.joints}


def travel_problem(joint: ArmJoint, ticks: float) -> str:
    """What is wrong with a joint that moves so far between its stops, if anything."""
    measured, described = ticks / TICKS_PER_RAD, joint.limits[1] - joint.limits[0]
    if PLAUSIBLE_TRAVEL[0] <= measured / described <= PLAUSIBLE_TRAVEL[1]:
        return ""
    return (
        f"{joint.name} moved through {math.degrees(measured):.0f} degrees, and should have "
        f"about {math.degrees(described):.0f}."
    )


def from_stops(
    arm: Arm, joint: ArmJoint, servo_id: int, stops: tuple[float, float], mirrored: bool = False
) -> JointCalibration:
    """`stops` are unwrapped encoder counts, lower first.

    A jaw is placed by its shut end. Other joints share any surplus travel between both ends.
    """
    travel = (stops[1] - stops[0]) / TICKS_PER_RAD
    low = joint.limits[0] if joint == arm.joints[-1] else (sum(joint.limits) - travel) / 2
    zero = stops[1] + low * TICKS_PER_RAD if mirrored else stops[0] - low * TICKS_PER_RAD
    found = JointCalibration.at(joint, servo_id, zero, mirrored)
    return found.model_copy(update={"travel": (round(low, 4), round(low + travel, 4))})


def read_arm_calibration(path: Path, arm: Arm) -> ArmCalibration:
    """Its joints come in the description's order."""
    joints = read_toml(path, "servo calibration", ArmCalibration).joints
    if joints.keys() != set(arm.joint_names):
        raise InputError(
            f"The servo calibration {path} is not for the {arm.name}, whose joints are "
            f"{', '.join(arm.joint_names)}."
        )
    calibration = ArmCalibration(joints={name: joints[name] for name in arm.joint_names})
    for name, (low, high) in zip(arm.joint_names, TickMap(arm, calibration).reach.T, strict=True):
        if low >= high:
            raise InputError(f"The servo calibration {path} leaves {name} no room to move.")
    return calibration


class TickMap:
    """`reach` is (2, joints): the lowest angles that may be commanded, then the highest."""

    def __init__(self, arm: Arm, calibration: ArmCalibration, offsets: Floats | float = 0) -> None:
        """`offsets` is what each servo takes off its encoder's count."""
        joints = calibration.joints.values()
        self.travel = np.array([joint.travel for joint in joints]).T
        inner = self.travel + np.array([[STOP_MARGIN], [-STOP_MARGIN]])
        self.reach = inner.clip(*arm.limits)
        self._slope = np.array([-1 if joint.mirrored else 1 for joint in joints]) * TICKS_PER_RAD
        self._middle = self.reach.mean(axis=0)
        zeros = np.array([joint.zero for joint in joints])
        self.middle_ticks = (zeros + self._slope * self._middle - offsets) % TICKS

    def angles(self, ticks: Floats) -> Floats:
        """Within half a turn of the middle of each joint's reach, wherever the seam is."""
        from_middle = (ticks - self.middle_ticks + TICKS / 2) % TICKS - TICKS / 2
        return self._middle + from_middle / self._slope

    def ticks(self, angles: Floats) -> Floats:
        """Not wrapped: a servo cannot go to those that are outside its one turn."""
        return np.rint(self.middle_ticks + (angles - self._middle) * self._slope)

    def rates(self, ticks_per_second: Floats) -> Floats:
        return ticks_per_second / self._slope
