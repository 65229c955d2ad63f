"""Simulated seconds for each CPU second: the twin beside the usual ant envs, and the emulator."""

import os

os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

import statistics
import time

import gymnasium
import numpy as np
from measure import report

from twinloop.envs.policies import plan
from twinloop.envs.results import summarise
from twinloop.envs.runner import run

ROUNDS, BATCH = 7, 64
TWIN = "twinloop.envs:twinloop/AntSprint-v0"
# The baseline, the simulated seconds in its step, and the target.
PEERS = {
    "pybullet": ("pybullet_envs_gymnasium:AntBulletEnv-v0", 0.0165, 10),
    "mujoco": ("Ant-v5", 0.05, 4),
}


def rate(env: gymnasium.Env | gymnasium.vector.VectorEnv, dt: float, steps: int) -> float:
    """Random actions, with resets counted in."""
    actions = np.random.default_rng(0).uniform(-1, 1, (steps, *env.action_space.shape)).astype("f")
    robots = getattr(env, "num_envs", None)
    began = time.process_time()
    for action in actions:
        _, _, terminated, truncated, _ = env.step(action)
        if robots is None and (terminated or truncated):
            env.reset()
    return (robots or 1) * steps * dt / (time.process_time() - began)


def compare(engine: str) -> None:
    name, dt, target = PEERS[engine]
    peer = gymnasium.make(name)
    batch, single = (
        gymnasium.make_vec(TWIN, BATCH, engine=engine),
        gymnasium.make(TWIN, engine=engine),
    )
    for env in (peer, batch, single):
        env.reset(seed=0)
    step = batch.unwrapped.dt
    rounds = [
        (rate(peer, dt, 2000), rate(batch, step, 100), rate(single, step, 500))
        for _ in range(ROUNDS)
    ]
    theirs, ours, alone = map(statistics.median, zip(*rounds, strict=True))
    figure = f"{ours:.0f} for {BATCH} robots ({alone:.0f} for one), against {theirs:.0f}"
    figure += f": {ours / theirs:.1f}x"
    report(f"{engine} beside {name.split(':')[-1]}", figure, f"{target}x", ours >= target * theirs)


def gait_speed(**settings: object) -> float:
    episodes = run(plan("ant/sprint", "reference-gait", settings=settings), 64, seed=500)
    return summarise(list(episodes))["mean_speed"]


def accuracy(engine: str) -> None:
    coarse, fine = (
        gait_speed(engine=engine),
        gait_speed(engine=engine, physics_hz=1000, solver_iterations=200),
    )
    figure = f"{coarse:.3f} m/s, against {fine:.3f} at 1 kHz and 200 iterations"
    report(f"{engine} gait speed", figure, "within 10%", abs(coarse / fine - 1) <= 0.1)


def emulator() -> None:
    clock: list[tuple[float, float]] = []
    chosen = plan("ant/sprint", on="emulator", settings={"unit": 500})
    list(run(chosen, 10, watch=lambda loop: clock.append((loop.reading.time, time.perf_counter()))))
    emulated, wall = np.subtract(clock[-1], clock[0])
    report(
        "emulator, all parts, with homing",
        f"{emulated / wall:.1f}x real time",
        "3x",
        emulated >= 3 * wall,
    )


if __name__ == "__main__":
    for each in PEERS:
        compare(each)
        accuracy(each)
    emulator()
