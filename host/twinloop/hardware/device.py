"""The real-time loop: a servo board on a serial port, watched by a camera."""

import logging
from collections.abc import Sequence
from contextlib import ExitStack

import numpy as np

from twinloop.core.arrays import Floats, Image
from twinloop.core.channels import (
    FEET,
    JOINT_TARGETS,
    ORIENTATION,
    POSE,
    SUPPLY_CURRENT,
    SUPPLY_VOLTAGE,
    TURN_RATE,
    Channel,
    Reading,
    Signals,
)
from twinloop.core.clock import Clock
from twinloop.core.errors import DeviceError, OperatorNeeded
from twinloop.hardware.board_link import SERVOS_OFF, TELEMETRY_TIMEOUT, BoardLink
from twinloop.hardware.imu import NO_IMU, ImuFusion, clone_note
from twinloop.hardware.pose_feed import PoseFeed
from twinloop.hardware.servo_board import Telemetry
from twinloop.hardware.servo_calibration import ImuCalibration, PulseMap
from twinloop.hardware.supply_guard import SupplyGuard
from twinloop.hardware.ticker import Ticker
from twinloop.hardware.wire import FOOT_SWITCHES

# Seconds of IMU samples, taken while the servos are still off, that give its bias and mounting.
IMU_REST_TIME = 0.3
# With the same command for this long, the robot is at rest and the camera has caught up.
REST_TIME = 0.25
# Seconds for a camera to start, and to settle its exposure.
FIRST_POSE_TIMEOUT = 5.0

log = logging.getLogger(__name__)


def device_sensors(foot_switches: bool, imu: bool, supply: bool) -> frozenset[Channel]:
    fitted = foot_switches * [FEET] + imu * [ORIENTATION, TURN_RATE]
    return frozenset([POSE, *fitted, *supply * [SUPPLY_VOLTAGE, SUPPLY_CURRENT]])


