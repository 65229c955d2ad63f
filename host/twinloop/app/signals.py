"""A signal unwinds the stack, which parks the robot and closes the logs."""

import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from types import FrameType

from twinloop.app.console import notes

_STOPPING = [each for each in signal.Signals if each.name in ("SIGINT", "SIGTERM", "SIGHUP")]


@contextmanager
def stopping_on_signals() -> Iterator[None]:
    causes: list[str] = []

    def stop(number: int, frame: FrameType | None) -> None:
        if number == signal.SIGINT:
            causes.append("Ctrl-C")
            raise KeyboardInterrupt
        causes.append(signal.Signals(number).name)
        sys.exit(128 + number)

    # Under nohup, SIGHUP is ignored so that a run outlives its terminal.
    ignored = [each for each in _STOPPING if signal.getsignal(each) == signal.SIG_IGN]
    before = {each: signal.signal(each, stop) for each in _STOPPING if each not in ignored}
    try:
        yield
    finally:
        for each, handler in before.items():
            signal.signal(each, handler)
        if causes:
            notes.print(f"Stopped by {causes[0]}.")
