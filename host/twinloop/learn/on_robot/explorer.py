"""The policy that collects experience. It runs on numpy, noise included."""

import numpy as np

from twinloop.core.arrays import Floats, Indices
from twinloop.core.network import Network
from twinloop.core.seams import Policy
from twinloop.envs.loop import Step
from twinloop.envs.results import Episode
from twinloop.learn.off_policy.experience import Experience
from twinloop.learn.on_robot.messages import Advice

# Seconds over which the noise holds its course. White noise would rattle the gears, and a slow
# servo would filter most of it out.
NOISE_TIME = 0.1


class Explorer:
    """A Policy, and an observer of `play` that keeps the episode as experience."""

    def __init__(self, dt: float, gait: Policy | None, rng: np.random.Generator) -> None:
        self._dt, self._gait, self._rng = dt, gait, rng
        self._network: Network | None = None
        self._steps: list[tuple[Floats, Step]] = []

    def follow(self, advice: Advice) -> None:
        self._std = advice.std
        self._memory = 0 if advice.white_noise else np.exp(-self._dt / NOISE_TIME)
        if (behaviour := advice.behaviour) is not None:
            self._network = behaviour.network()

    def reset(self, rows: Indices) -> None:
        self._noise = self._rng.standard_normal(len(self._std))
        if self._gait is not None:
            self._gait.reset(rows)

    def act(self, observation: Floats) -> Floats:
        fresh = self._rng.standard_normal(len(self._std))
        self._noise = self._memory * self._noise + np.sqrt(1 - self._memory**2) * fresh
        if self._network is None:
            assert self._gait is not None
            return (self._gait.act(observation) + self._std * self._noise).clip(-1, 1)
        return self._network.act(observation, self._std * self._noise)

    def started(self, rows: list[int], observation: Floats) -> None:
        self._first, self._steps = observation[0], []

    def stepped(self, rows: list[int], action: Floats, step: Step) -> None:
        if not step.faults:
            self._steps.append((action[0], step))

    def ended(self, row: int, episode: Episode) -> None:
        steps = [step for _, step in self._steps]
        self.experience = Experience(
            np.array([self._first, *(step.observation[0] for step in steps)]),
            np.reshape([action for action, _ in self._steps], (-1, len(self._std))),
            np.array([step.reward[0] for step in steps]),
            terminated=bool(steps and steps[-1].terminated[0]),
        )
