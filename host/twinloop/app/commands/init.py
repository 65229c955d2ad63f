"""twinloop init"""

from pathlib import Path
from typing import Annotated

import typer

from twinloop.app.console import JsonFlag, print_json, results

NEXT_STEPS = """\
Next, with docs/hardware.md beside you:
  1. Measure the arena, and put its length and width in the file.
  2. twinloop flash
  3. twinloop calibrate camera --out camera.toml
  4. twinloop calibrate servos --out servos.toml
  5. twinloop doctor"""


def init(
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

    found = {"ports": find_ports(), "cameras": find_cameras()}
    write_new_rig(rig, rig_text(**found))
    if as_json:
        names = {kind: [each.name for each in devices] for kind, devices in found.items()}
        print_json({"rig": str(rig), **names})
        return
    results.print(f"Wrote {rig}", style="bold")
    for title, devices in zip(("Board", "Camera"), found.values(), strict=True):
        if not devices:
            results.print(f"  {title:8}none found, so the file has a guess")
            continue
        others = f" (a guess among {len(devices)}; the file lists them)" if devices[1:] else ""
        results.print(f"  {title:8}{devices[0].name}{others}")
    results.print(NEXT_STEPS)
