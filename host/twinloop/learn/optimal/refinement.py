"""Lowers the cost of the policy's own episodes, by gradients through the dynamics.

Imitation never sees where its errors lead, nor how to stay at a goal. This does.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from torch import Tensor

from twinloop.core.arrays import Flags, Floats
from twinloop.envs.loop import OBSERVATION_LIMIT, bounded
from twinloop.learn.optimal.dataset import Dataset
from twinloop.learn.optimal.perceptron import Perceptron, Tape
from twinloop.learn.optimal.symbols import Batched, Function, ca, compiled, function, trace
from twinloop.tasks.optimal.adapter import observed
from twinloop.tasks.optimal.stepping import advance
from twinloop.tasks.optimal.system import System, Value, Vector, goals_at, squared

EPISODES = 48
# An episode lasts as long as this share of the optimal ones, and this many seconds more.
COVERED, EXTRA_SECONDS = 0.998, 0.6
# Misses below this count as none: half a tolerance, squared.
NEAR_ENOUGH = 0.25
# Beside a typical second's cost: the pull toward the goal, and the price of passing a bound by
# its whole range or a clearance by 1.
PULL, TRESPASS = 0.03, 3000.0
# The share of the cost that still counts at the goal, so that the controls settle there.
AT_REST = 0.02
# No episode's gradient is larger than this many times the median.
LARGEST_SAY = 3.0
# Failed tasks may fill this share of the next batch, each with this chance.
RETRIED, RETRY_CHANCE = 0.25, 0.8
# An episode chatters if an action jumps by this much, on average, over its last frames. Once most
# of a batch does, this share of a chattering episode's gradient passes back through each frame.
CHATTER, LAST_FRAMES, FADING = 0.1, 10, 0.5
HUGE = 1e12


@dataclass(frozen=True)
class Batch:
    """The gradients, and how the episodes on fresh tasks went up to their first arrival."""

    gradients: list[Tensor]
    arrived: Flags
    costs: Floats


def episode_frames(system: System, dataset: Dataset) -> int:
    seconds = float(np.quantile(dataset.durations, COVERED)) + EXTRA_SECONDS
    return math.ceil(seconds * system.frame_rate)


class Episodes:
    """A memory is the state and the time."""

    def __init__(self, system: System, dataset: Dataset, network: Perceptron) -> None:
        self._system, frames = system, episode_frames(system, dataset)
        self._second = np.full(EPISODES, np.abs(dataset.costs).sum() / dataset.durations.sum())
        frame = _frame(system, goals_at(system, dataset.states[:1, 0]).shape[1])
        self._ahead, self._back = (Batched(f, EPISODES) for f in compiled([frame, _back(frame)]))
        self._tape = Tape(network, frames, EPISODES)
        self._memory = np.zeros((frames + 1, EPISODES, len(system.states) + 1))
        self._logits = np.zeros((frames, EPISODES, len(system.controls)))
        self._scores = np.zeros((frames, EPISODES, 3))

    def batches(self, rng: np.random.Generator, urgency: float) -> Iterator[Batch]:
        """Each with the weights as they then are."""
        retried = np.empty((2, 0, len(self._system.states)))
        unstable = False
        while True:
            fresh = EPISODES - retried.shape[1]
            tasks = np.concatenate([self._system.sample(fresh, rng), retried], axis=1)
            goals = np.ascontiguousarray(goals_at(self._system, tasks[1]))
            losses, costs, misses = self.play(tasks[0], goals)
            near = misses <= 1
            # A close copy of the solver can overcorrect at the goal. Whole gradients through such
            # a loop grow with every frame and are only noise, so they would never calm it.
            chattering = self._chattering()
            unstable |= bool(chattering.mean() > 0.5)
            fading = np.where(chattering & unstable, FADING, 1)[:, None]
            slopes = self.go_back(goals, np.where(near.any(axis=0), 1, urgency), fading)
            gradients = self._tape.gradients(_says(slopes, losses.sum(axis=0)))
            before = near.cumsum(axis=0) - near == 0
            yield Batch(gradients, near.any(axis=0)[:fresh], (costs * before).sum(axis=0)[:fresh])
            again = np.flatnonzero(~near[-1] & (rng.random(EPISODES) < RETRY_CHANCE))
            retried = tasks[:, again[: int(RETRIED * EPISODES)]]

    def play(self, starts: Floats, goals: Floats) -> Floats:
        """The loss, the cost and the worst miss, each for every frame and episode."""
        tape, memory = self._tape, self._memory
        memory[0, :, :-1] = starts
        seen = bounded(observed(self._system, starts, goals)).astype(float)
        for frame, logits in enumerate(self._logits):
            tape.forward(frame, seen)
            logits[:] = tape.logits[frame]
            outputs = (memory[frame + 1], seen, self._scores[frame])
            self._ahead((memory[frame], logits, goals, self._second), outputs)
        return np.nan_to_num(self._scores.transpose(2, 0, 1), nan=HUGE).clip(-HUGE, HUGE)

    def go_back(
        self, goals: Floats, penalised: Floats | float = 1, fading: Floats | float = 1
    ) -> Floats:
        """Each episode's gradient in its logits, for every frame. Its penalties may be scaled."""
        second = self._second * penalised
        later, earlier = np.zeros((2, *self._memory.shape[1:]))
        seen, slopes = np.zeros((EPISODES, self._tape.inputs)), np.empty_like(self._logits[0])
        for frame in reversed(range(len(self._logits))):
            inputs = (self._memory[frame], self._logits[frame], goals, second, later, seen)
            self._back(inputs, (earlier, slopes))
            seen[:] = self._tape.backward(frame, slopes) * fading
            earlier *= fading
            later, earlier = earlier, later
        return self._tape.logits

    def _chattering(self) -> Flags:
        jumps = np.abs(np.diff(np.tanh(self._logits[-LAST_FRAMES:]), axis=0))
        return (jumps.sum(axis=0) > CHATTER * len(jumps)).any(axis=1)


