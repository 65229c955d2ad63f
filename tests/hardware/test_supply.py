"""The supply's driver against a pymodbus server, over a pty."""

import re
import shutil
import subprocess
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from dataclasses import replace
from types import SimpleNamespace

import pytest

from twinloop.core.clock import WallClock
from twinloop.core.errors import DeviceError, InputError
from twinloop.core.rig import SupplySection
from twinloop.emulator.modbus_server import LockstepWorker
from twinloop.emulator.supply import EmulatedSupply
from twinloop.hardware.modbus import ModbusLink
from twinloop.hardware.supply import Supply
from twinloop.hardware.supply_guard import SupplyGuard
from twinloop.hardware.supply_models import MODELS, identify

RATED = 6.0


@pytest.fixture
def serve():
    with ExitStack() as serving:

        def start(model=MODELS["RD6006"], **settings):
            emulated = serving.enter_context(closing(EmulatedSupply(model)))
            link = {"port": emulated.port, "baud": model.default_baud}
            return emulated, SupplySection(**link | settings)

        yield start


def mbpoll(section):
    line = ["-m", "rtu", "-b", str(section.baud), "-P", "none", "-a", "1", "-o", "5"]
    command = ["mbpoll", *line, "-0", "-r", "0", "-c", "19", "-1", section.port]
    output = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    return {int(at): int(value) for at, value in re.findall(r"\[(\d+)\]:\s+(\d+)", output)}


# Register addresses and counts for 5 V and 3 A set, with 1.23 A drawn, worked out by hand.
@pytest.mark.skipif(not shutil.which("mbpoll"), reason="needs mbpoll")
@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("RD6006", {0: 60064, 8: 500, 9: 3000, 10: 500, 11: 1230, 17: 0, 18: 1}),
        ("RD6006P", {0: 60065, 8: 5000, 9: 30000, 10: 5000, 11: 12300, 18: 1}),
        ("RD6012", {0: 60124, 8: 500, 9: 300, 10: 500, 11: 123, 18: 1}),
        ("RD6018", {0: 60189, 8: 500, 9: 300, 10: 500, 11: 123, 18: 1}),
        ("DPS5005", {11: 5005, 0: 500, 1: 3000, 2: 500, 3: 1230, 8: 0, 9: 1}),
    ],
)
def test_mbpoll_reads_what_the_driver_does(serve, name, expected):
    emulated, section = serve(MODELS[name])
    emulated.demand = 1.23
    with closing(Supply(section)) as supply:
        assert supply.model.name == name and emulated.writes == 0
        supply.switch_on(RATED)
        state = supply.read()
    assert (state.volts, state.amps, state.set_amps, state.output_on) == (5, 1.23, 3, True)
    assert expected.items() <= mbpoll(section).items()


def test_an_overload_sags_at_the_current_limit(serve):
    emulated, section = serve()
    emulated.demand = 6
    with closing(Supply(section)) as supply:
        supply.switch_on(RATED)
        state = supply.read()
    assert (state.volts, state.amps, state.limiting) == (2.5, 3, True)


def test_an_unknown_model_is_never_written_to(serve):
    emulated, section = serve(replace(MODELS["RD6006"], ids=range(60125, 60126)))
    with pytest.raises(DeviceError, match="unknown model number 60125"):
        SupplyGuard(section, RATED, WallClock(), ThreadPoolExecutor(1))
    assert emulated.writes == 0


def test_an_unknown_riden_that_gives_5005_milliamps_is_no_dps5005():
    with pytest.raises(DeviceError, match="60241"):
        identify([60241, *[0] * 10, 5005])


def test_a_swapped_supply_is_never_written_to(serve):
    emulated, section = serve(MODELS["RD6006P"])
    with closing(Supply(section)) as supply, pytest.raises(DeviceError, match="swapped"):
        emulated.registers[0] = 60062
        supply.switch_on(RATED)
    assert emulated.writes == 0


@pytest.mark.parametrize(
    ("settings", "named"), [({"volts": 6.01}, "rated for 6 V"), ({"max_amps": 7}, "at most 6 A")]
)
def test_settings_beyond_the_robot_or_the_supply_are_refused(serve, settings, named):
    emulated, section = serve(**settings)
    with closing(Supply(section)) as supply, pytest.raises(InputError, match=named):
        supply.switch_on(RATED)
    assert emulated.writes == 0


def test_the_wrong_baud_rate_is_named(serve):
    _, section = serve(MODELS["DPS5005"], baud=115200)
    with pytest.raises(DeviceError, match=r"does not answer.*115200 baud"):
        Supply(section)


def test_a_supply_that_was_left_on_is_switched_off_at_once(serve):
    emulated, section = serve()
    emulated.registers[18] = 1
    with closing(SupplyGuard(section, RATED, WallClock(), ThreadPoolExecutor(1))):
        assert not emulated.output_on


def test_the_control_thread_neither_speaks_modbus_nor_waits_for_it(serve, monkeypatch):
    emulated, section = serve()
    threads, may_answer, ask = set(), threading.Event(), ModbusLink._ask

    def held_up(supply, request):
        threads.add(threading.current_thread())
        assert may_answer.wait(30)
        return ask(supply, request)

    monkeypatch.setattr(ModbusLink, "_ask", held_up)
    may_answer.set()
    with closing(SupplyGuard(section, RATED, WallClock(), ThreadPoolExecutor(1))) as guard:
        guard.switch_on()
        may_answer.clear()
        emulated.demand = 0.5
        for _ in range(5):
            guard.update()
        assert guard.state.amps == 0
        may_answer.set()
        while guard.state.amps != 0.5 and not guard.emergency:
            guard.update()
            time.sleep(0.01)
        assert guard.state.amps == 0.5
    assert threading.current_thread() not in threads and not emulated.output_on


@pytest.mark.parametrize("ticks_before", [1, 2, 3])
def test_a_supply_that_nobody_asked_has_not_gone_silent(serve, ticks_before):
    """As when a learner updates between episodes, or the board takes seconds to reconnect."""
    clock = SimpleNamespace(time=0.0, now=lambda: clock.time)
    with closing(SupplyGuard(serve()[1], RATED, clock, LockstepWorker(1))) as guard:
        guard.switch_on()
        for gap in [0.03] * ticks_before + [10, 0.03, 0.03]:
            clock.time += gap
            assert (guard.update(), guard.emergency) == ("", "")
