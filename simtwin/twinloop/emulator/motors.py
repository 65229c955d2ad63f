"""The current that the servos draw, and what a jam does to them."""

import numpy as np

from twinloop.core.arrays import Flags, Floats, Indices
from twinloop.robots.description import Robot
from twinloop.twin.engine import BodyState, Engine
from twinloop.twin.variation import Variation

# Amperes for one servo: its electronics, and its gears' friction at top speed.
IDLE_CURRENT, RUNNING_CURRENT = 0.006, 0.12


class Motors:
    """An Engine that passes everything on, and notes how far each joint falls short."""

    def __init__(self, engine: Engine, robot: Robot, step: float) -> None:
        self.has_rotors = engine.has_rotors
        # A fault: the gears of these servos are locked.
        self.jammed: Flags = np.zeros(len(robot.joints), dtype=bool)
        self._engine, self._servo, self._step = engine, robot.servo, step
        self._asked = self._before = self._angles = np.zeros((1, len(robot.joints)))

    def current(self, pulsed: Flags) -> float:
        """A DC motor's current goes with its voltage less its back EMF, which are both speeds."""
        servo, speed = self._servo, (self._angles - self._before)[0] / self._step
        strain = np.minimum(np.abs(self._asked[0] - speed) / servo.max_speed, 1)
        motor = servo.stall_current * strain + RUNNING_CURRENT * np.abs(speed) / servo.max_speed
        return float((IDLE_CURRENT + motor * pulsed).sum())

    def place(self, rows: Indices, state: BodyState, variation: Variation) -> None:
        self._engine.place(rows, state, variation)
        self._before = self._angles = state.joint_angles

    def drive(self, joint_speeds: Floats) -> BodyState:
        state = self._engine.drive(joint_speeds * ~self.jammed)
        self._asked, self._before, self._angles = joint_speeds, self._angles, state.joint_angles
        return state

    def forget(self) -> None:
        self._engine.forget()

    def close(self) -> None:
        self._engine.close()
