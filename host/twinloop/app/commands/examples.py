"""twinloop examples"""

from pathlib import Path
from typing import Annotated

import typer

from twinloop.app.console import JsonFlag, print_json, results

FOLDERS = ("examples", "sweeps")


def examples(
    out: Annotated[Path, typer.Option(help="Where to put the two folders.")] = Path(),
    as_json: JsonFlag = False,
) -> None:
    """Write the guides' robot, tasks and sweeps to examples/ and sweeps/. No file is replaced.

    Example: twinloop examples --out lab
    """
    from twinloop.core.files import write_atomically

    # Inside the package when installed, else in the checkout.
    app = Path(__file__).resolve().parents[1]
    root = app / "bundled" if (app / "bundled").is_dir() else app.parents[2]
    written: list[str] = []
    kept: list[str] = []
    for source in sorted(p for name in FOLDERS for p in (root / name).iterdir() if p.is_file()):
        target = out / source.relative_to(root)
        if target.exists():
            kept.append(str(target))
        else:
            write_atomically(target, source.read_bytes())
            written.append(str(target))
    if as_json:
        print_json({"written": written, "kept": kept})
        return
    for path in written:
        results.print(f"Wrote {path}")
    if kept:
        results.print(f"Left as they were: {', '.join(kept)}")
