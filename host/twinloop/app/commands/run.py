"""twinloop run"""

import time
from contextlib import closing
from pathlib import Path
from typing import Annotated

import typer

from twinloop.app.console import JsonFlag, print_json, progress, results
from twinloop.app.options import (
    OnOption,
    RigOption,
    SeedOption,
    SetOption,
    TaskArgument,
    find_rig,
    parse_settings,
)


def run(
    task: TaskArgument,
    policy: Annotated[
        str, typer.Option(help="A policy file, a gait file, or a name from 'twinloop list'.")
    ] = "shipped",
    on: OnOption = "twin",
    episodes: Annotated[int, typer.Option(min=1, help="How many episodes to run.")] = 10,
    seed: SeedOption = 0,
    settings: SetOption = None,
    rig: RigOption = None,
    out: Annotated[
        Path | None,
        typer.Option(help="A folder for the episode log. A device always logs, under runs/."),
    ] = None,
    gui: Annotated[bool, typer.Option("--gui", help="Watch the simulation in a window.")] = False,
    as_json: JsonFlag = False,
) -> None:
    """Run a policy for some episodes, and say how it did.

    Example: twinloop run ant/cross --policy gait --on emulator --set unit=3
    """
    from twinloop.envs import runner
    from twinloop.envs.policies import plan
    from twinloop.envs.results import summarise

    chosen = plan(task, policy, on, parse_settings(settings), find_rig(rig, on))
    if out is None and on == "device":
        out = Path("runs", f"{task.replace('/', '-')}-{time.strftime('%Y%m%d-%H%M%S')}")
    with progress() as bar, closing(runner.run(chosen, episodes, seed, out, gui)) as running:
        finished = list(bar.track(running, total=episodes, description=task))
    summary = summarise(finished)
    if as_json:
        about = {"task": task, "policy": policy, "on": on, "label": chosen.setup.label}
        print_json(about | summary | {"out": out and str(out)})
        return
    endings = ", ".join(f"{count} {name}" for name, count in summary["endings"].items())
    results.print(f"{task} with {policy} ({chosen.setup.label})", style="bold")
    results.print(f"  Episodes  {episodes}: {endings}")
    results.print(f"  Success   {summary['success_rate']:.0%}")
    if summary["mean_speed"] is not None:
        results.print(f"  Speed     {summary['mean_speed']:.3f} m/s along the heading")
        results.print(f"  Length    {summary['mean_seconds']:.2f} s")
        results.print(f"  Return    {summary['mean_return']:.2f}")
    if out:
        results.print(f"  Log       {out}")
