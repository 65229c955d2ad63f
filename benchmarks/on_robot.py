"""Learning on one emulated robot, over five seeds, each on a unit of its own.

python benchmarks/on_robot.py [scratch] [default-sac] [fine-tuning] [actor-critic] [--keep DIR]
"""

import os

os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
os.environ.setdefault("OMP_NUM_THREADS", "1")

import argparse
import json
import math
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from evaluation import EVALUATION_SEED, UNITS, speed_on_unit, write_true_fit
from measure import command, report
from on_robot_figures import plot_actor_critic, plot_curves

from twinloop.envs.ant.setup import AntSetup
from twinloop.envs.policies import Plan
from twinloop.envs.results import summarise
from twinloop.envs.runner import run
from twinloop.learn.run_folder import RunFolder

TASK, FIRST_SEED, EPISODES = "ant/sprint", 11, 4
# Seconds of experience at which policies are judged.
CHECKS = (30, 60, 90, 120, 180, 300)
# The baseline is stopped at this many seconds, or once it has passed the gait.
SAC_CHECKS = (60, 120, 180, 240, 300)
REFERENCE_EPISODES = 91

Row = dict[str, Any]


def for_each_unit(root: Path, name: str, measure: Callable[[int, Path], Row]) -> list[Row]:
    """A unit that was measured before, in the same folder, is not measured again."""
    rows = []
    for unit in UNITS:
        kept = root / f"{name}-{unit}.json"
        if not kept.exists():
            kept.write_text(json.dumps(measure(unit, root / f"{name}-{unit}")))
        rows.append(json.loads(kept.read_text()))
    return rows


def column(rows: list[Row], key: str) -> np.ndarray:
    return np.array([row[key] for row in rows])


def train(unit: int, folder: Path, *options: object) -> Row:
    there = ("--on", "emulator", "--set", f"unit={unit}", "--seed", FIRST_SEED + unit)
    return command("train", TASK, *there, *options, "--out", folder)


def snapshots(folder: Path) -> dict[int, Path]:
    """By seconds of experience. Each is saved at the end of the episode that passes its mark."""
    found = sorted(RunFolder(folder).snapshot(0).parent.iterdir())
    return {int(path.stem.removesuffix("s")): path for path in found}


def gait_speeds(root: Path) -> np.ndarray:
    def measure(unit: int, folder: Path) -> Row:
        return {"speed": speed_on_unit("reference-gait", unit, 2 * EPISODES)}

    return column(for_each_unit(root, "gait", measure), "speed")


def passed_at(rows: list[Row], gait: np.ndarray) -> np.ndarray:
    """Seconds of experience at the first check that beat the gait on that unit."""
    return np.array(
        [
            next((t for t, speed in row["curve"] if speed > own), math.inf)
            for row, own in zip(rows, gait, strict=True)
        ]
    )


def scratch_runs(root: Path) -> list[Row]:
    def measure(unit: int, folder: Path) -> Row:
        trained, saved = train(unit, folder, "--robot-minutes", CHECKS[-1] / 60), snapshots(folder)
        marks = [min(saved, key=lambda t: abs(t - check)) for check in CHECKS]
        return trained | {"curve": [(t, speed_on_unit(saved[t], unit, EPISODES)) for t in marks]}

    return for_each_unit(root, "scratch", measure)


def scratch(root: Path) -> None:
    rows, gait = scratch_runs(root), gait_speeds(root)
    print(f"reference gait: {gait.round(3)} m/s, passed after {passed_at(rows, gait)} s")
    for seconds, target in ((120, 1.0), (300, 1.5)):
        speeds = column(rows, "curve")[:, CHECKS.index(seconds), 1]
        ratio = np.median(speeds / gait)
        figure = f"{speeds.round(3)} m/s, median {ratio:.2f}x the gait"
        report(f"from scratch, after {seconds} s", figure, f"{target}x", ratio > target)
    total, peak = column(rows, "total_seconds"), column(rows, "peak_gb").max()
    print(f"episodes: {column(rows, 'episodes')}, robot's minutes in all: {(total / 60).round(1)}")
    shares = column(rows, "waited_seconds") / total
    report("waiting for the learner", f"{shares.round(3)}", "under 0.2", np.median(shares) < 0.2)
    report("memory", f"{peak:.2f} GB", "1.5 GB", peak < 1.5)


class Deterministic:
    def __init__(self, model: Any) -> None:
        self._model = model

    def reset(self, rows: np.ndarray) -> None: ...

    def act(self, observation: np.ndarray) -> np.ndarray:
        return self._model.predict(observation, deterministic=True)[0]


