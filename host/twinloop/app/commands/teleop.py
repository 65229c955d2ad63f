"""twinloop teleop"""

import time
from collections.abc import Callable
from contextlib import ExitStack, closing
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from twinloop.app.calibrating import rig_in_use
from twinloop.app.console import JsonFlag, notes, print_json, results
from twinloop.app.options import OnOption, RigOption, SeedOption, SetOption, parse_settings
from twinloop.core.errors import InputError

if TYPE_CHECKING:
    from twinloop.core.seams import Controller
    from twinloop.envs.arm.setup import ArmSetup
    from twinloop.envs.loop import Loop
    from twinloop.twin.pacing import Pacer

# A person is slower than a policy. A learner can retell such a log under its own adapter.
BY_HAND = {"max_seconds": 120, "actions": "joints", "frames_per_action": 1}
KEYS = "w s: ahead, back    a d: left, right    arrows: up, down    o c: open, close"


def teleop(
    task: Annotated[str, typer.Argument(help="One of the arm's tasks.")] = "so100/pick-place",
    leader: Annotated[
        bool, typer.Option("--leader", help="Follow the rig's leader arm, not the keyboard.")
    ] = False,
    on: OnOption = "device",
    episodes: Annotated[int, typer.Option(min=1, help="How many to record.")] = 10,
    out: Annotated[
        Path | None, typer.Option(help="A folder for the log. By default under demonstrations/.")
    ] = None,
    seed: SeedOption = 0,
    settings: SetOption = None,
    rig: RigOption = None,
    gui: Annotated[bool, typer.Option("--gui", help="Watch the simulation in a window.")] = False,
    as_json: JsonFlag = False,
) -> None:
    """Work an arm by the keyboard or a leader arm, and record the episodes as demonstrations.

    Example: twinloop teleop so100/pick-place --leader --episodes 20 --out demos
    """
    from twinloop.envs import runner
    from twinloop.envs.arm.setup import ArmSetup
    from twinloop.envs.assembly import family_of
    from twinloop.envs.policies import Plan, Scripted
    from twinloop.envs.results import summarise
    from twinloop.twin.pacing import Pacer

    if (family := family_of(task)) is not ArmSetup:
        raise InputError(f"This is for the arm's touch, grasp and pick-place, and not for {task}.")
    # A real leader can lead a simulated arm, whose calibrations are not the rig's.
    leader_rig = rig_in_use(rig, "device") if leader else None
    setup = family(
        task, on, parse_settings(settings), None if leader and on != "device" else rig, BY_HAND
    )
    assert isinstance(setup, ArmSetup)
    out = out or Path(
        "demonstrations", f"{task.replace('/', '-')}-{time.strftime('%Y%m%d-%H%M%S')}"
    )
    finished, name = [], "leader" if leader else "keyboard"
    with ExitStack() as stack:
        pilot, listen = _leader(setup, leader_rig, stack) if leader else _keyboard(setup, stack)
        notes.print(f"Recording in {out}.")
        plan = Plan(setup, name, lambda loop: Scripted(pilot, loop))
        # A simulation would otherwise outrun the person.
        watch = partial(_each_step, listen, Pacer() if on != "device" else None)
        running = runner.run(plan, episodes, seed, out, gui, watch)
        for episode in stack.enter_context(closing(running)):
            finished.append(episode)
            notes.print(f"{len(finished)} of {episodes}: {episode.ending}, {episode.seconds:.1f} s")
    summary = summarise(finished)
    if as_json:
        print_json({"task": task, "label": setup.label, "out": str(out)} | summary)
    else:
        good = sum(episode.success for episode in finished)
        results.print(f"{good} of {episodes} succeeded ({setup.label}). The log is in {out}.")


def _keyboard(setup: "ArmSetup", stack: ExitStack) -> tuple["Controller", Callable[[], None]]:
    from twinloop.app.keyboard import open_keyboard
    from twinloop.control.arm.driving import ArmDriving

    read_key, driving = stack.enter_context(open_keyboard()), ArmDriving(setup.arm)
    notes.print(f"{KEYS}    Ctrl-C: stop")

    def listen() -> None:
        if key := read_key(0):
            driving.press(key.lower())

    return driving, listen


def _leader(
    setup: "ArmSetup", path: Path | None, stack: ExitStack
) -> tuple["Controller", Callable[[], None]]:
    from twinloop.control.arm.following import Following
    from twinloop.core.rig import read_arm_rig
    from twinloop.hardware.arm.connect import open_leader

    section = read_arm_rig(path).leader if path else None
    if section is None:
        raise InputError("--leader needs a [leader] in the rig file. See docs/arm-hardware.md.")
    leader = stack.enter_context(closing(open_leader(section, setup.arm)))
    notes.print("The arm joins the leader slowly at the start of each episode. Ctrl-C: stop")
    return Following(leader.angles, setup.arm.limits), lambda: None


def _each_step(listen: Callable[[], None], pacer: "Pacer | None", loop: "Loop") -> None:
    if loop.last_step is None:
        notes.print("Go.")
    if pacer:
        pacer.wait(loop.dt)
    listen()
