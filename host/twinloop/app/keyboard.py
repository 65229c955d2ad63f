"""Single key presses from the terminal, without waiting for Enter."""

import os
import re
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from twinloop.core.errors import InputError

# Waits at most so many seconds, and returns a character, the name of an arrow, or "".
ReadKey = Callable[[float], str]

_ARROWS = {"A": "up", "B": "down", "C": "right", "D": "left"}
_WINDOWS_ARROWS = {"H": "up", "P": "down", "M": "right", "K": "left"}


def newest_key(typed: str) -> str:
    """Older presses are dropped, so that a held key stops acting the moment that it is let go."""
    keys = re.findall(r"\x1b[\[O][\d;]*.|.", typed, flags=re.DOTALL) or [""]
    return _ARROWS.get(keys[-1][-1], "") if len(keys[-1]) > 1 else keys[-1]


@contextmanager
def open_keyboard() -> Iterator[ReadKey]:
    """Ctrl-C keeps working, and the terminal is put back however this ends."""
    if not sys.stdin.isatty():
        raise InputError("This needs keys from a terminal, and standard input is not one.")
    if sys.platform == "win32":
        import msvcrt

        def read_key(patience: float) -> str:
            time.sleep(patience)
            key = ""
            while msvcrt.kbhit():
                if (key := msvcrt.getwch()) in "\x00\xe0":
                    key = _WINDOWS_ARROWS.get(msvcrt.getwch(), "")
            return key

        yield read_key
    else:
        import select
        import termios
        import tty

        terminal = sys.stdin.fileno()

        def read_key(patience: float) -> str:
            if not select.select([terminal], [], [], patience)[0]:
                return ""
            return newest_key(os.read(terminal, 4096).decode(errors="ignore"))

        before = termios.tcgetattr(terminal)
        try:
            tty.setcbreak(terminal)
            yield read_key
        finally:
            termios.tcsetattr(terminal, termios.TCSAFLUSH, before)
