"""One arm's servos in joint angles: their settings, their state and their goals."""

import logging
import math
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from twinloop.core.arrays import Floats
from twinloop.core.clock import Clock
from twinloop.core.errors import DeviceError
from twinloop.hardware.arm import registers as r
from twinloop.hardware.arm.bus import HURRIED, PATIENT, Patience, ServoBus
from twinloop.hardware.arm.joint_calibration import ArmCalibration, TickMap
from twinloop.hardware.arm.registers import Register
from twinloop.hardware.arm.roll_call import name_servos, require_servos
from twinloop.hardware.arm.torque import let_go
from twinloop.robots.arm.description import Arm

# Ticks of a joint's reach that a servo's own limits may cut off, before they are rewritten.
LIMIT_TOLERANCE = 40
# Radians past a stop, beyond which the calibration cannot be this arm's.
PAST_A_STOP = 0.25
FACTORY_D_GAIN = 32
_SENSED = (r.POSITION, r.SPEED, r.LOAD, r.VOLTAGE, r.TEMPERATURE)

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class ServoState:
    """A value for each joint. A servo that did not answer keeps those that it had."""

    angles: Floats
    speeds: Floats
    loads: Floats  # shares of the full drive, without a sign
    volts: Floats
    celsius: Floats
    alarms: Floats  # the bits of packets.Alarm
    heard_at: Floats


