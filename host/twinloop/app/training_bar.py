"""The progress bar of a training run."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from twinloop.app.console import notes, progress
from twinloop.envs.catalogue import find_task
from twinloop.learn.run_folder import CurvePoint

# Where there is no terminal to redraw, a line is printed this often, in seconds.
LINE_INTERVAL = 10.0


@contextmanager
def training_bar(task: str, robot_minutes: float | None) -> Iterator[Callable[[CurvePoint], None]]:
    total = 60 * (robot_minutes or find_task(task).robot_minutes)
    printed_at = 0.0

    def report(point: CurvePoint) -> None:
        nonlocal printed_at
        text = f"Training {task}: {point.mean_speed:5.2f} m/s, {point.success_rate:4.0%} success"
        bar.update(line, completed=point.robot_seconds, description=text)
        if not notes.is_terminal and point.seconds - printed_at >= LINE_INTERVAL:
            printed_at = point.seconds
            notes.print(f"{text}, {min(point.robot_seconds / total, 1):.0%} done")

    with progress() as bar:
        line = bar.add_task(f"Training {task}", total=total)
        yield report
