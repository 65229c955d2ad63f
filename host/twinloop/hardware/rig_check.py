"""What can be wrong with a rig file only in the light of the robot that it names."""

from pathlib import Path

from twinloop.core.errors import InputError
from twinloop.core.rig import Rig, read_rig
from twinloop.hardware.wire import FOOT_SWITCHES
from twinloop.robots.description import Robot, load_robot


def can_have_foot_switches(robot: Robot) -> bool:
    return len(robot.legs) == FOOT_SWITCHES


def read_checked_rig(path: Path) -> Rig:
    rig = read_rig(path)
    try:
        robot = load_robot(rig.robot)
    except InputError as error:
        raise InputError(f"The rig file {path} cannot be used. 'robot': {error}") from error
    if rig.supply and (problem := rig.supply.too_high_for(robot.servo.rated_voltage)):
        raise InputError(f"The rig file {path} cannot be used. {problem}")
    return rig
