"""One process's share of the robots in training. It imports no torch, so workers start fast."""

from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass
from multiprocessing.connection import Connection
from typing import Self

import numpy as np

from twinloop.core.arrays import Flags, Floats
from twinloop.core.errors import InputError
from twinloop.envs.assembly import Setup
from twinloop.envs.results import Episode, Tally


@dataclass(frozen=True)
class Transitions:
    # For a robot that has finished, the first observation of its next episode.
    observation: Floats
    reward: Floats
    done: Flags
    # One entry in each for every robot that has finished.
    final_observations: Floats
    truncated: Flags
    episodes: list[Episode]

    @classmethod
    def joined(cls, shares: Sequence[Self]) -> Self:
        *arrays, episodes = zip(*(vars(share).values() for share in shares), strict=True)
        observation, reward, done, final, truncated = map(np.concatenate, arrays)
        ended = [episode for own in episodes for episode in own]
        return cls(observation, reward, done, final, truncated, ended)


class Shard:
    def __init__(self, setup: Setup, size: int, seed: int) -> None:
        # Truth gives rewards without the camera's delay and noise. Observations keep both.
        self.loop = setup.build(size, score_on_truth=True)
        self.loop.seed(seed)
        self._tally = Tally(size, self.loop.dt)
        self.observation = self.loop.reset()

    def step(self, actions: Floats) -> Transitions:
        step = self.loop.step(actions)
        if not np.isfinite(step.reward).all():
            terms = [name for name, paid in step.score.terms.items() if not np.isfinite(paid).all()]
            raise InputError(f"The task's reward is NaN or infinite, in: {', '.join(terms)}.")
        self._tally.add(step)
        rows = step.finished
        # An invalid step leads back to where it began, so that it teaches nothing of the action.
        final = np.where(step.valid[:, None], step.observation, self.observation)[rows]
        episodes = [self._tally.episode(row, step) for row in rows.tolist()]
        self._tally.clear(rows)
        self.observation = self.loop.reset(rows) if len(rows) else step.observation
        done = step.terminated | step.truncated
        return Transitions(
            self.observation, step.reward, done, final, step.truncated[rows], episodes
        )

    def close(self) -> None:
        self.loop.close()


def serve(pipe: Connection, setup: Setup, size: int, seed: int) -> None:
    with closing(Shard(setup, size, seed)) as shard:
        pipe.send(shard.observation)
        while True:
            pipe.send(shard.step(pipe.recv()))
