"""A pseudo-terminal, seen from the device's end. Other programs open `name` as a serial port."""

import os
import re
import select
import termios
import tty
from contextlib import suppress

_BAUDS = {value: int(key[1:]) for key, value in vars(termios).items() if re.fullmatch(r"B\d+", key)}
_READ_SIZE = 4096


class Terminal:
    def __init__(self, baud: int) -> None:
        self.descriptor, far_end = os.openpty()
        self.name = os.ttyname(far_end)
        tty.setraw(far_end)
        settings = termios.tcgetattr(far_end)
        settings[tty.ISPEED] = settings[tty.OSPEED] = getattr(termios, f"B{baud}")
        termios.tcsetattr(far_end, termios.TCSANOW, settings)
        os.close(far_end)
        os.set_blocking(self.descriptor, False)
        self._hang_ups = select.poll()
        self._hang_ups.register(self.descriptor, select.POLLHUP)

    @property
    def is_open(self) -> bool:
        """Whether any program has it open."""
        return not self._hang_ups.poll(0)

    @property
    def baud(self) -> int:
        """What the program has set; 0 if that is no standard rate."""
        return _BAUDS.get(termios.tcgetattr(self.descriptor)[tty.OSPEED], 0)

    def read(self) -> bytes:
        # It raises when there is nothing to read, and when nobody is there.
        with suppress(OSError):
            return os.read(self.descriptor, _READ_SIZE)
        return b""

    def write(self, data: bytes) -> None:
        """What the program does not read in time is lost, as on a real port."""
        with suppress(OSError):
            os.write(self.descriptor, data)

    def close(self) -> None:
        os.close(self.descriptor)
