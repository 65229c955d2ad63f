"""twinloop calibrate arena"""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from twinloop.app.calibrating import (
    BenchOption,
    OutOption,
    announce,
    remind_to_name,
    rig_in_use,
    stills_with_progress,
)
from twinloop.app.console import JsonFlag, notes, print_json, progress, results
from twinloop.app.options import RigOption, SeedOption, SetOption, parse_settings
from twinloop.core.errors import InputError

if TYPE_CHECKING:
    from twinloop.calibration.arena.survey import Survey


def arena(
    out: OutOption = Path("arena.toml"),
    length: Annotated[
        float | None,
        typer.Option(help="Metres between the centres of markers 3 and 2. By default the rig's."),
    ] = None,
    marker_size: Annotated[
        float | None,
        typer.Option(help="The side of the robot's black square in metres, if not as described."),
    ] = None,
    marker_height: Annotated[
        float | None, typer.Option(help="Take this height in metres, instead of measuring it.")
    ] = None,
    stay: Annotated[bool, typer.Option("--stay", help="Stand up, but do not walk.")] = False,
    images: Annotated[
        Path | None,
        typer.Option("--images", "--video", help="A photo, a folder or a video; nothing moves."),
    ] = None,
    camera: Annotated[
        Path | None, typer.Option(help="With --images, the camera's file. By default the rig's.")
    ] = None,
    on: BenchOption = "device",
    seed: SeedOption = 0,
    settings: SetOption = None,
    rig: RigOption = None,
    as_json: JsonFlag = False,
) -> None:
    """Measure where the corner markers and the camera are, and the height of the robot's marker.

    The robot stands up, and walks to five places. With --images it reads up to 300 photos.

    Example: twinloop calibrate arena --length 0.574 --out arena.toml
    """
    from twinloop.calibration.arena.fit import Known
    from twinloop.calibration.arena.picture import survey_picture
    from twinloop.calibration.arena.survey import survey
    from twinloop.calibration.arena.tour import tour
    from twinloop.calibration.bench import open_bench
    from twinloop.calibration.store import check_destination, save_calibration
    from twinloop.envs.ant.setup import AntSetup
    from twinloop.robots.kinematics import standing_marker_height
    from twinloop.vision.camera_files import read_camera
    from twinloop.vision.footage import of_one_size

    check_destination(out)
    _check_metres("--length", length, 0.3, 20)
    _check_metres("--marker-size", marker_size, 0.01, 0.5)
    _check_metres("--marker-height", marker_height, 0, 2)
    if camera and not images:
        raise InputError("--camera goes with --images. Live, name the camera's file in the rig.")
    rig = rig_in_use(rig, on)
    # Pictures need the robot's description and any rig, but no device.
    setup = AntSetup("ant/cross", "twin" if images else on, parse_settings(settings), rig)
    known = Known(
        length or setup.arena.length, marker_size or setup.robot.marker.size, marker_height
    )
    if images:
        camera = camera or (setup.rig.camera.calibration if setup.rig else None)
        if camera is None or not (length or setup.rig):
            raise InputError("With no rig, --images needs --camera FILE and --length METRES.")
        stills = of_one_size(stills_with_progress(images))
        result = survey(read_camera(camera), (still.image for still in stills), known)
    else:
        with open_bench(setup, seed) as bench, progress() as bar:
            task = bar.add_task("Measuring the arena", total=1)
            result = tour(bench, known, not stay, lambda done: bar.update(task, completed=done))
    label = "recorded" if images else setup.label
    file = result.file.model_copy(update={"emulated": setup.on == "emulator"})
    previous = save_calibration(out, file, survey_picture(result, label))
    if not as_json:
        _print(result, label)
    result.warn()
    described = standing_marker_height(setup.robot)
    if marker_height is None and abs(file.marker_height / described - 1) > 0.25:
        notes.print(
            f"The robot's description has its marker {described:.3f} m up. "
            "Check the height with a ruler; if it is wrong, so is --marker-size or the length."
        )
    saved = announce(out, previous)
    section = setup.rig.arena if setup.rig else None
    remind_to_name(out, "arena", section.calibration if section else None, rig)
    if section and (problem := file.mismatch(section)):
        notes.print(problem)
    if section and section.marker_height is not None:
        notes.print("The rig's marker_height overrides the measured one. Remove it to use this.")
    if as_json:
        values = file.model_dump(exclude={"format_version", "quality"})
        print_json(values | dict(file.arena) | dict(file.quality or {}) | saved | {"label": label})


def _check_metres(option: str, value: float | None, least: float, most: float) -> None:
    if value is not None and not least <= value <= most:
        raise InputError(f"{option} is {value:g}, but must be in metres, from {least} to {most}.")


def _print(result: "Survey", label: str) -> None:
    from twinloop.vision.floor import CORNER_IDS

    fit, size = result.fit, result.file.arena
    results.print(f"Arena ({label}): about {size.length:.3f} by {size.width:.3f} m", style="bold")
    for marker_id, (x, y) in zip(CORNER_IDS, fit.layout, strict=True):
        results.print(f"  Marker {marker_id}  x {x:7.4f}  y {y:7.4f} m")
    results.print("  Camera    x {:7.4f}  y {:7.4f}  z {:.4f} m".format(*fit.camera_position))
    results.print(f"  The robot's marker is {result.file.marker_height:.4f} m up.")
    results.print(
        f"  Error {fit.rms:.2f} px RMS; layout \N{PLUS-MINUS SIGN} {1000 * fit.layout_sd:.1f} mm, "
        f"height \N{PLUS-MINUS SIGN} {1000 * fit.marker_height_sd:.1f} mm"
    )
