"""One STS3215's memory, and what its firmware does when that is read or written."""

from collections.abc import Callable
from typing import NamedTuple

from twinloop.hardware.arm import registers as r
from twinloop.hardware.arm.packets import Alarm
from twinloop.hardware.arm.registers import Register

MEMORY_SIZE = 256
RECENTRE = 128  # written to TORQUE_ON
AMPS_PER_COUNT = 0.0065
_SAVED = slice(r.ID.address, r.TORQUE_ON.address)

_FACTORY = {
    r.FIRMWARE_MAJOR: 3,
    r.FIRMWARE_MINOR: 10,
    r.MODEL: r.MODEL_STS3215,
    r.ID: 1,
    r.ANSWERS_WRITES: 1,
    r.HIGHEST: r.TICKS - 1,
    r.HOTTEST: 70,
    r.STORED_TORQUE_LIMIT: r.FULL_DRIVE,
    r.PHASE: 12,
    r.P_GAIN: 32,
    r.D_GAIN: 32,
    r.OVERLOAD_FALLBACK: 20,
    r.OVERLOAD_TIME: 200,
    r.OVERLOAD_LEVEL: 80,
}


class Sensed(NamedTuple):
    encoder: int  # ticks, counting whole turns
    speed: int  # ticks a second
    load: int  # thousandths of the full drive
    amps: float
    temperature: float
    volts: float


class EmulatedServo:
    """Where firmware versions differ, it does what is harder on the host: a goal switches the
    torque on, after a power cut the goal is 0 until one is written, and an overload alarm
    stays until the torque is switched off.
    """

    def __init__(self, sense: Callable[[], Sensed]) -> None:
        self._sense = sense
        self._saved = bytearray(MEMORY_SIZE)
        for register, value in _FACTORY.items():
            self._saved[register.address : register.end] = register.encode(value)
        # Faults: its data line is broken, or it has no power at all.
        self.connected = self.powered = True
        # Whether the motor has yet to act on a write.
        self.changed = True
        # Writes to the EEPROM, which wears out.
        self.saves = 0
        self.reboot()

    def __getitem__(self, register: Register) -> int:
        return register.decode(self._memory)

    def __setitem__(self, register: Register, value: int) -> None:
        self._memory[register.address : register.end] = register.encode(value)
        self.changed = True

    def reboot(self) -> None:
        self._memory = self._saved.copy()
        self[r.TORQUE_LIMIT], self[r.LOCK] = self[r.STORED_TORQUE_LIMIT], 1
        self.alarms = Alarm(0)

    def set_power(self, powered: bool) -> None:
        self.powered = powered
        self.reboot()

    def store(self, register: Register, value: int) -> None:
        """As an earlier owner of the bus left it."""
        self[register] = value
        self._saved[register.address : register.end] = register.encode(value)

    def read(self, address: int, size: int) -> bytes:
        if address + size > r.POSITION.address:
            self._refresh()
        return bytes(self._memory[address : address + size]).ljust(size, b"\0")

    def write(self, address: int, data: bytes) -> None:
        was_on, unlocked = self[r.TORQUE_ON], not self[r.LOCK]
        start, end = max(address, r.ID.address), min(address + len(data), r.POSITION.address)
        if start >= end:
            return
        self._memory[start:end] = data[start - address : end - address]
        self.changed = True
        if unlocked and start < _SAVED.stop:
            kept = slice(start, min(end, _SAVED.stop))
            self._saved[kept] = self._memory[kept]
            self.saves += 1
        if self[r.TORQUE_ON] == RECENTRE:
            self.store(r.OFFSET, r.storable_offset(self._sense().encoder - r.TICKS // 2))
            self[r.TORQUE_ON], self[r.GOAL] = was_on, r.TICKS // 2
        if start <= r.GOAL.address < end:
            self[r.TORQUE_ON] = not self.alarms & Alarm.HEAT
        if not self[r.TORQUE_ON]:
            self.alarms &= ~Alarm.OVERLOAD

    def _refresh(self) -> None:
        sensed, memory = self._sense(), self._memory
        position = sensed.encoder - self[r.OFFSET]
        for register, value in (
            (r.POSITION, position if self[r.PHASE] & r.MULTI_TURN else position % r.TICKS),
            (r.SPEED, sensed.speed),
            (r.LOAD, sensed.load),
            (r.VOLTAGE, round(10 * sensed.volts)),
            (r.TEMPERATURE, min(255, round(sensed.temperature))),
            (r.ALARMS, self.alarms),
            (r.MOVING, sensed.speed != 0),
            (r.CURRENT, round(sensed.amps / AMPS_PER_COUNT)),
        ):
            memory[register.address : register.end] = register.encode(value)
