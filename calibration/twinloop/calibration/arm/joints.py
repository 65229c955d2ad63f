"""Finds each joint's stops and zero, as a person moves the limp arm. No setting is saved in it."""

import math
from contextlib import closing

import numpy as np

from twinloop.calibration.arm.asking import ask
from twinloop.calibration.arm.bench import FRAME_TIME, ArmBench
from twinloop.calibration.store import CalibrationRefused
from twinloop.core.arrays import Floats
from twinloop.core.clock import Clock
from twinloop.core.errors import DeviceError
from twinloop.core.guidance import Operator, Prompt, Topic
from twinloop.hardware.arm import registers as r
from twinloop.hardware.arm.bus import ServoBus
from twinloop.hardware.arm.joint_calibration import (
    FREE_JOINT,
    ArmCalibration,
    JointCalibration,
    TickMap,
    described_ids,
    from_stops,
    travel_problem,
)
from twinloop.hardware.arm.roll_call import require_servos
from twinloop.hardware.arm.servos import silence_problem
from twinloop.hardware.arm.torque import let_go
from twinloop.robots.arm.description import Arm, ArmJoint

# Radians by which a pose that is held by eye may be out.
BY_EYE = 0.6
MOST_SWEEPS = 3

MIDDLE = (
    "Hold the arm facing straight ahead: upper arm upright, forearm and hand level, "
    "and the moving jaw on top."
)
SWEEP = (
    f"Move each joint but {FREE_JOINT} gently to both of its stops, in any order. "
    "Open the jaw fully, and shut it."
)
FOLD = "Fold the arm to rest: upper arm right back, forearm down on it, and the jaw shut."
SWAPPED = "two servos have each other's ids: twinloop calibrate ids"


class Encoders:
    """Each servo's own count, whatever offset it has stored, with whole turns kept track of."""

    def __init__(self, bus: ServoBus, ids: dict[str, int], clock: Clock) -> None:
        self._bus, self._ids, self._clock = bus, ids, clock
        self._offsets = self._read(r.OFFSET)
        self.counts = self._read(r.POSITION) + self._offsets
        self.lowest = self.highest = self.counts

    def follow(self) -> None:
        """No hand turns a joint by half a turn in a frame."""
        self._clock.sleep_until(self._clock.now() + FRAME_TIME)
        moves = self._read(r.POSITION) + self._offsets - self.counts
        self.counts = self.counts + [r.nearest_turn(move) for move in moves]
        self.lowest = np.minimum(self.lowest, self.counts)
        self.highest = np.maximum(self.highest, self.counts)

    def _read(self, register: r.Register) -> Floats:
        values = self._bus.values(self._ids.values(), register)
        if silent := [key for key in self._ids.values() if key not in values]:
            raise DeviceError(silence_problem(self._ids, silent))
        return np.array([values[key] for key in self._ids.values()], float)


def measure_joints(bench: ArmBench, operator: Operator) -> ArmCalibration:
    arm, ids = bench.arm, described_ids(bench.arm)
    with closing(bench.open_bus()) as bus:
        require_servos(bus, ids)
        if still_on := let_go(bus, ids.values(), bench.clock):
            raise DeviceError(silence_problem(ids, still_on))
        encoders = Encoders(bus, ids, bench.clock)
        ask(operator, Prompt(Topic.MIDDLE, MIDDLE), encoders.follow)
        middle = encoders.counts
        stops = _sweep(arm, encoders, operator)
        ask(operator, Prompt(Topic.FOLD, FOLD), encoders.follow)
    calibration = ArmCalibration(
        emulated=bench.emulated,
        joints={
            joint.name: JointCalibration.at(joint, joint.servo_id, zero)
            if joint.name == FREE_JOINT
            else from_stops(arm, joint, joint.servo_id, (low, high))
            for joint, zero, low, high in zip(arm.joints, middle, *stops, strict=True)
        },
    )
    tick_map = TickMap(arm, calibration)
    at_middle = dict.fromkeys(range(len(middle) - 1), 0.0)
    _require_near(arm, tick_map.angles(middle), at_middle, "middle")
    # The shoulder, the elbow and the jaw lie on their stops, which shows which way they count.
    at_rest = {joint: arm.rest[joint] for joint in (1, 2, -1)}
    _require_near(arm, tick_map.angles(encoders.counts), at_rest, "folded")
    return calibration


def _sweep(arm: Arm, encoders: Encoders, operator: Operator) -> tuple[Floats, Floats]:
    def travels() -> list[tuple[ArmJoint, float]]:
        spans = zip(arm.joints, encoders.highest - encoders.lowest, strict=True)
        return [(joint, ticks) for joint, ticks in spans if joint.name != FREE_JOINT]

    def follow() -> None:
        encoders.follow()
        shares = {j.name: ticks / r.TICKS_PER_RAD / np.ptp(j.limits) for j, ticks in travels()}
        operator.status("\n".join(f"{name:14}{share:5.0%}" for name, share in shares.items()))

    for _ in range(MOST_SWEEPS):
        ask(operator, Prompt(Topic.SWEEP, SWEEP), follow)
        problems = "\n".join(filter(None, (travel_problem(*travel) for travel in travels())))
        if not problems:
            return encoders.lowest, encoders.highest
        operator.tell(problems)
    raise CalibrationRefused(
        f"{problems}\nIf it did go from stop to stop, its horn is loose, or {SWAPPED}"
    )


def _require_near(arm: Arm, angles: Floats, wanted: dict[int, float], pose: str) -> None:
    for joint, angle in wanted.items():
        if abs(angles[joint] - angle) > BY_EYE:
            raise CalibrationRefused(
                f"In the {pose} pose, {arm.joint_names[joint]} was at "
                f"{math.degrees(angles[joint]):.0f} degrees, and not near "
                f"{math.degrees(angle):.0f}. If the pose was right, {SWAPPED}"
            )
