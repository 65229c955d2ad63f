"""twinloop init"""

import os
from pathlib import Path
from typing import Annotated

import typer

from twinloop.app.console import JsonFlag, print_json, results

NEXT_STEPS = """\
Next, with docs/hardware.md beside you:
  1. twinloop flash
  2. twinloop calibrate printables  (lay them out, and put the arena's size in the file)
  3. twinloop calibrate camera --out camera.toml
  4. twinloop calibrate servos --out servos.toml
  5. twinloop doctor"""
ARM_STEPS = """\
Next, with docs/arm-hardware.md beside you:
  1. twinloop calibrate ids  (if the servos are new)
  2. twinloop calibrate servos --out servos.toml  (or with --from, import LeRobot's file)
  3. twinloop calibrate printables
  4. twinloop calibrate camera --out camera.toml
  5. twinloop calibrate table --out table.toml
  6. twinloop doctor"""


def init(
    robot: Annotated[str, typer.Option(help="ant, so100, so101, or a description.")] = "ant",
    rig: Annotated[Path, typer.Option(help="The file to write. It must not exist.")] = Path(
        "rig.toml"
    ),
    as_json: JsonFlag = False,
) -> None:
    """Find ports and cameras, and write a commented rig file.

    Example: twinloop init --rig lab/rig.toml
    """
    from twinloop.hardware.discovery import find_cameras, find_ports
    from twinloop.hardware.rig_template import rig_text, write_new_rig
    from twinloop.robots.kinds import is_arm

    arm = is_arm(robot)
    if robot.lower().endswith(".toml"):
        robot = Path(os.path.relpath(robot, rig.parent)).as_posix()
    found = {"ports": find_ports(), "cameras": find_cameras()}
    write_new_rig(rig, rig_text(found["ports"], found["cameras"], robot, arm))
    if as_json:
        names = {kind: [each.name for each in devices] for kind, devices in found.items()}
        print_json({"rig": str(rig), **names})
        return
    results.print(f"Wrote {rig}", style="bold")
    for title, devices in zip(("Bus" if arm else "Board", "Camera"), found.values(), strict=True):
        if not devices:
            results.print(f"  {title:8}none found, so the file has a guess")
            continue
        others = f" (a guess among {len(devices)}; the file lists them)" if devices[1:] else ""
        results.print(f"  {title:8}{devices[0].name}{others}")
    results.print(ARM_STEPS if arm else NEXT_STEPS)
