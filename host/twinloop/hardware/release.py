"""The safe state, reached from any other: no pulses, and no power."""

from collections.abc import Callable
from contextlib import closing
from functools import partial

from twinloop.core.clock import WallClock
from twinloop.core.errors import DeviceError
from twinloop.core.rig import SupplySection
from twinloop.hardware.ports import open_serial
from twinloop.hardware.servo_board import ServoBoard
from twinloop.hardware.supply import Supply


def release_all(port: str, supply: SupplySection | None) -> dict[str, str]:
    """Tries every part, whatever the others do. Returns each one's problem, empty if it is off."""
    # The supply goes first because it is quicker: opening the board's port reboots it.
    steps: dict[str, Callable[[], None]] = {"supply": partial(_cut_power, supply)} if supply else {}
    steps["servos"] = partial(_stop_pulses, port)
    problems = dict.fromkeys(steps, "")
    for part, step in steps.items():
        try:
            step()
        except DeviceError as error:
            problems[part] = str(error)
    return problems


def _cut_power(section: SupplySection) -> None:
    with closing(Supply(section)) as supply:
        supply.switch_off()


def _stop_pulses(port: str) -> None:
    with ServoBoard(open_serial(port), WallClock()) as board:
        board.greet()
        board.release()
