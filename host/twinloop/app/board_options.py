"""Options of the commands that can do with a board alone."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, TypeVar

import typer

from twinloop.core.errors import InputError
from twinloop.core.names import choices

if TYPE_CHECKING:
    from collections.abc import Callable, Collection

    from twinloop.core.rig import Rig
    from twinloop.hardware.wiring import Wiring

R = TypeVar("R", "Rig", "Wiring")

PortOption = Annotated[
    str | None, typer.Option(help="The robot's serial port. With it, no rig file is needed.")
]
BoardRigOption = Annotated[
    Path | None, typer.Option(help="The rig file. By default rig.toml, unless --port is given.")
]
RobotOption = Annotated[
    str | None,
    typer.Option(help="A robot's name, such as so101, or its description. By default the rig's."),
]


def means_an_arm(robot: str | None, rig: Path | None) -> bool:
    from twinloop.core.rig import is_arm_rig
    from twinloop.robots.kinds import is_arm

    return is_arm(robot) if robot else rig is not None and is_arm_rig(rig)


def port_and_rig(
    port: str | None, path: Path | None, read: "Callable[[Path], R]"
) -> tuple[str, R | None]:
    from twinloop.core.rig import DEFAULT_RIG

    if path is None and port is not None:
        return port, None
    if path is None and not DEFAULT_RIG.exists():
        raise InputError(
            f"There is no {DEFAULT_RIG} here. Write one with `twinloop init`, or give --port."
        )
    rig = read(path or DEFAULT_RIG)
    return port or rig.board.port, rig


def require_choice(option: str, value: str, valid: "Collection[str]") -> None:
    if value not in valid:
        raise InputError(f"{option} cannot be '{value}'. {choices(value, valid)}")
