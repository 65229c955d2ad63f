"""Train a policy, or carry on from where the same command stopped."""

import math
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

from twinloop.core.errors import InputError
from twinloop.core.names import choices
from twinloop.core.seams import Backend
from twinloop.envs.catalogue import find_task
from twinloop.envs.entry import resolve
from twinloop.envs.loop import Loop
from twinloop.envs.settings import PLACES
from twinloop.learn.job import Job, Trained
from twinloop.learn.run_folder import CurvePoint
from twinloop.learn.workers import worker_count


def train(
    task: str,
    out: Path,
    *,
    on: str = "twin",
    algo: str | None = None,
    seed: int = 0,
    robot_minutes: float | None = None,
    settings: Mapping[str, object] | None = None,
    rig: Path | None = None,
    start_from: str | Path | None = None,
    logs: Sequence[Path] = (),
    workers: int | None = None,
    report: Callable[[CurvePoint], None] | None = None,
    watch: Callable[[Loop], None] | None = None,
    wrap: Callable[[Backend], Backend] | None = None,
    wait_for_operator: Callable[[str], None] | None = None,
    rehearsal: bool = False,
) -> Trained:
    """`Job` says what the last four are."""
    entry = find_task(task)
    if on not in PLACES:
        raise InputError(f"Cannot train on '{on}'. {choices(on, PLACES)}")
    if on != "twin" and entry.device_learner is None:
        raise InputError(
            f"{task} is learnt in the twin, because its rewards need what only a simulator knows."
        )
    default = next(iter(entry.learners)) if on == "twin" else entry.device_learner
    name = str(algo or default).lower()
    if name not in entry.learners:
        raise InputError(f"{task} has no learner '{algo}'. {choices(name, entry.learners)}")
    if robot_minutes is not None and not 0 < robot_minutes < math.inf:
        raise InputError(f"--robot-minutes must be above 0, not {robot_minutes:g}.")
    job = Job(
        task=task,
        out=Path(out),
        on=on,
        algo=name,
        seed=seed,
        robot_minutes=robot_minutes,
        settings=dict(settings or {}),
        rig=rig,
        start_from=start_from,
        logs=tuple(map(Path, logs)),
        workers=worker_count(workers),
        report=report or (lambda point: None),
        watch=watch,
        wrap=wrap,
        wait_for_operator=wait_for_operator,
        rehearsal=rehearsal,
    )
    return resolve(entry.learners[name])(job)
