"""twinloop release"""

from pathlib import Path

import typer

from twinloop.app.board_options import (
    BoardRigOption,
    PortOption,
    RobotOption,
    means_an_arm,
    port_and_rig,
)
from twinloop.app.calibrating import rig_in_use
from twinloop.app.console import JsonFlag, notes, print_json, results


def release(
    robot: RobotOption = None,
    port: PortOption = None,
    rig: BoardRigOption = None,
    as_json: JsonFlag = False,
) -> None:
    """Let the servos go limp, and switch off the rig's supply or belt.

    An arm sinks where it is, over two seconds. With --port and no rig, an arm needs --robot.

    Example: twinloop release --port /dev/ttyUSB0
    """
    from twinloop.hardware.release import release_all
    from twinloop.hardware.wiring import read_wiring

    in_use = rig_in_use(rig, "device", port)
    if means_an_arm(robot, in_use):
        outcomes = _release_arm(robot, in_use, port)
    else:
        port, found = port_and_rig(port, rig, read_wiring)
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


def _release_arm(robot: str | None, path: Path | None, port: str | None) -> dict[str, str]:
    from twinloop.calibration.arm.bench import WhichArm
    from twinloop.hardware.arm.joint_calibration import described_ids
    from twinloop.hardware.release import release_arm

    # With a rig, a mistaken --robot must not block a release.
    which = WhichArm(robot=None if path else robot, rig=path, port=port)
    arm, rig = which.read()
    return release_arm(which.port_in(rig), described_ids(arm), rig.belt if rig else None)
