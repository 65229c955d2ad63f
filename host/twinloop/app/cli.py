"""The `twinloop` command."""

import logging
import os
import signal
import sys
from types import FrameType

import typer

from twinloop.app.commands.calibrate import calibrate
from twinloop.app.commands.demo import demo
from twinloop.app.commands.listing import list_all
from twinloop.app.commands.run import run
from twinloop.app.commands.track import track
from twinloop.app.commands.train import train
from twinloop.app.console import NoteHandler, notes
from twinloop.core.errors import TwinloopError

app = typer.Typer(
    help="Train cheap robots in a simulation twin, and run the policy unchanged on the device."
    "\n\nExample: twinloop demo",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
app.command()(demo)
app.command("list")(list_all)
app.command()(train)
app.command()(run)
app.command()(track)
app.add_typer(calibrate, name="calibrate")


def _exit_cleanly(number: int, frame: FrameType | None) -> None:
    """Unwinds the stack, which parks the robot and closes the logs."""
    sys.exit(128 + number)


def main() -> None:
    # Every matrix here is tiny, and idle BLAS threads spin on cores that the workers need.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    for name in ("SIGTERM", "SIGHUP"):
        if hasattr(signal, name):
            signal.signal(getattr(signal, name), _exit_cleanly)
    logging.getLogger("twinloop").addHandler(NoteHandler())
    try:
        app()
    except TwinloopError as error:
        notes.print(f"Error: {error}")
        sys.exit(1)
