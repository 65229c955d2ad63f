"""Options that several commands share."""

from pathlib import Path
from typing import Annotated

import typer

from twinloop.app.console import notes
from twinloop.core.errors import InputError

TaskArgument = Annotated[
    str, typer.Argument(help="A task from 'twinloop list', such as ant/sprint.")
]
OnOption = Annotated[str, typer.Option(metavar="twin|emulator|device", help="Where the robot is.")]
SeedOption = Annotated[int, typer.Option(min=0, help="The same seed gives the same run.")]
SetOption = Annotated[
    list[str] | None,
    typer.Option("--set", metavar="KEY=VALUE", help="Change a setting. May be repeated."),
]
RigOption = Annotated[
    Path | None, typer.Option(help="The rig file. By default rig.toml, except on the emulator.")
]


def parse_settings(pairs: list[str] | None) -> dict[str, object]:
    """Values stay text: each setting's own type reads them."""
    settings: dict[str, object] = {}
    for pair in pairs or []:
        key, equals, value = pair.partition("=")
        if not equals:
            raise InputError(f"--set takes KEY=VALUE, such as history=3, not '{pair}'.")
        settings[key.strip().lower().replace("-", "_")] = value.strip()
    return settings


def find_rig(given: Path | None, on: str) -> Path | None:
    """The twin should match the user's own rig. The emulator has another camera and servos."""
    from twinloop.core.rig import DEFAULT_RIG

    if given is None and on == "twin" and DEFAULT_RIG.exists():
        notes.print(f"Using the robot, arena and frame rate of {DEFAULT_RIG}.")
        return DEFAULT_RIG
    return given
