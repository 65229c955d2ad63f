"""Named channels with units: all that crosses between a backend and the code above it."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

from twinloop.core.arrays import Floats
from twinloop.core.errors import InputError


@dataclass(frozen=True, eq=False)
class Channel:
    """Compared by identity: each channel is one module-level constant."""

    name: str
    unit: str
    source: str


JOINT_TARGETS = Channel("joint_targets", "rad", "servos")
# The centre of the marker. Yaw is not wrapped: it counts whole turns, which twist the tether.
POSE = Channel("pose", "m, m, rad", "a camera")
ORIENTATION = Channel("orientation", "quaternion (w, x, y, z)", "an IMU")
TURN_RATE = Channel("turn_rate", "rad/s", "an IMU")
FEET = Channel("feet", "1 when pressed", "foot switches")
SUPPLY_VOLTAGE = Channel("supply_voltage", "V", "a bench supply")
SUPPLY_CURRENT = Channel("supply_current", "A", "a bench supply")
POSITION = Channel("position", "m", "a simulator")
# An arm measures them. For the ant they are known only as truth.
JOINT_ANGLES = Channel("joint_angles", "rad", "servos with feedback")
JOINT_LOADS = Channel("joint_loads", "share of the stall torque", "servos with feedback")
JOINT_TEMPERATURES = Channel("joint_temperatures", "degrees Celsius", "servos with feedback")
BELT_SPEED = Channel("belt_speed", "m/s", "a belt drive")
# These two are (x, y, z, yaw) in an arm's base frame. They keep their last value while hidden.
CUBE_SIGHTING = Channel("cube_sighting", "m, m, m, rad", "a camera")
BIN = Channel("bin", "m, m, m, rad", "a camera")
# The rest are estimated from an arm's sensors, and a simulator also knows them as truth.
CUBE = Channel("cube", "m, m, m, rad", "a camera")
# Where the middle of a held cube would be, and the root of the fingers.
GRIP = Channel("grip", "m", "servos with feedback")
THROAT = Channel("throat", "m", "servos with feedback")
TOUCHING = Channel("touching", "1 when a finger is on the cube", "a camera")
HOLDING = Channel("holding", "1 when the cube is between closed fingers", "servos with feedback")
# Of a system with known dynamics, in the order and the units that it declares.
STATE = Channel("state", "the system's own", "a simulator")
CONTROL = Channel("control", "the system's own", "a simulator")

# A sprinting ant covers about 0.1 m in this time, which is as far as it may go unseen.
MARKER_TIMEOUT = 0.25

# Every array has a leading batch axis, of length 1 on a device.
Signals = Mapping[Channel, Floats]


@dataclass(frozen=True)
class Reading:
    """What real sensors know, and the command that was really applied. Never changed in place."""

    time: float
    values: Signals
    sampled_at: Signals
    applied: Signals
    # Why a robot's samples cannot be trusted, by batch row.
    faults: Mapping[int, str] = field(default_factory=dict)
    # Link and timing figures, on a device.
    health: Mapping[str, float] = field(default_factory=dict)

    def __getitem__(self, channel: Channel) -> Floats:
        return self.values[channel]

    @property
    def sensed(self) -> Signals:
        """What a task scores: the values, and the command."""
        return {**self.applied, **self.values}


def require_channels(needed: Iterable[Channel], offered: Iterable[Channel], user: str) -> None:
    missing = sorted(set(needed) - set(offered), key=lambda channel: channel.name)
    if missing:
        raise InputError(
            f"{user} needs the channel '{missing[0].name}' from {missing[0].source}, "
            "which this robot does not have."
        )
