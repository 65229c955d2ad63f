"""twinloop calibrate camera"""

import math
import re
from collections.abc import Iterator
from contextlib import contextmanager
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from twinloop.app.board_options import RobotOption, means_an_arm
from twinloop.app.calibrating import (
    BenchOption,
    OutOption,
    announce,
    remind_to_name,
    rig_in_use,
    stills_with_progress,
)
from twinloop.app.console import JsonFlag, notes, print_json, results
from twinloop.app.options import RigOption, SeedOption, SetOption, parse_settings
from twinloop.core.errors import InputError

if TYPE_CHECKING:
    from twinloop.calibration.arm.bench import ArmBench
    from twinloop.calibration.bench import Bench
    from twinloop.calibration.camera.boards import Board
    from twinloop.calibration.camera.capture import Views
    from twinloop.calibration.camera.coverage import Advice
    from twinloop.vision.camera_toml import CameraFile

MIN_SIDE, MAX_SIDE = 3, 22
NAMES_SHOWN = 8


class Lens(StrEnum):
    AUTO = "auto"
    ORDINARY = "ordinary"
    FISHEYE = "fisheye"


def camera(
    out: OutOption = Path("camera.toml"),
    images: Annotated[
        Path | None, typer.Option("--images", "--video", help="A folder of photos, or a video.")
    ] = None,
    imported: Annotated[
        Path | None, typer.Option("--from", help="Import OpenCV YAML or XML, ROS YAML or npz.")
    ] = None,
    board: Annotated[
        str | None, typer.Option(metavar="9x6", help="A chessboard, by its inner corners.")
    ] = None,
    charuco: Annotated[
        str | None, typer.Option(metavar="5x7", help="A ChArUco board, by its squares.")
    ] = None,
    square: Annotated[
        float | None, typer.Option(help="A square's side in metres. It does not affect the lens.")
    ] = None,
    lens: Annotated[Lens, typer.Option(help="By default, whichever fits better.")] = Lens.AUTO,
    seconds: Annotated[
        float, typer.Option(min=1, max=1800, help="Live, stop after this long. So does Ctrl-C.")
    ] = 180,
    robot: RobotOption = None,
    on: BenchOption = "device",
    seed: SeedOption = 0,
    settings: SetOption = None,
    rig: RigOption = None,
    as_json: JsonFlag = False,
) -> None:
    """Measure the camera's lens: live, from photos or a video, or from another tool's file.

    The board is that of 'twinloop calibrate printables', unless you name another. It reads up to
    300 photos of 50 megapixels, or 36,000 frames of video.

    Example: twinloop calibrate camera --images photos --board 9x6 --square 0.025 --out camera.toml
    """
    from twinloop.calibration.camera.capture import from_stills
    from twinloop.calibration.camera.fit import fit_lens
    from twinloop.calibration.camera.picture import fit_picture, lens_picture
    from twinloop.calibration.camera.verdict import judge_fit, judge_lens
    from twinloop.calibration.store import check_destination, save_calibration
    from twinloop.core.rig import read_any_rig
    from twinloop.vision.camera_files import read_camera
    from twinloop.vision.camera_toml import CameraFile

    check_destination(out)
    if images and imported:
        raise InputError("Give --images to measure the lens or --from to import it, not both.")
    if square is not None and not 0 < square < math.inf:
        raise InputError(f"--square is {square:g}, but must be a side in metres, such as 0.025.")
    rig = rig_in_use(rig, on)
    section = read_any_rig(rig).camera if rig else None
    named = section.calibration if section else None
    about: dict[str, object] = {}
    if imported:
        model, label = read_camera(imported, lens is Lens.FISHEYE), "imported"
        judge_lens(model)
        file, picture = CameraFile.of(model), lens_picture(model)
    else:
        target = _board(board, charuco)
        if images:
            views, label = from_stills(target, stills_with_progress(images)), "recorded"
            _list("No board in", views.missed)
            _list("Left out as repeats:", views.repeats)
        else:
            with _bench(on, robot, rig, parse_settings(settings), seed) as (bench, label):
                views = _live(bench, target, seconds, seed)
        fit = fit_lens(views.kept, views.size, lens)
        _list("Dropped as outliers:", list(fit.dropped))
        file, picture = CameraFile.of(fit.camera, judge_fit(fit)), fit_picture(fit, label)
        file = file.model_copy(update={"emulated": on == "emulator" and not images})
        about["dropped"] = fit.dropped
    previous = save_calibration(out, file, picture)
    if not as_json:
        _print(file, label)
    about |= announce(out, previous) | {"label": label}
    remind_to_name(out, "camera", named, rig)
    if as_json:
        values = file.model_dump(exclude={"format_version", "quality"})
        print_json(values | dict(file.quality or {}) | about)


