"""A bench supply over Modbus RTU. Every call waits for its answer: see supply_guard.py."""

import logging
import math
from collections.abc import Callable
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from functools import partial

from pymodbus import ModbusException
from pymodbus.client import ModbusSerialClient
from pymodbus.pdu import ModbusPdu

from twinloop.core.errors import DeviceError, InputError
from twinloop.core.rig import SupplySection
from twinloop.hardware.ports import open_serial
from twinloop.hardware.supply_models import IDENTITY_REGISTERS, identify

ANSWER_TIMEOUT = 0.5
ATTEMPTS = 2

# Each failure becomes a DeviceError, so pymodbus need not print it as well.
logging.getLogger("pymodbus").addHandler(logging.NullHandler())


@dataclass(frozen=True)
class SupplyState:
    volts: float
    amps: float
    set_volts: float
    set_amps: float
    output_on: bool
    limiting: bool
    tripped: bool


class Supply:
    """Opening it only reads, and refuses a model that it does not know."""

    def __init__(self, section: SupplySection) -> None:
        self._section = section
        self._client = ModbusSerialClient(
            section.port, baudrate=section.baud, timeout=ANSWER_TIMEOUT, retries=0
        )
        with ExitStack() as on_failure:
            on_failure.callback(self.close)
            self.model = identify(self._read(IDENTITY_REGISTERS))
            on_failure.pop_all()

    def read(self) -> SupplyState:
        model, at = self.model, self.model.registers
        values = self._read(max(IDENTITY_REGISTERS, at.output + 1))
        return SupplyState(
            volts=values[at.volts] / model.counts_per_volt,
            amps=values[at.amps] / model.counts_per_amp,
            set_volts=values[at.set_volts] / model.counts_per_volt,
            set_amps=values[at.set_amps] / model.counts_per_amp,
            output_on=bool(values[at.output]),
            limiting=bool(values[at.limiting]),
            tripped=bool(values[at.tripped]),
        )

    def check_settings(self, rated_voltage: float) -> None:
        section, model = self._section, self.model
        if problem := section.too_high_for(rated_voltage):
            raise InputError(f"The supply stays off. {problem}")
        if section.max_amps > model.max_amps:
            raise InputError(
                f"The rig's 'supply.max_amps' is {section.max_amps:g}, and the {model.name} gives "
                f"at most {model.max_amps:g} A. Lower it."
            )

    def switch_on(self, rated_voltage: float) -> None:
        """The output goes on only after the settings have been read back."""
        self.check_settings(rated_voltage)
        section, model = self._section, self.model
        # Rounded down, so that no rounding can pass the rating.
        volts = math.floor(round(section.volts * model.counts_per_volt, 3))
        amps = round(section.max_amps * model.counts_per_amp)
        self._write(model.registers.set_volts, volts)
        self._write(model.registers.set_amps, amps)
        state = self.read()
        wanted = volts / model.counts_per_volt, amps / model.counts_per_amp
        if (state.set_volts, state.set_amps) != wanted:
            raise DeviceError(
                f"The supply was set to {wanted[0]:g} V and {wanted[1]:g} A, but reports "
                f"{state.set_volts:g} V and {state.set_amps:g} A, so it was not switched on. "
                "Leave its menus, and try again."
            )
        self._write(model.registers.output, 1)

    def switch_off(self) -> None:
        self._write(self.model.registers.output, 0)
        if self.read().output_on:
            raise DeviceError("The supply did not switch its output off.")

    def close(self) -> None:
        self._client.close()

    def _read(self, count: int) -> list[int]:
        values = self._ask(partial(self._client.read_holding_registers, 0, count=count)).registers
        if len(values) != count:
            raise DeviceError(f"The supply on {self._section.port} gave a reply of the wrong size.")
        return list(values)

    def _write(self, register: int, value: int) -> None:
        # Another supply may have been plugged in since, and would read the value at its own scale.
        if identify(self._read(IDENTITY_REGISTERS)) != self.model:
            raise DeviceError("The supply has been swapped for another model. Start again.")
        self._ask(partial(self._client.write_register, register, value))

    def _ask(self, request: Callable[..., ModbusPdu]) -> ModbusPdu:
        section = self._section
        for _ in range(ATTEMPTS):
            if not self._client.connected:
                # pymodbus hides why a port cannot be opened, and knows no USB serial numbers.
                self._client.socket = open_serial(section.port, section.baud)
            with suppress(ModbusException, OSError):
                answer = request(device_id=section.address)
                if answer.isError():
                    raise DeviceError(
                        f"The device on {section.port} speaks Modbus, but refused a request. "
                        "Check that supply.port is the supply's."
                    )
                return answer
            self._client.close()
        raise DeviceError(
            f"The supply on {section.port} does not answer. Check its cable and its power, and "
            f"that its menu says {section.baud} baud and address {section.address}."
        )
