"""twinloop flash"""

from typing import Annotated

import typer

from twinloop.app.board_options import BoardRigOption, PortOption, port_and_rig, require_choice
from twinloop.app.console import JsonFlag, notes, print_json, results


def flash(
    port: PortOption = None,
    board: Annotated[
        str | None,
        typer.Option(
            metavar="nano|nano_old_bootloader|uno", help="By default, the bootloader is asked."
        ),
    ] = None,
    rig: BoardRigOption = None,
    as_json: JsonFlag = False,
) -> None:
    """Build the firmware, upload it to the Arduino, and check that it answers.

    Example: twinloop flash --port /dev/ttyUSB0
    """
    from twinloop.core.rig import read_rig
    from twinloop.hardware.flash import BOARDS, confirm, detect_board, upload

    port, _ = port_and_rig(port, rig, read_rig)
    if board is not None:
        require_choice("--board", board, BOARDS)
    with notes.status("Asking the bootloader") as status:
        board = board or detect_board(port)
        status.update(f"Building and uploading for {board}. The first time fetches a compiler.")
        upload(port, board)
        status.update("Waiting for the firmware")
        info = confirm(port)
    if as_json:
        chips = {"pca9685": info.has_driver, "imu": info.has_imu}
        print_json({"port": port, "board": board, "firmware": info.firmware, **chips})
        return
    results.print(f"Firmware {info.firmware} is running on {port} (uploaded as {board}).")
    for chip, present in (("PCA9685", info.has_driver), ("IMU", info.has_imu)):
        results.print(f"  {chip:9}{'found' if present else 'not found; see twinloop doctor'}")
