"""Builds and uploads the firmware through PlatformIO, and confirms that it runs."""

import shutil
import subprocess
import sys
import tempfile
import time
from contextlib import closing
from pathlib import Path

from twinloop.core.clock import WallClock
from twinloop.core.errors import DeviceError, TwinloopError
from twinloop.hardware.firmware_build import firmware_sources
from twinloop.hardware.ports import device_of, open_serial
from twinloop.hardware.servo_board import BoardInfo, ServoBoard
from twinloop.hardware.wire import FIRMWARE_VERSION

# The environments of platformio.ini. An Uno takes the same image and speed as a new Nano.
BOARDS = ("nano", "nano_old_bootloader", "uno")
_BOARD_AT_BAUD = {115200: "nano", 57600: "nano_old_bootloader"}
# STK500, which both bootloaders speak (Atmel's AVR061): "get sync", and "in sync, OK".
_GET_SYNC, _IN_SYNC = b"\x30\x20", b"\x14\x10"
# Seconds. Both listen for about one after the reset that opening the port causes.
_RESET_TIME, _SYNC_TIMEOUT, _CLOSED_TIME = 0.3, 0.8, 0.2
_LINES_SHOWN = 12


def detect_board(port: str) -> str:
    """Asks at both speeds. avrdude would take most of a minute to give up on the wrong one."""
    for baud, board in 2 * list(_BOARD_AT_BAUD.items()):
        try:
            if _bootloader_answers(port, baud):
                return board
        except OSError as error:
            raise DeviceError(f"The serial port {port} failed: {error}.") from error
    raise DeviceError(
        f"No Arduino bootloader answers on {port}, at either speed. Check that this is the board's "
        f"port and that nothing is wired to D0 and D1. To upload anyway, give --board {BOARDS[0]}."
    )


def upload(port: str, board: str) -> None:
    # PlatformIO's own complaints about a port give no advice.
    open_serial(port).close()
    # It writes into the project, which may be in a read-only installation.
    with tempfile.TemporaryDirectory(prefix="twinloop-firmware-") as folder:
        # With the tests in sight, it would fetch their framework too.
        unwanted = shutil.ignore_patterns(".pio", "test")
        project = shutil.copytree(firmware_sources(), Path(folder, "firmware"), ignore=unwanted)
        command = [sys.executable, "-m", "platformio", "run", "-d", str(project), "-e", board]
        result = subprocess.run(
            [*command, "-t", "upload", "--upload-port", device_of(port)],
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            errors="replace",
        )
    if result.returncode:
        # Its standard output has only progress and a banner.
        raise TwinloopError(_explain(result.stderr, board))


def confirm(port: str) -> BoardInfo:
    """Needs no PCA9685, so that a bare board can be flashed before it is wired."""
    with ServoBoard(open_serial(port), WallClock()) as board:
        info = board.greet()
    if info.firmware_version != FIRMWARE_VERSION:
        raise DeviceError(
            f"After the upload, the board on {port} still runs firmware {info.firmware}. "
            "Unplug it, plug it in again and repeat."
        )
    return info


def _explain(complaint: str, board: str) -> str:
    # It gives these two by name, often with no message.
    if "HTTPClientError" in complaint or "InternetConnectionError" in complaint:
        return (
            "PlatformIO could not download its compiler, so nothing was uploaded. Its first use "
            "needs the internet. Check the connection and any proxy, and try again."
        )
    last_lines = "\n".join(complaint.strip().splitlines()[-_LINES_SHOWN:])
    return f"PlatformIO could not build or upload the firmware for '{board}':\n{last_lines}"


def _bootloader_answers(port: str, baud: int) -> bool:
    time.sleep(_CLOSED_TIME)
    with closing(open_serial(port, baud)) as link:
        time.sleep(_RESET_TIME)
        link.reset_input_buffer()
        # Only once: while Optiboot blinks its LED, the UART holds no more than these two bytes.
        link.write(_GET_SYNC)
        link.timeout = _SYNC_TIMEOUT
        return link.read(len(_IN_SYNC)) == _IN_SYNC
