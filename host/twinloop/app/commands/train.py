"""twinloop train"""

import shlex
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
from twinloop.core.errors import InputError


def train(
    task: TaskArgument,
    out: Annotated[Path, typer.Option(help="A folder for the policy, checkpoint and logs.")],
    on: OnOption = "twin",
    algo: Annotated[str, typer.Option(help="The learner.")] = "ppo",
    start_from: Annotated[
        str | None, typer.Option(help="A policy file to fine-tune, or 'shipped'.")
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

    if (on, algo.lower()) != ("twin", "ppo"):
        raise InputError(f"Training is by ppo on the twin, not by {algo} on the {on}.")
    try:
        with training_bar(task, robot_minutes) as report:
            trained = training.train(
                task,
                out,
                seed=seed,
                robot_minutes=robot_minutes,
                settings=parse_settings(settings),
                rig=find_rig(rig, on),
                start_from=start_from,
                workers=workers,
                report=report,
            )
    except KeyboardInterrupt:
        notes.print("Stopped. Run the same command again to resume.")
        raise
    if as_json:
        figures = {"seconds": trained.seconds, "robot_seconds": trained.robot_seconds}
        print_json({"policy": str(trained.policy), "resumed": trained.resumed} | figures)
        return
    results.print(
        f"{'Resumed, and trained' if trained.resumed else 'Trained'} on "
        f"{trained.robot_seconds / 60:.0f} robot-minutes in the twin, in {trained.seconds:.0f} s."
    )
    results.print(f"Try it: twinloop run {task} --policy {shlex.quote(str(trained.policy))}")
