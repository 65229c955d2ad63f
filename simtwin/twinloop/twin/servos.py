"""Hobby servos: 50 Hz pulses, deadband, lag, spin-up, a speed limit and backlash.

The torque limit is the physics engine's part, because it depends on the load.
"""

import math
from collections.abc import Callable

import numpy as np

from twinloop.core.arrays import Flags, Floats, Indices
from twinloop.robots.description import Servo
from twinloop.twin.variation import Variation

PULSE_PERIOD = 0.02
# Half of the shortest lag, which keeps the integration accurate.
LONGEST_TICK = 0.007

# The angles that the pulses ask for, (N, joints), given each robot's seconds into the step.
# NaN means that there is no pulse.
Signal = Callable[[Floats], Floats]


class Servos:
    """A proportional loop round a DC motor: it asks for error / lag, up to the top speed.

    The motor takes time to spin up, so the response is of second order. That matters: with a
    first-order lag the reference gait comes out a third slower than the real robot.
    """

    def __init__(self, servo: Servo, variation: Variation, engine_has_rotors: bool) -> None:
        self._servo, self._variation = servo, variation
        self._engine_has_rotors = engine_has_rotors
        self._goal = np.zeros_like(variation.offset)
        self._speed = np.zeros_like(variation.offset)
        # How far the motor's shaft is ahead of the link, within the gears' play.
        self._slack = np.zeros_like(variation.offset)
        self._until_pulse = np.zeros_like(variation.lag)
        self.pulse_period = PULSE_PERIOD

    def settled_angles(self, commanded: Floats) -> Floats:
        """Where the joints end up, given the errors that calibration left."""
        return commanded * self._variation.gain + self._variation.offset

    def reset(self, rows: Indices, angles: Floats, rng: np.random.Generator) -> None:
        self._goal[rows] = angles
        self._speed[rows] = self._slack[rows] = 0
        self._until_pulse[rows] = rng.uniform(0, self.pulse_period, (len(rows), 1))

    def speeds(self, angles: Floats, signal: Signal, duration: float) -> Floats:
        """The mean speed that each joint would have over the next `duration`, with no load."""
        variation = self._variation
        ticks = math.ceil(duration / LONGEST_TICK)
        tick = duration / ticks
        # For one robot, numpy's overhead is the whole cost, and is least between equal shapes.
        each = np.ones_like(angles)
        top_speed, lag = self._servo.max_speed * variation.speed_scale * each, variation.lag * each
        top_reverse = -top_speed
        response = None if self._engine_has_rotors else -np.expm1(-tick / variation.spin_up) * each
        shaft, speed = angles + self._slack, self._speed
        next_pulse = self._until_pulse.min()
        for index in range(ticks):
            if next_pulse < (middle := (index + 0.5) * tick):
                commanded = signal(np.minimum(self._until_pulse, duration))
                self._take_pulse(self._until_pulse < middle, commanded, shaft)
                next_pulse = self._until_pulse.min()
            error = self._goal - shaft - speed * (tick / 2)
            change = np.minimum(np.maximum(error / lag, top_reverse), top_speed) - speed
            if response is None:
                speed = speed + change
                shaft = shaft + speed * tick
            else:
                before, speed = speed, speed + response * change
                shaft = shaft + (before + speed) * (tick / 2)
        self._speed = speed
        self._until_pulse -= duration
        travel, play = shaft - angles, variation.backlash / 2
        self._slack = np.minimum(np.maximum(travel, -play), play)
        return (travel - self._slack) / duration

    def _take_pulse(self, pulsed: Flags, commanded: Floats, shaft: Floats) -> None:
        goal = np.where(np.isnan(commanded), shaft, self.settled_angles(commanded))
        deadband = self._servo.deadband * self._variation.deadband_scale
        self._goal = np.where(pulsed & (np.abs(goal - self._goal) > deadband), goal, self._goal)
        self._until_pulse += pulsed * self.pulse_period
