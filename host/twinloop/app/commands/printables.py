"""twinloop calibrate printables"""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from twinloop.app.console import JsonFlag, print_json, results
from twinloop.core.errors import InputError


class Paper(StrEnum):
    A4 = "a4"
    LETTER = "letter"


def printables(
    out: Annotated[Path, typer.Option(help="The PDF to write.")] = Path("printables.pdf"),
    paper: Annotated[Paper, typer.Option(case_sensitive=False, help="Its size.")] = Paper.A4,
    robot: Annotated[
        str, typer.Option(help="The robot's name or description, which sizes its marker.")
    ] = "ant",
    corner_size: Annotated[
        float, typer.Option(help="The side of a corner marker in metres, from 0.015 to 0.07.")
    ] = 0.045,
    as_json: JsonFlag = False,
) -> None:
    """Write the robot's marker, the corner markers and a ChArUco board at true size.

    Example: twinloop calibrate printables --paper letter --out printables.pdf
    """
    from twinloop.calibration.printables import printables_pdf
    from twinloop.core.files import write_atomically
    from twinloop.robots.description import load_robot

    if out.suffix.lower() != ".pdf":
        raise InputError(f"The printables are a PDF. Give --out a name like {out.stem}.pdf.")
    marker_size = load_robot(robot).marker.size
    write_atomically(out, printables_pdf(paper, 1000 * marker_size, 1000 * corner_size))
    if as_json:
        sizes = {"marker_size": marker_size, "corner_size": corner_size}
        print_json({"out": str(out), "paper": paper} | sizes)
    else:
        results.print(f"Wrote {out}. Print it at 100%, and check its ruler against a real one.")
