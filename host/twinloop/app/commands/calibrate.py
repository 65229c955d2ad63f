"""twinloop calibrate"""

import typer

calibrate = typer.Typer(
    help="Measure the camera, the arena, the servos and the twin."
    "\n\nExample: twinloop calibrate camera --out camera.toml",
    no_args_is_help=True,
)
