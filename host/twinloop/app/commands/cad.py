"""twinloop cad"""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from twinloop.app.console import JsonFlag, notes, print_json, progress, results
from twinloop.app.options import parse_settings
from twinloop.core.errors import InputError, missing_extra


def cad(
    out: Annotated[Path, typer.Option(help="A new or empty folder for the files.")],
    robot: Annotated[str, typer.Option(help="The robot's name or description.")] = "ant",
    changes: Annotated[
        list[str] | None,
        typer.Option(
            "--set",
            metavar="KEY=VALUE",
            help="Change a key of the description, in SI units: links.hip.length, "
            "links.knee.length, build.servo (sg90 or mg90s), build.tolerance, "
            "build.foot_switches, and so on. May be repeated.",
        ),
    ] = None,
    overwrite: Annotated[
        bool, typer.Option("--overwrite", help="Replace the files of an earlier run.")
    ] = False,
    as_json: JsonFlag = False,
) -> None:
    """Write the ant's printable parts, with pictures, a parts list, a URDF and its masses.

    Example: twinloop cad --out my-ant --set build.servo=mg90s --set links.knee.length=0.065
    """
    if out.exists() and not out.is_dir():
        raise InputError(f"{out} is a file. --out names a folder.")
    if not overwrite and any(out.glob("[!.]*")):
        raise InputError(f"{out} is not empty. Choose another --out, or add --overwrite.")
    try:
        from twinloop.cad.description_file import DescriptionFile
        from twinloop.cad.layout import lay_out

        description = DescriptionFile(robot, parse_settings(changes))
        # Mistakes are refused before the CAD library's slow import.
        lay_out(description.robot)
        from twinloop.cad.export import DESCRIPTION, export
        from twinloop.cad.weighing import knee_torque
    except ModuleNotFoundError as missing:
        raise missing_extra("Making the printable parts", "cad") from missing

    with progress() as bar:
        task = bar.add_task("Making the parts", total=1)
        written = export(description, out, lambda share: bar.update(task, completed=share))
    built, stall = written.robot, written.robot.servo.stall_torque
    standing = max(knee_torque(built, angle) for angle in built.standing[~built.is_hip])
    flat = knee_torque(built, 0)
    price = sum(line.quantity * line.rough_usd_each for line in written.materials)
    if flat > stall / 2:
        notes.print(
            "Warning: with its legs flat, this robot needs over half of its servos' stall torque. "
            "Shorten links.knee.length, or keep the knees bent."
        )
    if as_json:
        print_json(
            {
                "out": str(out),
                "description": str(out / DESCRIPTION),
                "files": [str(path) for path in written.files],
                "mass": built.mass,
                "knee_torque": {"standing": standing, "flat": flat, "stall": stall},
                "materials": [asdict(line) for line in written.materials],
            }
        )
        return
    results.print(f"Wrote {len(written.files)} files to {out}. Print stl/fit_test.stl first.")
    results.print(
        f"The robot weighs {1000 * built.mass:.0f} g. bom.csv comes to about ${price:.0f}."
    )
    results.print(
        f"On two legs, a knee needs {standing / stall:.0%} of its stall torque standing, "
        f"and {flat / stall:.0%} with the leg flat."
    )
    results.print(f"For its twin, name {out / DESCRIPTION} in the rig or with --set robot=FILE.")