class DeviceBackend:
    size = 1
    commands = frozenset({JOINT_TARGETS})

    def __init__(
        self,
        link: BoardLink,
        feed: PoseFeed,
        pulses: PulseMap,
        clock: Clock,
        frame_time: float,
        *,
        wanted: frozenset[Channel],
        foot_switches: bool,
        imu_forward: Sequence[float] | None,
        imu_calibration: ImuCalibration | None = None,
        supply: SupplyGuard | None = None,
    ) -> None:
        """`wanted` are the sensors that are observed. Losing any other one is no fault."""
        self.link, self.feed, self.frame_time = link, feed, frame_time
        self._pulses, self._clock, self._supply = pulses, clock, supply
        self._ticker = Ticker(clock, frame_time)
        self._needs_imu = bool(wanted & {ORIENTATION, TURN_RATE})
        self._wait_for_first_pose()
        self._imu = self._start_imu(imu_forward, imu_calibration)
        self._imu_at = self._imu_heard_at = self._changed_at = clock.now()
        self._sent: list[int] = []
        self._fault = ""
        self._imu_stale = False
        self.sensors = device_sensors(foot_switches, self._imu is not None, supply is not None)

    @property
    def deadline_misses(self) -> int:
        return self._ticker.misses

    def step(self, command: Signals) -> Reading:
        pulses_us = self._pulses.pulses_us(command[JOINT_TARGETS][0])
        if self._supply is not None:
            self._stop_in_emergency(self._supply)
            self._supply.switch_on()
        reconnects = self.link.reconnects
        self.link.send(pulses_us)
        if self.link.reconnects != reconnects:
            self._ticker.pause()
        overrun = self._ticker.begin()
        if pulses_us != self._sent:
            self._sent, self._changed_at = pulses_us, self._clock.now()
        # Here, so that the supply's thread works while this one sleeps.
        supply_fault = self._supply.update() if self._supply else ""
        self._ticker.wait()

        now = self._clock.now()
        samples = self.link.poll()
        unseen = self.feed.update(now)
        values, sampled_at = {POSE: self.feed.pose}, {POSE: np.array([self.feed.seen_at])}
        imu_fault = self._sense_imu(samples, now, values, sampled_at)
        self._sense_supply(values, sampled_at)
        latest = self.link.latest
        if FEET in self.sensors:
            values[FEET] = np.array(
                [latest.feet if latest else [False] * FOOT_SWITCHES], dtype=float
            )
            sampled_at[FEET] = np.array([latest.time if latest else -np.inf])
        if latest is not None and latest.outputs_on:
            pulses_us = list(latest.pulses_us)
        fault = self._announced(overrun or self.link.fault or unseen or imu_fault or supply_fault)
        return Reading(
            time=now,
            values=values,
            sampled_at=sampled_at,
            applied={JOINT_TARGETS: self._pulses.angles(pulses_us)[None]},
            faults={0: fault} if fault else {},
            health={
                "lateness": self._ticker.lateness,
                "frame_age": now - self.feed.seen_at,
                "deadline_misses": self.deadline_misses,
                "link_errors": self.link.link_errors,
                "reconnects": self.link.reconnects,
            },
        )

    def truth(self) -> Signals:
        return {}

    def seed(self, seed: int) -> None:
        """Reality takes no seed."""

    def render(self, row: int, goal: Floats | None) -> Image:
        assert self.feed.frame is not None
        return self.feed.frame.rgb()

    def park(self) -> None:
        self._ticker.pause()
        try:
            self.link.release()
        finally:
            if self._supply is not None:
                self._supply.switch_off()

    def close(self) -> None:
        # Last in, first out, and each whatever happens to the others.
        with ExitStack() as closing:
            closing.callback(self.feed.camera.close)
            if self._supply is not None:
                closing.callback(self._supply.close)
            closing.callback(self.link.close)
            closing.callback(self.park)

    def _stop_in_emergency(self, supply: SupplyGuard) -> None:
        if supply.emergency:
            self.park()
            raise OperatorNeeded(f"Emergency stop: the robot is parked. {supply.emergency}")

    def _sense_supply(
        self, values: dict[Channel, Floats], sampled_at: dict[Channel, Floats]
    ) -> None:
        if (supply := self._supply) is None:
            return
        self._stop_in_emergency(supply)
        values[SUPPLY_VOLTAGE] = np.array([[supply.state.volts]])
        values[SUPPLY_CURRENT] = np.array([[supply.state.amps]])
        sampled_at |= dict.fromkeys((SUPPLY_VOLTAGE, SUPPLY_CURRENT), np.array([supply.sampled_at]))

    def _wait_for_first_pose(self) -> None:
        """No servo is powered before the camera can see the robot."""
        give_up_at = self._clock.now() + FIRST_POSE_TIMEOUT
        while unseen := self.feed.update(self._clock.now()):
            if self._clock.now() > give_up_at:
                raise DeviceError(f"The camera cannot locate the robot. {unseen}")
            self._clock.sleep_until(self._clock.now() + self.frame_time)

    def _start_imu(
        self, forward: Sequence[float] | None, calibration: ImuCalibration | None
    ) -> ImuFusion | None:
        self.link.poll()
        self._clock.sleep_until(self._clock.now() + IMU_REST_TIME)
        if (motion := _motion(self.link.poll())) is None:
            log.warning("%s", NO_IMU)
            return None
        if note := clone_note(self.link.info.imu_id):
            log.warning("%s", note)
        if forward is None and calibration is None and self._needs_imu:
            raise DeviceError(
                "To observe the IMU, its mounting must be known. Run 'twinloop calibrate servos', "
                "or give the chip's forward axis in the rig, under [imu]: forward = [1, 0, 0]"
            )
        return ImuFusion(*motion, forward, calibration)

    def _sense_imu(
        self,
        samples: list[Telemetry],
        now: float,
        values: dict[Channel, Floats],
        sampled_at: dict[Channel, Floats],
    ) -> str:
        if self._imu is None:
            return ""
        if (motion := _motion(samples)) is not None:
            elapsed = min(samples[-1].time - self._imu_at, TELEMETRY_TIMEOUT)
            self._imu.update(*motion, elapsed)
            self._imu_at, self._imu_heard_at = samples[-1].time, now
        if now - self._changed_at > REST_TIME:
            self._imu.set_yaw(self.feed.pose[0, 2])
        stale = now - self._imu_heard_at > TELEMETRY_TIMEOUT
        # A board that is away takes the IMU with it, and has its own message.
        if stale and samples and not (self._imu_stale or self._needs_imu):
            log.warning("%s", NO_IMU)
        self._imu_stale = stale and (self._imu_stale or bool(samples))
        if self._needs_imu or not stale:
            values |= {ORIENTATION: self._imu.orientation, TURN_RATE: self._imu.turn_rate}
            sampled_at |= dict.fromkeys((ORIENTATION, TURN_RATE), np.array([self._imu_at]))
        return "The IMU does not answer. Check its wires." if stale and self._needs_imu else ""

    def _announced(self, fault: str) -> str:
        if fault not in ("", SERVOS_OFF, self._fault):
            log.warning("%s", fault)
        self._fault = fault
        return fault


def _motion(samples: list[Telemetry]) -> tuple[Floats, Floats] | None:
    measured = [(sample.accel, sample.gyro) for sample in samples if sample.accel is not None]
    if not measured:
        return None
    table = np.array(measured)
    return table[:, 0], table[:, 1]