def default_sac(root: Path) -> None:
    """Every default, with the same adapter as ours. The emulator's clock waits for its updates."""
    import gymnasium
    from stable_baselines3 import SAC

    gait = gait_speeds(root)

    def measure(unit: int, folder: Path) -> Row:
        settings = {**AntSetup.training_defaults, "unit": unit}
        env = gymnasium.make("twinloop.envs:twinloop/AntSprint-v0", on="emulator", **settings)
        setup, curve = AntSetup(TASK, "emulator", settings), []
        model = SAC("MlpPolicy", env, seed=FIRST_SEED + unit, device="cpu")
        for seconds in SAC_CHECKS:
            model.learn(round(seconds / setup.dt) - model.num_timesteps, reset_num_timesteps=False)
            judged = Plan(setup, "sac", lambda loop: Deterministic(model))
            episodes = list(run(judged, EPISODES, EVALUATION_SEED + unit))
            curve.append((seconds, summarise(episodes)["mean_speed"]))
            if curve[-1][1] > gait[unit]:
                break
        env.close()
        return {"curve": curve}

    theirs, ours = for_each_unit(root, "default-sac", measure), scratch_runs(root)
    print(f"default SAC passes the gait after {passed_at(theirs, gait)} s")
    # It may have passed at any time after the last check that it failed.
    failed = [
        max([0, *(t for t, speed in row["curve"] if speed <= own)])
        for row, own in zip(theirs, gait, strict=True)
    ]
    ratio = np.median(failed) / np.median(passed_at(ours, gait))
    report("default SAC's experience over ours", f"over {ratio:.1f}x", "3x", ratio >= 3)
    plot_curves(root / "on-robot.png", ours, theirs, float(np.median(gait)))


def fine_tuning(root: Path) -> None:
    def measure(unit: int, folder: Path) -> Row:
        def speed(policy: str | Path) -> float:
            return speed_on_unit(policy, unit, 2 * EPISODES, condition="poor")

        poor = ("--set", "condition=poor")
        train(unit, folder / "tuned", *poor, "--start-from", "shipped", "--robot-minutes", 1)
        truth = write_true_fit(folder / "truth.toml", unit=unit, condition="poor")
        knowing = ("--set", f"fit={truth}", "--set", "engine=mujoco", "--seed", FIRST_SEED + unit)
        oracle = command("train", TASK, *knowing, "--workers", 1, "--out", folder / "oracle")
        tuned = [speed(path) for path in snapshots(folder / "tuned").values()]
        return {"start": speed("shipped"), "tuned": tuned, "oracle": speed(oracle["policy"])}

    rows = for_each_unit(root, "fine-tuning", measure)
    start, tuned = column(rows, "start"), column(rows, "tuned")
    best = np.maximum(column(rows, "oracle"), tuned.max(axis=1))
    print(f"m/s at the start {start.round(3)}, tuned {tuned[:, -1].round(3)}, best {best.round(3)}")
    closed, worst = (tuned[:, -1] - start) / (best - start), tuned.min(axis=1) / start
    report("share of the gap closed", f"{closed.round(2)}", "0.5", np.median(closed) >= 0.5)
    report("worst snapshot over the start", f"{worst.round(2)}", "0.9", np.median(worst) >= 0.9)


def actor_critic(root: Path) -> None:
    def measure(unit: int, folder: Path) -> Row:
        learner = ("--algo", "actor-critic", "--start-from", "reference-gait")
        length = ("--robot-minutes", 30, "--set", f"max_episodes={REFERENCE_EPISODES}")
        trained = train(unit, folder, *learner, *length)
        state, _ = RunFolder(folder).read()
        curve = [{"return": p.mean_return, "speed": p.mean_speed, **p.losses} for p in state.curve]
        speed = speed_on_unit(trained["policy"], unit, 2 * EPISODES)
        return trained | {"curve": curve, "speed": speed}

    rows = for_each_unit(root, "actor-critic", measure)
    speeds = column(rows, "speed")
    ratio = np.median(speeds / gait_speeds(root))
    minutes = np.median(column(rows, "robot_seconds")) / 60
    figure = f"{speeds.round(3)} m/s, median {ratio:.2f}x the gait, in {minutes:.1f} minutes"
    report(f"actor-critic after {REFERENCE_EPISODES} episodes", figure, "over 1x", ratio > 1)
    plot_actor_critic(root / "actor-critic.png", rows)


def main() -> None:
    parts = (scratch, default_sac, fine_tuning, actor_critic)
    named = {part.__name__.replace("_", "-"): part for part in parts}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=list(named), help=", ".join(named))
    parser.add_argument("--keep", type=Path, help="a folder for the runs and the pictures")
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as temporary:
        root = given.keep or Path(temporary)
        root.mkdir(parents=True, exist_ok=True)
        for name in given.parts:
            named[name](root)


if __name__ == "__main__":
    main()
