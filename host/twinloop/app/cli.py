"""The `twinloop` command."""

import logging
import os
import sys

import typer

from twinloop.app.commands.cad import cad
from twinloop.app.commands.calibrate import calibrate
from twinloop.app.commands.demo import demo
from twinloop.app.commands.doctor import doctor
from twinloop.app.commands.emulate import emulate
from twinloop.app.commands.examples import examples
from twinloop.app.commands.export import export
from twinloop.app.commands.flash import flash
from twinloop.app.commands.init import init
from twinloop.app.commands.listing import list_all
from twinloop.app.commands.release import release
from twinloop.app.commands.report import report
from twinloop.app.commands.run import run
from twinloop.app.commands.sweep import sweep
from twinloop.app.commands.teleop import teleop
from twinloop.app.commands.track import track
from twinloop.app.commands.train import train
from twinloop.app.commands.tui import tui
from twinloop.app.console import NoteHandler, notes
from twinloop.app.signals import stopping_on_signals
from twinloop.core.errors import TwinloopError
from twinloop.core.names import printable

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
app.command()(examples)
app.command()(train)
app.command()(run)
app.command()(sweep)
app.command()(teleop)
app.command()(tui)
app.command()(report)
app.command()(export)
app.command()(track)
app.command()(init)
app.command()(flash)
app.command()(doctor)
app.command()(release)
app.command()(emulate)
app.command()(cad)
app.add_typer(calibrate, name="calibrate")


def main() -> None:
    # Every matrix here is tiny, and idle BLAS threads spin on cores that the workers need.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    logging.getLogger("twinloop").addHandler(NoteHandler())
    try:
        with stopping_on_signals():
            app()
    except TwinloopError as error:
        notes.print(printable(f"Error: {error}"))
        sys.exit(1)