def _says(slopes: Floats, losses: Floats) -> Floats:
    """Each episode's weight. Costs count relative to their size, and no wild episode takes over."""
    weights = 1 / np.abs(losses).clip(1e-12)
    sizes = np.sqrt(np.square(slopes, dtype=float).sum(axis=(0, 2))) * weights + 1e-30
    usual = np.median(sizes)
    return weights * np.minimum(1 / usual, LARGEST_SAY / sizes) / EPISODES


def _frame(system: System, goal_size: int) -> Function:
    frame_time = 1 / system.frame_rate

    def frame(memory: Vector, logits: Vector, goal: Vector, second: Vector) -> list[Vector]:
        *before, time = memory
        control = system.control_for([ca.tanh(logit) for logit in logits])
        state, cost = advance(system, before, control, 1)
        cost += system.final_cost(state, time + frame_time) - system.final_cost(before, time)
        misses = ca.vertcat(*system.misses(state, goal))
        away = ca.sum1(ca.fmax(misses - NEAR_ENOUGH, 0))
        penalties = PULL * ca.log1p(away) + ca.log1p(TRESPASS * _trespass(system, state))
        # The cost stops at the goal, smoothly.
        loss = cost * (AT_REST + away / (1 + away)) + penalties * second[0] * frame_time
        seen = [_within(value, OBSERVATION_LIMIT) for value in system.features(state, goal)]
        return [[*state, time + frame_time], seen, [loss, cost, ca.mmax(misses)]]

    return trace("frame", frame, len(system.states) + 1, len(system.controls), goal_size, 1)


def _trespass(system: System, state: Vector) -> Value:
    gaps = list(system.clearances(state))
    for value, (low, high) in zip(state, system.states.values(), strict=True):
        span = high - low if math.isfinite(high - low) else 1
        gaps += [
            side * (value - at) / span for side, at in ((1, low), (-1, high)) if math.isfinite(at)
        ]
    return squared(ca.fmin(gap, 0) for gap in gaps)


def _back(frame: Function) -> Function:
    """From the gradients in the next memory and observation to those in the memory and logits."""
    inputs = frame.sx_in()
    memory, seen, scores = frame(*inputs)
    later = [ca.SX.sym("later", each.numel()) for each in (memory, seen)]
    total = scores[0] + ca.dot(later[0], memory) + ca.dot(later[1], seen)
    slopes = ca.gradient(total, ca.vertcat(*inputs[:2]))
    # NaN fails the comparison too.
    slopes = ca.densify(ca.if_else(ca.fabs(slopes) < HUGE, slopes, 0))
    return function("back", [*inputs, *later], [slopes[: memory.numel()], slopes[memory.numel() :]])


def _within(value: Value, limit: float) -> Value:
    return ca.fmax(ca.fmin(value, limit), -limit)
