"""twinloop calibrate"""

import typer

from twinloop.app.commands.calibrate_servos import servos

calibrate = typer.Typer(
    help="Measure the camera, the arena, the servos and the twin."
    "\n\nExample: twinloop calibrate camera --out camera.toml",
    no_args_is_help=True,
)
calibrate.command()(servos)
