"""How the learning benchmarks judge a policy. Nothing was tuned on these seeds or units."""

import statistics
from dataclasses import dataclass
from pathlib import Path

from twinloop.envs.policies import plan
from twinloop.envs.results import summarise
from twinloop.envs.runner import run

EVALUATION_SEED, UNITS, TWIN_EPISODES = 500, range(5), 256


@dataclass(frozen=True)
class Figures:
    speed: float
    success: float
    seconds: float
    unit_speeds: tuple[float, ...] = ()

    def __str__(self) -> str:
        return f"{self.speed:.3f} m/s, {self.success:.1%} success in {self.seconds:.2f} s"


def _figures(task: str, policy: str | Path, on: str, episodes: int, **settings: object) -> Figures:
    # Each unit gets its own starts.
    seed = EVALUATION_SEED + settings.get("unit", 0)
    summary = summarise(list(run(plan(task, policy, on, settings), episodes, seed)))
    return Figures(summary["mean_speed"], summary["success_rate"], summary["mean_seconds"])


def in_twin(task: str, policy: str | Path, engine: str = "pybullet") -> Figures:
    return _figures(task, policy, "twin", TWIN_EPISODES, engine=engine)


def on_emulator(task: str, policy: str | Path, episodes_each: int) -> Figures:
    units = [_figures(task, policy, "emulator", episodes_each, unit=unit) for unit in UNITS]
    means = (
        statistics.fmean(getattr(u, k) for u in units) for k in ("speed", "success", "seconds")
    )
    return Figures(*means, tuple(unit.speed for unit in units))
