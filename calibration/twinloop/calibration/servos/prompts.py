"""What the guided pass says."""

import numpy as np

from twinloop.core.guidance import Prompt, Topic
from twinloop.robots.description import Joint, Robot

LIFT = Prompt(
    Topic.LIFT,
    "Set the robot on a cup, so that its legs can swing freely, and switch on the servos' "
    "supply. Every servo will go to the middle of its travel.",
)
PLACE = Prompt(
    Topic.PLACE,
    "Put the robot upright in the middle of the arena, facing from marker 3 toward marker 2, "
    "and take your hands away. It will walk and tilt by itself for about three minutes.",
)
WAYS = {"hip": ("forward", "backward"), "knee": ("down", "up")}
ZERO = {
    "hip": "the leg points straight out from the body",
    "knee": "the lower leg is in line with the upper leg",
}


def spoken(joint: Joint) -> str:
    return joint.name.replace("_", " ")


def which_joint(robot: Robot, channel: int, expected: int | None) -> Prompt:
    options = (*map(spoken, robot.joints), "nothing moves")
    text = f"Channel {channel} is waving. Which joint is it? Left and right are the robot's own."
    return Prompt(Topic.WHICH_JOINT, text, options, expected)


def which_way(robot: Robot, index: int, mirrored: bool) -> Prompt:
    joint = robot.joints[index]
    text = f"The {spoken(joint)} goes slowly one way and snaps back. Which is the slow way?"
    return Prompt(Topic.WHICH_WAY, text, WAYS[joint.kind], int(mirrored), joint=index)


def align(robot: Robot, index: int, angle: float) -> Prompt:
    joint = robot.joints[index]
    where = ZERO[joint.kind]
    if angle:
        way = WAYS[joint.kind][int(angle < 0)]
        where = f"it is {np.degrees(abs(angle)):.0f} degrees {way} from where {where}"
    text = f"Jog the {spoken(joint)} until {where}."
    return Prompt(Topic.ALIGN, text, ways=WAYS[joint.kind], joint=index, angle=angle)


def end(robot: Robot, index: int, angle: float) -> Prompt:
    joint = robot.joints[index]
    way = WAYS[joint.kind][int(angle < joint.limits[1])]
    text = (
        f"Jog the {spoken(joint)} further {way}, as far as it may go. "
        "Stop at once if it touches anything, buzzes or no longer follows."
    )
    return Prompt(Topic.END, text, ways=WAYS[joint.kind], joint=index, angle=angle)
