"""Learning from scratch over three seeds, and a race against default Stable-Baselines3 PPO.

python benchmarks/learning.py [race] [tasks]
"""

import os

os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

import multiprocessing
import statistics
import sys
import tempfile
import time
from pathlib import Path

from evaluation import TWIN_EPISODES, UNITS, Figures, in_twin, on_emulator
from measure import command, report

from twinloop.core.policy_file import Provenance
from twinloop.envs.ant.setup import AntSetup

SEEDS, EPISODES_EACH = (11, 12, 13), 4
DEFAULTS = AntSetup.training_defaults
SPRINT = "ant/sprint"
# The baseline is stopped after this many times our own time.
PATIENCE = 7
SECONDS_BETWEEN_SNAPSHOTS = 10

# Seconds since the start, imports included, and the policy at that moment.
Snapshots = list[tuple[float, Path]]


def train_ours(task: str, seed: int, folder: Path) -> tuple[Snapshots, float]:
    """The command that users run, with each checkpoint's policy set aside as it appears."""
    snapshots: Snapshots = []

    def set_aside(seconds: float) -> None:
        policy = folder / "policy.safetensors"
        data = policy.read_bytes() if policy.exists() else b""
        if data != (snapshots[-1][1].read_bytes() if snapshots else b""):
            snapshots.append((seconds, folder / f"{len(snapshots)}.safetensors"))
            snapshots[-1][1].write_bytes(data)

    trained = command("train", task, "--seed", seed, "--out", folder, watch=set_aside)
    return snapshots, trained["peak_gb"]


def train_baseline(seed: int, folder: Path, seconds: float) -> Snapshots:
    """Every default, four envs as in the library's own example, and the same adapter as ours."""
    began = time.monotonic()
    from stable_baselines3 import PPO
    from stable_baselines3.common.env_util import make_vec_env

    from twinloop.learn.ppo.export import behaviour_of

    envs = make_vec_env("twinloop.envs:twinloop/AntSprint-v0", 4, seed, env_kwargs=DEFAULTS)
    model, snapshots = PPO("MlpPolicy", envs, seed=seed, device="cpu"), []
    made = Provenance(
        task=SPRINT, algorithm="ppo", trained_on="twin", seed=seed, robot_seconds=0, command=""
    )
    while time.monotonic() - began < seconds:
        model.learn(1, reset_num_timesteps=False)
        elapsed = time.monotonic() - began
        if elapsed > SECONDS_BETWEEN_SNAPSHOTS * (len(snapshots) + 1) or elapsed >= seconds:
            snapshots.append((elapsed, folder / f"baseline-{len(snapshots)}.safetensors"))
            interface = AntSetup(SPRINT, defaults=DEFAULTS).interface
            behaviour_of(model).policy(interface, made).save(snapshots[-1][1])
    return snapshots


def first_good(snapshots: Snapshots, gait: Figures) -> float | None:
    """When a policy first sprints on the emulator at 2x the gait and 0.85x its twin speed."""
    for seconds, policy in snapshots:
        own = in_twin(SPRINT, policy).speed
        # No policy has been seen to run a tenth faster on the emulator, so this saves only time.
        if 1.1 * own >= 2 * gait.speed:
            speed = on_emulator(SPRINT, policy, EPISODES_EACH).speed
            if speed >= max(2 * gait.speed, 0.85 * own):
                return seconds
    return None


def describe(task: str, seed: int, snapshots: Snapshots, peak: float) -> None:
    seconds, policy = snapshots[-1]
    print(f"{task}, seed {seed}: {seconds:.0f} s, {peak:.2f} GB", flush=True)
    print(f"  twin     {in_twin(task, policy)}")
    print(f"  emulated {on_emulator(task, policy, EPISODES_EACH)}", flush=True)


def race(root: Path) -> None:
    gait, ratios = on_emulator(SPRINT, "reference-gait", EPISODES_EACH), []
    print(f"reference gait, emulated: {gait}")
    for seed in SEEDS:
        folder = root / f"race-{seed}"
        snapshots, peak = train_ours(SPRINT, seed, folder)
        describe(SPRINT, seed, snapshots, peak)
        if (ours := first_good(snapshots, gait)) is None:
            print("  never good enough")
            ratios.append(0.0)
            continue
        with multiprocessing.get_context("spawn").Pool(1) as fresh:
            baseline = fresh.apply(train_baseline, (seed, folder, PATIENCE * ours))
        theirs, (stopped, last) = first_good(baseline, gait), baseline[-1]
        verdict = f"after {theirs:.0f} s" if theirs else f"not by {stopped:.0f} s"
        print(
            f"  good after {ours:.0f} s; default PPO {verdict} (twin {in_twin(SPRINT, last)})",
            flush=True,
        )
        ratios.append((theirs or stopped) / ours)
    ratio = statistics.median(ratios)
    report("wall time beside default PPO", f"at least {ratio:.1f}x less", "5x", ratio >= 5)


def tasks(root: Path) -> None:
    for task in ("ant/cross", "ant/goto", "ant/turn"):
        for seed in SEEDS:
            describe(task, seed, *train_ours(task, seed, root / f"{task}-{seed}"))


if __name__ == "__main__":
    print(f"{TWIN_EPISODES} episodes in the twin, and {len(UNITS) * EPISODES_EACH} emulated")
    with tempfile.TemporaryDirectory() as scratch:
        for part in sys.argv[1:] or ["race", "tasks"]:
            {"race": race, "tasks": tasks}[part](Path(scratch))
