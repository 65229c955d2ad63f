"""A bench supply: a real pymodbus server, behind a pseudo-terminal."""

import asyncio
import os
import threading
from collections.abc import Callable, Coroutine
from concurrent.futures import Future, ThreadPoolExecutor, wait
from typing import Any, ParamSpec, TypeVar

from pymodbus.server import ModbusSerialServer
from pymodbus.simulator import DataType, SimData, SimDevice

from twinloop.emulator.terminal import Terminal
from twinloop.hardware.supply_models import SupplyModel

ADDRESS = 1
# Whoever used it last left it at a voltage that would ruin the servos.
LEFT_AT_VOLTS, LEFT_AT_AMPS = 12, 1
_REGISTER_COUNT = 32

P = ParamSpec("P")
T = TypeVar("T")


class LockstepWorker(ThreadPoolExecutor):
    """Emulated time stands still until a Modbus call is over, so that a run is repeatable."""

    def submit(self, call: Callable[P, T], /, *args: P.args, **kwargs: P.kwargs) -> Future[T]:
        future = super().submit(call, *args, **kwargs)
        wait([future])
        return future


class EmulatedSupply:
    """Clients open `port`. Changing `registers` is like turning its knobs."""

    def __init__(self, model: SupplyModel) -> None:
        self.model = model
        # The world's thread sets these two: what the load would draw, and a fault.
        self.demand = 0.0
        self.silent = False
        self.writes: int = 0
        at = model.registers
        self.registers = [0] * _REGISTER_COUNT
        self.registers[at.model] = model.ids[-1]
        self.registers[at.set_volts] = LEFT_AT_VOLTS * model.counts_per_volt
        self.registers[at.set_amps] = LEFT_AT_AMPS * model.counts_per_amp
        # The server and its client each open a port by name, so two ptys make a null modem.
        self._outer, self._inner = Terminal(model.default_baud), Terminal(model.default_baud)
        self.port = self._outer.name
        # A pty that nobody holds open reads as ready for ever.
        self._held = [os.open(end.name, os.O_NOCTTY) for end in (self._outer, self._inner)]
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever, name="supply", daemon=True)
        self._thread.start()
        self._server = self._in_loop(self._listen())

    @property
    def output_on(self) -> bool:
        return bool(self.registers[self.model.registers.output])

    def close(self) -> None:
        self._in_loop(self._server.shutdown())
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()
        for descriptor in self._held:
            os.close(descriptor)
        self._outer.close()
        self._inner.close()

    def _in_loop(self, job: Coroutine[Any, Any, T]) -> T:
        return asyncio.run_coroutine_threadsafe(job, self._loop).result()

    async def _listen(self) -> ModbusSerialServer:
        block = SimData(0, values=list(self.registers), datatype=DataType.REGISTERS)
        server = ModbusSerialServer(
            SimDevice(ADDRESS, [block], action=self._on_request),
            port=self._inner.name,
            baudrate=self.model.default_baud,
            ignore_missing_devices=True,
        )
        await server.serve_forever(background=True)
        self._loop.add_reader(self._outer.descriptor, self._relay, self._outer, self._inner)
        self._loop.add_reader(self._inner.descriptor, self._relay, self._inner, self._outer)
        return server

    def _relay(self, source: Terminal, sink: Terminal) -> None:
        data = source.read()
        if not self.silent and self._outer.baud == self.model.default_baud:
            sink.write(data)

    async def _on_request(
        self,
        function: int,
        first: int,
        address: int,
        count: int,
        served: list[int],
        written: list[int] | list[bool] | None,
    ) -> None:
        if written:
            self.registers[address : address + count] = written
            self.writes += 1
        self._measure()
        served[:_REGISTER_COUNT] = self.registers

    def _measure(self) -> None:
        registers, at = self.registers, self.model.registers
        wanted = round(self.demand * self.model.counts_per_amp) * self.output_on
        limiting = wanted > registers[at.set_amps]
        # At its current limit, a supply lowers the voltage until the load takes no more.
        sag = registers[at.set_amps] / wanted if limiting else 1
        registers[at.amps] = min(wanted, registers[at.set_amps])
        registers[at.volts] = round(registers[at.set_volts] * sag) * self.output_on
        registers[at.limiting] = int(limiting)
