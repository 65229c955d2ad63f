"""The batched twin spread over every core."""

import os

import numpy as np

from twinloop.core.arrays import Floats
from twinloop.core.errors import InputError
from twinloop.envs.assembly import Setup
from twinloop.learn.children import Child
from twinloop.learn.shard import Shard, Transitions, serve

# Enough in all for steady gradients, and enough in each process to repay its overhead.
FEWEST_ROBOTS, FEWEST_IN_A_PROCESS = 128, 16
MAX_WORKERS = 128


def usable_cores() -> int:
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def worker_count(asked: int | None) -> int:
    """What `--workers` stands for."""
    if asked is None:
        return min(usable_cores(), MAX_WORKERS)
    if not 1 <= asked <= MAX_WORKERS:
        raise InputError(f"--workers must be from 1 to {MAX_WORKERS}, not {asked}.")
    return asked


class Workers:
    """This process steps one share itself, since it would otherwise only wait."""

    def __init__(
        self, setup: Setup, processes: int, seed: int, robots: int = FEWEST_ROBOTS
    ) -> None:
        share = max(-(-robots // processes), FEWEST_IN_A_PROCESS)
        self.size = share * processes
        own, *seeds = np.random.SeedSequence(seed).generate_state(processes).tolist()
        self._own = Shard(setup, share, own)
        self._children = [Child(serve, setup, share, each) for each in seeds]

    def first_observation(self) -> Floats:
        """Call once, before any step."""
        return np.concatenate([self._own.observation, *(c.receive() for c in self._children)])

    def step(self, actions: Floats) -> Transitions:
        own, *others = np.split(actions, len(self._children) + 1)
        for child, share in zip(self._children, others, strict=True):
            child.send(share)
        return Transitions.joined([self._own.step(own), *(c.receive() for c in self._children)])

    def close(self) -> None:
        # First, so that they all wind down at once.
        for child in self._children:
            child.pipe.close()
        self._own.close()
        for child in self._children:
            child.close()
