"""Holds the servos while an operator thinks, and moves one of them at a time, slowly."""

from collections.abc import Callable, Sequence
from contextlib import ExitStack
from itertools import count
from typing import NamedTuple

import numpy as np

from twinloop.calibration.bench import Bench
from twinloop.core.errors import OperatorNeeded
from twinloop.core.guidance import Answer, Key, Operator, Prompt
from twinloop.hardware.board_link import BoardLink
from twinloop.hardware.servo_calibration import JointCalibration, PulseMap, ServoCalibration
from twinloop.hardware.supply_guard import SupplyGuard
from twinloop.hardware.wire import MAX_PULSE_US, MIN_PULSE_US

# Seconds.
TICK = 0.04
# Nobody may be there to notice a servo that pushes on something, so it is not held for long.
LIMP_AFTER = 20.0
FAULT_TIMEOUT = 5.0
WAVE_OUT, WAVE_REST = 0.8, 0.4
# Radians, and radians a second.
WAVE = np.radians(12)
BACK_OFF = np.radians(4)
SPEED = np.radians(90)
STEPS = {
    Key.MORE: np.radians(1),
    Key.LESS: np.radians(-1),
    Key.MUCH_MORE: np.radians(5),
    Key.MUCH_LESS: np.radians(-5),
}


class Jogged(NamedTuple):
    pulse_us: float
    blocked: bool
    # What blocked it may have been only the end of the wire's range.
    out_of_pulses: bool


