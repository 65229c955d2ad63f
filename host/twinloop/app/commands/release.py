"""twinloop release"""

import typer

from twinloop.app.board_options import BoardRigOption, PortOption, port_and_rig
from twinloop.app.console import JsonFlag, notes, print_json, results


def release(port: PortOption = None, rig: BoardRigOption = None, as_json: JsonFlag = False) -> None:
    """Let the servos go limp, and switch off the rig's supply.

    Example: twinloop release --port /dev/ttyUSB0
    """
    from twinloop.hardware.release import release_all

    port, found = port_and_rig(port, rig)
    outcomes = release_all(port, found.supply if found else None)
    problems = {part: problem for part, problem in outcomes.items() if problem}
    released = [part for part in outcomes if part not in problems]
    if as_json:
        print_json({"released": released, "problems": problems})
    else:
        for part in released:
            results.print(f"{part.capitalize()} off.")
    for part, problem in problems.items():
        notes.print(f"Error: The {part} may still be on. {problem}")
    if problems:
        raise typer.Exit(1)
