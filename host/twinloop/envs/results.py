"""How episodes went: one by one, and summed up."""

import statistics
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from twinloop.core.arrays import Floats, Indices
from twinloop.envs.loop import Step


@dataclass(frozen=True)
class Episode:
    success: bool
    ending: str
    # What went wrong, if the ending is "fault".
    fault: str
    seconds: float
    total_reward: float
    # Means over the valid steps.
    metrics: Mapping[str, float]


def summarise(episodes: Sequence[Episode]) -> dict[str, Any]:
    """An episode cut short by a fault counts as a failure, but says nothing about speed."""
    sound = [episode for episode in episodes if not episode.fault]
    summary: dict[str, Any] = {
        "episodes": len(episodes),
        "success_rate": statistics.fmean(episode.success for episode in episodes),
        "endings": dict(Counter(episode.ending for episode in episodes)),
    }
    columns = {
        "return": [episode.total_reward for episode in sound],
        "seconds": [episode.seconds for episode in sound],
        **{key: [episode.metrics[key] for episode in sound] for key in episodes[0].metrics},
    }
    return summary | {f"mean_{k}": statistics.fmean(v) if v else None for k, v in columns.items()}


class Tally:
    """Running totals for each robot's current episode."""

    def __init__(self, size: int, dt: float) -> None:
        self._dt = dt
        self._steps, self._valid_steps, self._reward = np.zeros((3, size))
        self._metrics: defaultdict[str, Floats] = defaultdict(lambda: np.zeros(size))

    def clear(self, rows: Indices) -> None:
        for totals in (self._steps, self._valid_steps, self._reward, *self._metrics.values()):
            totals[rows] = 0

    def add(self, step: Step) -> None:
        valid = step.valid
        self._steps += 1
        self._valid_steps += valid
        self._reward += step.reward
        for key, values in step.score.metrics.items():
            self._metrics[key] += values * valid

    def episode(self, row: int, last: Step) -> Episode:
        valid_steps = max(self._valid_steps.item(row), 1)
        return Episode(
            success=bool(last.success[row]),
            ending=last.ending(row),
            fault=last.faults.get(row, ""),
            seconds=self._steps.item(row) * self._dt,
            total_reward=self._reward.item(row),
            metrics={key: sums.item(row) / valid_steps for key, sums in self._metrics.items()},
        )
