"""The one control loop: a batch of robots, wherever they are, working on a task."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from twinloop.core.arrays import Flags, Floats, Image, Indices
from twinloop.core.channels import POSE, Reading, Signals, require_channels
from twinloop.core.errors import InputError
from twinloop.core.seams import Adapter, Backend, Reset, Score, Task

# Observed values are of the order of 1. This bounds what a tracking glitch can do to a policy.
OBSERVATION_LIMIT = 10.0
WOUND = 0.9 * np.pi


@dataclass(frozen=True)
class Step:
    observation: Floats
    reward: Floats
    terminated: Flags
    truncated: Flags
    success: Flags
    score: Score
    # Steps with a fault are invalid, and must never be trained on.
    faults: Mapping[int, str]

    @property
    def valid(self) -> Flags:
        valid = np.ones(len(self.reward), dtype=bool)
        valid[list(self.faults)] = False
        return valid

    @property
    def finished(self) -> Indices:
        return (self.terminated | self.truncated).nonzero()[0]

    def ending(self, row: int) -> str:
        """Why a finished robot's episode ended."""
        if row in self.faults:
            return "fault"
        return next((name for name, rows in self.score.endings.items() if rows[row]), "time")


class Loop:
    def __init__(
        self, backend: Backend, reset: Reset, adapter: Adapter, task: Task, score_on_truth: bool
    ) -> None:
        require_channels(adapter.commands, backend.commands, "The adapter")
        require_channels(adapter.sensors, backend.sensors, "The observation")
        require_channels(task.sensors, backend.sensors, "The task")
        self.backend, self.adapter, self.task, self.resetter = backend, adapter, task, reset
        self.size = backend.size
        self.dt = backend.frame_time * adapter.frames_per_action
        self._score_on_truth = score_on_truth
        self._max_steps = max(1, round(task.max_seconds / self.dt))
        self._steps = np.zeros(self.size, dtype=int)
        self._rng = np.random.default_rng()
        self.reading: Reading
        self.goal: Floats
        # None just after a reset.
        self.last_step: Step | None = None

    def seed(self, seed: int) -> None:
        """Every robot must be reset after this."""
        self._rng = np.random.default_rng(seed)
        self.backend.seed(int(self._rng.integers(2**63)))

    def reset(self, rows: Indices | None = None) -> Floats:
        """Start an episode for these robots, or all. Returns the whole batch's observation."""
        rows = np.arange(self.size) if rows is None else rows
        self.reading = self.resetter.to_start(rows, self.task.sample_start(len(rows), self._rng))
        self.task.begin(rows, self._sensed(), self._rng)
        self._steps[rows], self.last_step = 0, None
        self.goal = self.task.goal(self.reading)
        return bounded(self.adapter.reset(rows, self.reading, self.goal))

    def step(self, action: Floats) -> Step:
        command = self.adapter.command(self._checked(action))
        faults: dict[int, str] = {}
        for _ in range(self.adapter.frames_per_action):
            self.reading = self.backend.step(command)
            faults = {**self.reading.faults, **faults}
        self._steps += 1
        self.goal = self.task.goal(self.reading)
        score = self.task.score(self._sensed(), self.dt)
        reward = np.sum(list(score.terms.values()), axis=0)
        terminated, success = score.terminated.copy(), score.success.copy()
        truncated = (score.truncated | (self._steps >= self._max_steps)) & ~terminated
        for row in faults:
            reward[row], terminated[row], truncated[row], success[row] = 0, False, True, False
        observation = bounded(self.adapter.observe(self.reading, self.goal))
        self.last_step = Step(observation, reward, terminated, truncated, success, score, faults)
        return self.last_step

    def render(self, row: int = 0) -> Image:
        return self.backend.render(row, self.goal[row] if self.task.shows_goal else None)

    def unwind(self) -> None:
        """End a run with under half a turn in the tether, which is all that the next can see."""
        if POSE in self.reading.values and np.abs(self.reading[POSE][:, 2]).max() > WOUND:
            self.reset()

    def close(self) -> None:
        self.backend.close()

    def _sensed(self) -> Signals:
        if self._score_on_truth:
            return {**self.reading.sensed, **self.backend.truth()}
        return self.reading.sensed

    def _checked(self, action: Floats) -> Floats:
        expected = (self.size, self.adapter.action_size)
        if action.shape != expected:
            problem = f"has the shape {action.shape}, not {expected}"
        elif not np.isfinite(action).all():
            problem = "holds NaN or infinity"
        else:
            return action.clip(-1, 1)
        self.backend.park()
        raise InputError(f"The policy's action {problem}. The robot is parked.")


def bounded(observation: Floats) -> Floats:
    return observation.clip(-OBSERVATION_LIMIT, OBSERVATION_LIMIT)