def _board(chessboard: str | None, charuco: str | None) -> "Board":
    from twinloop.calibration.camera.boards import Charuco, Chessboard, printed_board

    if chessboard and charuco:
        raise InputError("Give --board for a chessboard or --charuco for ChArUco, not both.")
    if (text := chessboard or charuco) is None:
        return printed_board()
    match = re.fullmatch(r"\s*(\d{1,3})\s*[xX\N{MULTIPLICATION SIGN}]\s*(\d{1,3})\s*", text)
    if not match or not all(MIN_SIDE <= int(side) <= MAX_SIDE for side in match.groups()):
        raise InputError(
            f"The board's size is '{text}', but must be like 9x6, "
            f"with each number from {MIN_SIDE} to {MAX_SIDE}."
        )
    return (Chessboard if chessboard else Charuco)(int(match[1]), int(match[2]))


@contextmanager
def _bench(
    on: str, robot: str | None, rig: Path | None, settings: dict[str, object], seed: int
) -> Iterator[tuple["Bench | ArmBench", str]]:
    from twinloop.calibration.arm.bench import WhichArm, open_arm_bench
    from twinloop.calibration.bench import open_bench
    from twinloop.envs.ant.setup import AntSetup

    if means_an_arm(robot, rig):
        with open_arm_bench(WhichArm(on, robot, rig, settings=settings), seed) as arm_bench:
            yield arm_bench, arm_bench.label
    else:
        setup = AntSetup("ant/cross", on, settings, rig)
        with open_bench(setup, seed) as bench:
            yield bench, setup.label


def _live(bench: "Bench | ArmBench", board: "Board", seconds: float, seed: int) -> "Views":
    from rich.live import Live
    from rich.text import Text

    from twinloop.calibration.camera.live import live_views

    notes.print(f"Show the {board} to the camera, and hold it still in each place.")
    told = -1
    with Live(console=notes, transient=True) as screen:

        def show(advice: "Advice") -> None:
            nonlocal told
            status = f"{advice.views} views cover {advice.reached.mean():.0%}. {advice.words}"
            rows = ["".join(" ##" if cell else " .." for cell in row) for row in advice.reached]
            screen.update(Text("\n".join([*rows, status])))
            if not notes.is_terminal and advice.views != told:
                notes.print(status)
            told = advice.views

        return live_views(bench, board, seconds, show, seed)


def _list(words: str, names: list[str]) -> None:
    if names:
        more = f" and {len(names) - NAMES_SHOWN} more" if len(names) > NAMES_SHOWN else ""
        notes.print(f"{words} {', '.join(names[:NAMES_SHOWN])}{more}.")


def _print(file: "CameraFile", label: str) -> None:
    size = ", {}x{}".format(*file.size) if file.size else ""
    results.print(f"Camera ({label}): {file.lens} lens{size}", style="bold")
    quality = file.quality
    for name in ("fx", "fy", "cx", "cy"):
        doubt = f" \N{PLUS-MINUS SIGN} {getattr(quality, f'{name}_sd'):.2f}" if quality else ""
        results.print(f"  {name}  {getattr(file, name):.2f}{doubt} px")
    if quality:
        results.print(
            f"  Error {quality.rms:.2f} px RMS over {quality.views} views, "
            f"which cover {quality.coverage:.0%} of the picture"
        )
