"""twinloop train"""

import shlex
import sys
from pathlib import Path
from typing import Annotated

import typer

from twinloop.app.console import JsonFlag, notes, print_json, results
from twinloop.app.options import (
    OnOption,
    RigOption,
    SeedOption,
    SetOption,
    TaskArgument,
    find_rig,
    parse_settings,
)

# Settings that choose the robot or the task, and that a policy file does not bring along.
REPEATED_TO_RUN = ("robot", "unit", "condition", "stage")


def train(
    task: TaskArgument,
    out: Annotated[Path, typer.Option(help="A folder for the policy, checkpoint and logs.")],
    on: OnOption = "twin",
    algo: Annotated[
        str | None, typer.Option(help="The learner. Each task and place has its default.")
    ] = None,
    start_from: Annotated[
        str | None, typer.Option(help="A policy file to fine-tune, 'shipped', or a gait's name.")
    ] = None,
    logs: Annotated[
        list[Path] | None,
        typer.Option(help="An episode log, or a folder of them, to learn from first. Repeatable."),
    ] = None,
    robot_minutes: Annotated[
        float | None, typer.Option(help="Experience to learn from. Each task has its default.")
    ] = None,
    seed: SeedOption = 0,
    settings: SetOption = None,
    rig: RigOption = None,
    workers: Annotated[int | None, typer.Option(help="Processes. By default, every core.")] = None,
    as_json: JsonFlag = False,
) -> None:
    """Train a policy. The same command again resumes it.

    Example: twinloop train ant/sprint --out runs/sprint
    """
    from twinloop.app.training_bar import training_bar
    from twinloop.learn import training

    chosen = parse_settings(settings)
    try:
        with training_bar(task) as report:
            trained = training.train(
                task,
                out,
                on=on,
                algo=algo,
                seed=seed,
                robot_minutes=robot_minutes,
                settings=chosen,
                rig=find_rig(rig, on),
                start_from=start_from,
                logs=logs or (),
                workers=workers,
                report=report,
                wait_for_operator=_wait_for_enter if sys.stdin.isatty() else None,
            )
    except KeyboardInterrupt:
        notes.print("Run the same command again to resume.")
        raise
    if as_json:
        figures = {"seconds": trained.seconds, "robot_seconds": trained.robot_seconds}
        about = {"policy": str(trained.policy), "label": trained.label, "resumed": trained.resumed}
        print_json({**about, **figures, **trained.figures})
        return
    results.print(
        f"{'Resumed, and trained' if trained.resumed else 'Trained'} on "
        f"{trained.robot_seconds / 60:,.1f} robot-minutes ({trained.label}), "
        f"in {trained.seconds:.0f} s."
    )
    for remark in trained.remarks:
        results.print(remark)
    words = ["twinloop", "run", task, *([] if on == "twin" else ["--on", on])]
    words += trained.options or ("--policy", str(trained.policy))
    if rig is not None:
        words += ["--rig", str(rig)]
    for key in REPEATED_TO_RUN:
        if key in chosen:
            words += ["--set", f"{key}={chosen[key]}"]
    results.print(f"Try it: {shlex.join(words)}")


def _wait_for_enter(problem: str) -> None:
    notes.bell()
    notes.print(f"Paused. {problem}\nPress Enter to go on, or Ctrl-C to stop.")
    if not sys.stdin.readline():
        raise KeyboardInterrupt