class ArmServos:
    """Checks that every servo is there. It writes nothing until it is asked to."""

    def __init__(self, bus: ServoBus, arm: Arm, calibration: ArmCalibration, clock: Clock) -> None:
        self.bus, self.ids = bus, calibration.ids
        self._arm, self._calibration, self._clock = arm, calibration, clock
        require_servos(bus, self.ids)
        self.map = TickMap(arm, calibration, self._get(r.OFFSET))
        self._table = np.zeros((len(self.ids), len(_SENSED) + 2))

    def sense(self, patience: Patience = HURRIED) -> ServoState:
        replies = self.bus.read(self.ids.values(), _SENSED[0], _SENSED[-1], patience)
        now, table = self._clock.now(), self._table
        for row, servo_id in enumerate(self.ids.values()):
            if reply := replies.get(servo_id):
                values = [each.decode(reply.parameters, r.POSITION.address) for each in _SENSED]
                table[row] = (*values, reply.code, now)
        ticks, speeds, loads, volts, celsius, alarms, heard_at = table.T.copy()
        angles, rates, shares = self.map.angles(ticks), self.map.rates(speeds), loads / r.FULL_DRIVE
        return ServoState(angles, rates, np.abs(shares), volts / 10, celsius, alarms, heard_at)

    def sense_all(self) -> ServoState:
        """Raises DeviceError unless every servo answers."""
        asked_at = self._clock.now()
        state = self.sense(PATIENT)
        self._require_none(np.array(list(self.ids.values()))[state.heard_at <= asked_at].tolist())
        return state

    def out_of_range(self, angles: Floats, any_seam: bool = False) -> str:
        """Why these cannot be the arm's angles. Before `configure`, the seam may be anywhere."""
        (low, high), ticks = self.map.travel, self.map.ticks(angles)
        over_the_seam = ((ticks < 0) | (ticks >= r.TICKS)) & (not any_seam)
        past = np.maximum(low - angles, angles - high)
        for joint in np.flatnonzero((past > PAST_A_STOP) | over_the_seam):
            return (
                f"{self._arm.joint_names[joint]} is at {math.degrees(angles[joint]):.0f} degrees, "
                "outside its range. Turn it back by hand. If it is within its stops, the "
                "calibration is another arm's, or the horn has slipped: twinloop calibrate servos"
            )
        return ""

    def configure(self) -> None:
        """Saves a setting in a servo only where the stored one would be unsafe."""
        self._save(r.MODE, np.full(len(self.ids), r.POSITION_MODE), "position mode")
        self._save(r.PHASE, self._get(r.PHASE).astype(int) & ~r.MULTI_TURN, "single-turn readings")
        self._move_seams()
        passing = {r.LOCK: 1, r.P_GAIN: self._arm.servo.p_gain, r.D_GAIN: FACTORY_D_GAIN}
        for register, value in (passing | {r.I_GAIN: 0}).items():
            self._set(register, dict.fromkeys(self.ids.values(), value))

    def switch_on(self, angles: Floats, torques: Floats) -> None:
        """The limit is in place before the goal, and the goal before the torque."""
        self._set(r.TORQUE_LIMIT, self._by_id(torques * r.FULL_DRIVE))
        self._set(r.GOAL, self._by_id(self.map.ticks(angles)))
        self._set(r.TORQUE_ON, dict.fromkeys(self.ids.values(), 1))

    def drive(self, angles: Floats, torques: Floats) -> None:
        """Every goal carries its torque limit, so that not even a servo's reboot lifts that."""
        goals, limits = self._by_id(self.map.ticks(angles)), self._by_id(torques * r.FULL_DRIVE)
        # No ramp before the goal, and no time or speed after it: the host does the slewing.
        data = {
            key: b"\0" + r.GOAL.encode(goal) + bytes(4) + r.TORQUE_LIMIT.encode(limits[key])
            for key, goal in goals.items()
        }
        self.bus.send_from(r.ACCELERATION, data)

    def _move_seams(self) -> None:
        """A servo cannot cross from 4095 to 0, so that must lie outside its joint's reach."""
        low, high = np.sort(self.map.ticks(self.map.reach), axis=0)
        shift = np.where((low < 0) | (high >= r.TICKS), self.map.middle_ticks - r.TICKS // 2, 0)
        offsets = self._get(r.OFFSET)
        if shift.any():
            offsets = np.array([r.storable_offset(ticks) for ticks in offsets + shift], float)
            self._save(r.OFFSET, offsets, "an offset that centres the joint")
        self.map = TickMap(self._arm, self._calibration, offsets)
        reach, stops = (
            np.sort(self.map.ticks(a), axis=0) for a in (self.map.reach, self.map.travel)
        )
        stored = np.array([self._get(r.LOWEST), self._get(r.HIGHEST)])
        cut_off = np.maximum(stored[0] - reach[0], reach[1] - stored[1]) > LIMIT_TOLERANCE
        lowest, highest = np.where(cut_off, stops.clip(0, r.TICKS - 1), stored)
        self._save(r.LOWEST, lowest, "the calibration's lower stop")
        self._save(r.HIGHEST, highest, "the calibration's upper stop")

    def _save(self, register: Register, values: Floats, what: str) -> None:
        stored = self._by_id(self._get(register))
        changes = {key: new for key, new in self._by_id(values).items() if new != stored[key]}
        if not changes:
            return
        # A servo that is holding a goal would jump.
        self._require_none(let_go(self.bus, self.ids.values(), self._clock))
        try:
            self._set(r.LOCK, dict.fromkeys(changes, 0))
            self._set(register, changes)
        finally:
            self.bus.set(r.LOCK, dict.fromkeys(changes, 1))
        log.warning("Saved %s in %s.", what, name_servos(self.ids, changes))

    def _get(self, register: Register) -> Floats:
        values = self.bus.values(self.ids.values(), register)
        self._require_none([key for key in self.ids.values() if key not in values])
        return np.array([values[key] for key in self.ids.values()], float)

    def _set(self, register: Register, values: Mapping[int, int]) -> None:
        self._require_none(self.bus.set(register, values))

    def _by_id(self, values: Floats) -> dict[int, int]:
        return dict(zip(self.ids.values(), np.rint(values).astype(int).tolist(), strict=True))

    def _require_none(self, silent: list[int]) -> None:
        if silent:
            raise DeviceError(silence_problem(self.ids, silent))


def silence_problem(ids: Mapping[str, int], silent: list[int]) -> str:
    if len(silent) == len(ids):
        return "No servo answers. Check the arm's power supply, and the cable to the first servo."
    return f"No answer from {name_servos(ids, silent)}. Check the servo cables."
