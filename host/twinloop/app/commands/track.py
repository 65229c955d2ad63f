"""`twinloop track`: the robot's pose in an image, a video or a live camera."""

import re
from collections import Counter
from contextlib import ExitStack, closing, suppress
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from twinloop.app.console import JsonFlag, notes, print_json, progress, results
from twinloop.core.errors import InputError

if TYPE_CHECKING:
    from twinloop.core.arena import Arena
    from twinloop.vision.camera import CameraModel
    from twinloop.vision.floor import Pose
    from twinloop.vision.footage import Footage
    from twinloop.vision.tracker import Tracker

MAX_FRAMES = 1_000_000  # nine hours at 30 frames a second; their poses are kept in memory


def track(
    source: Annotated[
        str, typer.Argument(help="An image, a video, a camera's number, or a path under /dev.")
    ],
    camera: Annotated[
        Path,
        typer.Option(
            help="The camera's calibration: our TOML, npz, OpenCV YAML or XML, or ROS YAML."
        ),
    ],
    arena: Annotated[
        str,
        typer.Option(
            metavar="LENGTHxWIDTH|FILE",
            help="Metres between the centres of corner markers 3 and 2, and of 3 and 4; "
            "or the file from 'twinloop calibrate arena'.",
        ),
    ],
    marker_height: Annotated[
        float | None,
        typer.Option(help="Metres up to the robot's marker, unless the arena file gives it."),
    ] = None,
    out: Annotated[
        Path | None,
        typer.Option(help="Write the view from above: .mp4 or .avi, or the last frame as .png."),
    ] = None,
    frames: Annotated[
        int, typer.Option(min=1, max=MAX_FRAMES, help="Stop after this many frames.")
    ] = MAX_FRAMES,
    as_json: JsonFlag = False,
) -> None:
    """Find the robot's x, y and yaw in an image, a video or a live camera.

    Ctrl-C stops, and keeps the results so far. Frames may have up to 50 megapixels.

    Example: twinloop track walk.mp4 --camera calib.npz --arena 0.574x0.479 --marker-height 0.08
    """
    from twinloop.vision.camera_files import read_camera
    from twinloop.vision.footage import FootageWriter
    from twinloop.vision.top_view import TopView

    model = read_camera(camera)
    tracker = _tracker(model, arena, marker_height)
    if out is not None and out.resolve() == Path(source).resolve():
        raise InputError(f"--out would overwrite the source, {source}. Choose another name.")
    footage, view = _open(source, model), TopView(tracker)
    poses: list[Pose | None] = []
    problems: Counter[str] = Counter()
    with ExitStack() as stack, suppress(KeyboardInterrupt):
        images = islice(stack.enter_context(closing(footage.frames)), frames)
        writer = out and stack.enter_context(closing(FootageWriter(out, view.size, footage.fps)))
        total = footage.count and min(footage.count, frames)
        bar = progress()
        task = bar.add_task("Tracking", total=total)
        if as_json or not results.is_terminal:  # otherwise the poses scroll by
            stack.enter_context(bar)
        for image in images:
            pose = tracker.locate(image)
            if not as_json:
                results.print(_line(len(poses), pose))
            poses.append(pose)
            if pose is None:
                problems[tracker.problem] += 1
            if writer:
                writer.write(view.draw(image, pose))
            bar.advance(task)
        if total and len(poses) < total - 1:  # some containers count one frame too many
            notes.print(f"{source} ended early, after {len(poses)} of its {footage.count} frames.")

    notes.print(f"Found the robot in {len(poses) - problems.total()} of {len(poses)} frames.")
    for problem, count in problems.most_common(3):
        notes.print(f"In {count}: {problem}")
    if len(poses) == MAX_FRAMES:
        notes.print(f"Stopped at the limit of {MAX_FRAMES:,} frames.")
    if as_json:
        listed = [None if pose is None else pose._asdict() for pose in poses]
        print_json({"poses": listed, "bumps": tracker.bumps, "problems": problems})


def _tracker(camera: "CameraModel", arena: str, marker_height: float | None) -> "Tracker":
    from twinloop.vision.arena_toml import read_arena
    from twinloop.vision.tracker import Tracker

    if arena.lower().endswith(".toml"):
        measured = read_arena(Path(arena))
        height = measured.marker_height if marker_height is None else marker_height
        return Tracker(camera, measured.arena, height, measured.layout)
    if marker_height is None:
        raise InputError("Give --marker-height in metres, such as 0.08, or an arena file.")
    return Tracker(camera, _parse_arena(arena), marker_height)


def _parse_arena(text: str) -> "Arena":
    from twinloop.core.arena import Arena
    from twinloop.core.schema import validate

    try:
        length, width = map(float, re.split("[xX\N{MULTIPLICATION SIGN}]", text))
    except ValueError as error:
        raise InputError(
            f"--arena is '{text}', but must be LENGTHxWIDTH in metres, such as 0.574x0.479."
        ) from error
    return validate(Arena, {"length": length, "width": width}, f"--arena {text}, in metres,")


def _open(source: str, camera: "CameraModel") -> "Footage":
    from twinloop.core.clock import WallClock
    from twinloop.hardware.webcam import live_images
    from twinloop.vision.footage import Footage, read_footage

    if re.fullmatch(r"[0-9]{1,4}|/dev/(video|v4l/).*", source):
        device = int(source) if source.isdecimal() else source
        return Footage(live_images(device, WallClock(), camera.size or (640, 480)))
    # A phone that points down tags its pictures at random, while the lens stays with the sensor.
    width, height = camera.size or camera.matrix[:2, 2]
    return read_footage(Path(source), as_sensor=width >= height)


def _line(index: int, pose: "Pose | None") -> str:
    if pose is None:
        return f"frame {index}: not found"
    return f"frame {index}: x {pose.x:.4f} m, y {pose.y:.4f} m, yaw {pose.yaw:+.3f} rad"
