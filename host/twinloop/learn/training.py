"""Train a policy in the twin, or carry on from where the same command stopped."""

import math
import shlex
import time
from collections.abc import Callable, Mapping
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

from twinloop.core.errors import InputError
from twinloop.core.policy_file import Provenance
from twinloop.envs.assembly import Setup
from twinloop.envs.policies import load_network
from twinloop.learn.run_folder import Checkpoint, CurvePoint, RunFolder
from twinloop.learn.workers import Workers, usable_cores

MAX_WORKERS = 128
# Symmetry halves what there is to learn. It is off elsewhere, where it would only surprise.
DEFAULTS = {"symmetry": True}


@dataclass(frozen=True)
class Trained:
    policy: Path
    # Both count earlier sittings of a resumed run.
    seconds: float
    robot_seconds: float
    curve: tuple[CurvePoint, ...]
    resumed: bool


def train(
    task: str,
    out: Path,
    *,
    seed: int = 0,
    robot_minutes: float | None = None,
    settings: Mapping[str, object] | None = None,
    rig: Path | None = None,
    start_from: str | Path | None = None,
    workers: int | None = None,
    report: Callable[[CurvePoint], None] | None = None,
) -> Trained:
    """PPO on every core. The same seed and number of workers give the same policy."""
    began = time.monotonic()
    if start_from is None:
        setup, start = Setup(task, "twin", settings, rig, DEFAULTS), None
    else:
        setup, start = load_network(task, start_from, "twin", settings, rig)
    minutes = setup.entry.robot_minutes if robot_minutes is None else robot_minutes
    workers = min(usable_cores(), MAX_WORKERS) if workers is None else workers
    if not 0 < minutes < math.inf:
        raise InputError(f"--robot-minutes must be above 0, not {minutes:g}.")
    if not 1 <= workers <= MAX_WORKERS:
        raise InputError(f"--workers must be from 1 to {MAX_WORKERS}, not {workers}.")
    if setup.entry.goal_varies and setup.settings.adapter.state == "reference":
        raise InputError(f"The reference state holds no goal, so {task} cannot be learnt from it.")

    folder = RunFolder(Path(out))
    recipe = setup.settings.in_force("twin")
    recipe |= {"task": task, "seed": seed, "fine_tuning": start is not None}
    if setup.fit:
        recipe["fit"] = f"{setup.fit.fingerprint} (a digest of the fitted ranges)"
    state = Checkpoint(interface=setup.interface, recipe=recipe)
    state, tensors = folder.earlier_work(state) or (state, None)
    dt = setup.frame_time * setup.settings.adapter.frames_per_action
    total_steps = math.ceil(minutes * 60 / dt)
    if state.steps < total_steps or not folder.policy.exists():
        provenance = Provenance(
            task=task,
            algorithm="ppo",
            trained_on=setup.label,
            seed=seed,
            robot_seconds=0,
            command=_command(setup, seed, minutes, workers, start_from),
        )
        # The workers start up while this process imports torch.
        with closing(Workers(setup, workers, seed + state.steps)) as batch:
            from twinloop.learn.ppo import Learner

            learner = Learner(batch, dt, folder, state, provenance, start, tensors)
            learner.learn(total_steps, began - state.seconds, report)
        state = learner.state
    return Trained(folder.policy, state.seconds, state.steps * dt, state.curve, tensors is not None)


def _command(
    setup: Setup, seed: int, minutes: float, workers: int, start: str | Path | None
) -> str:
    """Policies get shared, so files are named without their folders."""
    words = ["twinloop", "train", setup.entry.name, "--seed", str(seed)]
    words += ["--robot-minutes", f"{minutes:g}", "--workers", str(workers)]
    if start is not None:
        words += ["--start-from", Path(start).name]
    for key, value in {
        **(setup.settings.scene.model_dump() if setup.rig else {}),
        **(setup.settings.twin_fit.model_dump() if setup.fit else {}),
        **setup.given,
    }.items():
        words += ["--set", f"{key}={Path(str(value)).name}"]
    return shlex.join(words)