class Jogger:
    """Servos are known by their place in `channels`, and start at `pulses_us`. Close it."""

    def __init__(
        self,
        bench: Bench,
        operator: Operator,
        oscillator_hz: float,
        channels: Sequence[int],
        pulses_us: Sequence[float],
    ) -> None:
        self._clock, self._operator = bench.clock, operator
        self._us_per_rad = bench.robot.servo.us_per_rad
        self._pulses = np.array(pulses_us, dtype=float)
        self._limp = False
        limits = _whole_range(bench, oscillator_hz, channels)
        self._supply: SupplyGuard | None = None
        with ExitStack() as opened:
            if bench.supply is not None:
                volts = bench.robot.servo.rated_voltage
                self._supply = SupplyGuard(bench.supply, volts, bench.clock, bench.new_worker(1))
                opened.callback(self._supply.close)
            self._link = BoardLink(bench.open_port, limits, bench.clock)
            opened.callback(self._link.close)
            # Unlike closing, this tells the user if the servos cannot be turned off.
            opened.callback(self._link.release)
            if self._supply is not None:
                self._supply.switch_on()
            self._opened = opened.pop_all()

    def close(self) -> None:
        self._opened.close()

    def hold(self, seconds: float) -> None:
        for _ in range(round(seconds / TICK)):
            self._tick()

    def move(self, servo: int, pulse_us: float) -> None:
        start = self._pulses[servo]
        ticks = int(abs(pulse_us - start) / (SPEED * self._us_per_rad * TICK)) + 1
        for self._pulses[servo] in np.linspace(start, pulse_us, ticks + 1)[1:]:
            self._tick()

    def choose(self, prompt: Prompt, servo: int) -> int:
        """Wave a servo until an option is picked: slowly to a longer pulse, and quickly back."""
        home = self._pulses[servo]
        stroke = WAVE * self._us_per_rad

        def wave(elapsed: float) -> None:
            phase = elapsed % (WAVE_OUT + WAVE_REST)
            self._pulses[servo] = home + stroke * phase / WAVE_OUT * (phase < WAVE_OUT)

        self._tick()
        self._operator.ask(prompt)
        while True:
            answer = self._wait(wave)
            picked = prompt.default if answer is Key.ACCEPT else answer
            if isinstance(picked, int) and 0 <= picked < len(prompt.options):
                self.move(servo, home)
                return picked

    def jog(
        self, prompt: Prompt, servo: int, start: float, slope: float, bounds: Sequence[float]
    ) -> Jogged:
        """`slope` is signed microseconds a radian. A blocked joint is backed off at once."""
        low, high = np.clip(sorted(bounds), MIN_PULSE_US, MAX_PULSE_US)
        came_from = self._pulses[servo]
        self.move(servo, np.clip(start, low, high))
        heading = np.sign(self._pulses[servo] - came_from) or np.sign(slope * prompt.angle)
        self._operator.ask(prompt)
        while True:
            pulse = float(self._pulses[servo])
            at_end = "" if low < pulse < high else ", which is as far as it may go"
            self._operator.status(f"{pulse:.0f} us{at_end}")
            answer = self._wait()
            if answer is Key.ACCEPT:
                return Jogged(pulse, blocked=False, out_of_pulses=False)
            if answer is Key.BLOCKED:
                self.move(servo, np.clip(pulse - heading * BACK_OFF * abs(slope), low, high))
                out_of_pulses = pulse in (MIN_PULSE_US, MAX_PULSE_US)
                return Jogged(float(self._pulses[servo]), True, out_of_pulses)
            if isinstance(answer, Key):
                target = np.clip(pulse + STEPS[answer] * slope, low, high)
                # Easing off a stop before reporting it must not turn the retreat round.
                if abs(target - came_from) > abs(pulse - came_from):
                    heading = np.sign(target - came_from)
                self.move(servo, target)

    def _wait(self, animate: Callable[[float], None] | None = None) -> Answer:
        idle_since = self._clock.now()
        for ticks in count():
            if animate is not None:
                animate(ticks * TICK)
            answer = self._tick(listen=True)
            if answer is not None and not self._limp:
                break
            if answer is not None:
                # This key only wakes them, because the joint has not been where it was told.
                self._limp, idle_since = False, self._clock.now()
                self._operator.status("The servos are on again.")
            elif not self._limp and self._clock.now() - idle_since > LIMP_AFTER:
                self._limp = True
                self._link.release()
                self._operator.status("The servos are resting. Press Enter to wake them.")
        assert answer is not None
        return answer

    def _tick(self, listen: bool = False) -> Answer | None:
        """Lasts until all the servos are driven, so that no answer is about a limp joint."""
        began = self._clock.now()
        while True:
            deadline = self._clock.now() + TICK
            if not self._limp:
                self._link.send(np.rint(self._pulses).astype(int).tolist())
            answer = self._operator.answer(TICK) if listen else None
            self._clock.sleep_until(deadline)
            self._link.poll()
            if self._supply is not None:
                self._supply.update()
                if self._supply.emergency:
                    raise OperatorNeeded(f"The guided pass has stopped. {self._supply.emergency}")
            if self._limp or not self._link.fault:
                return answer
            if self._clock.now() - began > FAULT_TIMEOUT:
                raise OperatorNeeded(f"The guided pass has stopped. {self._link.fault}")


def confirm(bench: Bench, operator: Operator, prompt: Prompt) -> None:
    """Wait for ACCEPT, while no servo is driven."""
    operator.ask(prompt)
    while True:
        deadline = bench.clock.now() + TICK
        if operator.answer(TICK) is Key.ACCEPT:
            return
        bench.clock.sleep_until(deadline)


def _whole_range(bench: Bench, oscillator_hz: float, channels: Sequence[int]) -> PulseMap:
    """The board's limits are what is being measured, so here only the jog's bounds apply."""
    robot = bench.robot
    free = tuple(joint.model_copy(update={"limits": (-np.pi, np.pi)}) for joint in robot.joints)
    joints = {
        name: JointCalibration(channel=channel, min_us=MIN_PULSE_US, max_us=MAX_PULSE_US)
        for name, channel in zip(robot.joint_names, channels, strict=True)
    }
    calibration = ServoCalibration(oscillator_hz=oscillator_hz, joints=joints)
    return PulseMap(robot.model_copy(update={"joints": free}), calibration)
