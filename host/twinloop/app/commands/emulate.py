"""twinloop emulate"""

import math
import sys
from contextlib import closing
from typing import Annotated

import typer

from twinloop.app.board_options import require_choice
from twinloop.app.console import JsonFlag, print_json, results


def emulate(
    board: Annotated[
        str, typer.Option(metavar="nano|nano_old_bootloader|uno", help="Sets the bootloader.")
    ] = "nano",
    blank: Annotated[
        bool, typer.Option("--blank", help="Start with no firmware, like a new board.")
    ] = False,
    supply: Annotated[
        str, typer.Option(metavar="MODEL|none", help="A Riden, such as RD6012, or DPS5005.")
    ] = "RD6006",
    unit: Annotated[int, typer.Option(min=0, help="Which emulated robot.")] = 0,
    seconds: Annotated[
        float | None, typer.Option(min=0, help="Stop after this long, not at Ctrl-C.")
    ] = None,
    as_json: JsonFlag = False,
) -> None:
    """Serve an emulated board and bench supply on serial ports, in real time.

    Example: twinloop emulate --board nano_old_bootloader --blank
    """
    from twinloop.core.arena import Arena
    from twinloop.emulator.bootloaders import bootloader_of
    from twinloop.emulator.served_board import ServedBoard
    from twinloop.emulator.unit import Unit
    from twinloop.emulator.world import World
    from twinloop.hardware.flash import BOARDS
    from twinloop.hardware.supply_models import MODELS
    from twinloop.robots.description import load_robot

    require_choice("--board", board, BOARDS)
    require_choice("--supply", supply, [*MODELS, "none"])
    robot, arena = load_robot(), Arena()
    hidden = Unit.numbered(unit, robot, arena).hidden
    with (
        closing(World(robot, arena, hidden, frame_time=1 / 30, seed=0)) as world,
        closing(ServedBoard(world)) as served,
    ):
        if blank:
            world.board.erase()
        world.board.burn(bootloader_of(board))
        power = world.add_supply(MODELS[supply]) if supply in MODELS else None
        if as_json:
            link = power and {"port": power.port, "baud": power.model.default_baud}
            print_json({"port": served.port, "board": board, "supply": link})
        else:
            results.print(f"Board   {served.port}  emulated {board}")
            if power:
                speed = f"{power.model.default_baud} baud"
                results.print(f"Supply  {power.port}  emulated {supply}, {speed}, address 1")
            first = "flash" if blank else "doctor"
            results.print(f"In another terminal, try: twinloop {first} --port {served.port}")
        sys.stdout.flush()
        for now in served.steps():
            if now >= (math.inf if seconds is None else seconds):
                return
