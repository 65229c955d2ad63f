"""From Readings to an arm's observations, and from its actions to joint targets."""

from typing import Literal

import numpy as np
from pydantic import Field

from twinloop.control.arm.hand import TiltingHand
from twinloop.core.arrays import Floats, Indices, with_rows
from twinloop.core.channels import (
    BIN,
    CUBE,
    GRIP,
    HOLDING,
    JOINT_ANGLES,
    JOINT_TARGETS,
    THROAT,
    Reading,
    Signals,
)
from twinloop.core.rotations import in_frame
from twinloop.core.schema import Schema
from twinloop.core.seams import AdapterSpec
from twinloop.robots.arm.description import Arm
from twinloop.robots.arm.table import BIN_CENTRE, CUBE_RESTING, SPAWN
from twinloop.tasks.arm import reference

NAME = "arm"
# Raise this whenever the same parameters would give other observations or commands.
VERSION = 1

# Metres that count as 1: across the table, over it, and between the fingers.
FAR, HEIGHT, NEAR = 0.1, 0.05, 0.025
MIDDLE = np.array([*(SPAWN[0] + BIN_CENTRE) / 2, 0.08])
# A sighting counts as stale after this many seconds.
STALE = 0.5
# Columns of the relative state: the goal from the cube, the cube's height, whether it is held,
# its height over the hand, and the jaws' command.
TO_GOAL, CUBE_HEIGHT, HELD, OVER_HAND, ASKED = slice(0, 2), 2, 3, 6, 20
RELATIVE_SIZE = 24


class ArmAdapterSettings(Schema):
    state: Literal["relative", "reference"] = "relative"
    actions: Literal["cartesian", "joints"] = "cartesian"
    frames_per_action: int = Field(default=3, ge=1, le=10)
    # Metres a second along each axis, for a Cartesian action of 1.
    hand_speed: float = Field(default=0.3, gt=0, le=0.6)


class ArmAdapter:
    commands = frozenset({JOINT_TARGETS})
    sensors = frozenset({JOINT_ANGLES, CUBE, BIN, GRIP, THROAT, HOLDING})

    def __init__(
        self, arm: Arm, size: int, frame_time: float, settings: ArmAdapterSettings
    ) -> None:
        self.spec = AdapterSpec(name=NAME, version=VERSION, parameters=settings.model_dump())
        self.frames_per_action = settings.frames_per_action
        self._relative = settings.state == "relative"
        self._cartesian = settings.actions == "cartesian"
        self.observation_size = RELATIVE_SIZE if self._relative else reference.STATE_SIZE
        self.action_size = 4 if self._cartesian else len(arm.joints)
        self._hand = TiltingHand(arm)
        self._dt = frame_time * settings.frames_per_action
        self._stride = settings.hand_speed * self._dt
        lower, upper = arm.limits
        self._centre, self._span = (upper + lower) / 2, reference.SIGNS * (upper - lower) / 2
        self._grip_before: Floats = np.zeros((size, 3))
        self._moved: Floats = np.zeros((size, 3))
        self._reading: Reading

    def reset(self, rows: Indices, reading: Reading, goal: Floats) -> Floats:
        self._grip_before = with_rows(self._grip_before, rows, reading[GRIP][rows])
        self._moved[rows] = 0
        return self._observation(reading, goal)

    def observe(self, reading: Reading, goal: Floats) -> Floats:
        self._moved, self._grip_before = reading[GRIP] - self._grip_before, reading[GRIP]
        return self._observation(reading, goal)

    def command(self, action: Floats) -> Signals:
        if not self._cartesian:
            return {JOINT_TARGETS: self._centre + self._span * action}
        shift, opening = self._stride * action[:, :3], (action[:, 3] + 1) / 2
        return {JOINT_TARGETS: self._hand.command(self._reading, shift, opening, self._dt)}

    def action_for(self, command: Signals) -> Floats:
        targets, hand = command[JOINT_TARGETS], self._hand
        if not self._cartesian:
            return ((targets - self._centre) / self._span).clip(-1, 1)
        shift = hand.ik.tool(targets) - hand.ik.tool(self._reading.applied[JOINT_TARGETS])
        return np.column_stack([shift / self._stride, 2 * hand.opening(targets) - 1]).clip(-1, 1)

    def _observation(self, reading: Reading, goal: Floats) -> Floats:
        self._reading = reading
        values = self._relative_state(reading, goal) if self._relative else reference.state(reading)
        return values.astype(np.float32)

    def _relative_state(self, reading: Reading, goal: Floats) -> Floats:
        cube, grip, angles, hand = reading[CUBE], reading[GRIP], reading[JOINT_ANGLES], self._hand
        to_cube, heading = cube[:, :3] - grip, hand.closing_heading(angles)
        between_fingers = np.column_stack([in_frame(to_cube[:, :2], heading), to_cube[:, 2]])
        return np.column_stack(
            [
                (goal[:, :2] - cube[:, :2]) / FAR,
                (cube[:, 2] - CUBE_RESTING) / HEIGHT,
                reading[HOLDING],
                to_cube / FAR,
                np.tanh(between_fingers / NEAR),
                (grip - MIDDLE) / FAR,
                self._moved / self._stride,
                hand.lead(reading) / NEAR,
                2 * hand.opening(angles) - 1,
                2 * hand.opening(reading.applied[JOINT_TARGETS]) - 1,
                np.cos(heading),
                np.sin(heading),
                np.minimum((reading.time - reading.sampled_at[CUBE]) / STALE, 1),
            ]
        )
