"""Logged episodes as experience: their readings go through the learner's own adapter and task."""

from collections.abc import Iterator
from itertools import takewhile
from pathlib import Path

import numpy as np

from twinloop.core.channels import ORIENTATION, Channel, Reading, Signals
from twinloop.core.episode_log import LoggedEpisode, Record, noticing_damage, stream_log
from twinloop.core.errors import InputError
from twinloop.core.policy_file import Interface
from twinloop.core.schema import validate
from twinloop.core.seams import Aimable
from twinloop.envs.assembly import Setup
from twinloop.envs.loop import bounded
from twinloop.learn.off_policy.experience import Experience

FIRST_ROW = np.arange(1)


def read_experience(path: Path, setup: Setup) -> Iterator[tuple[Experience, LoggedEpisode]]:
    run, episodes = stream_log(path)
    with noticing_damage(path):
        teller = _Reteller(path, run, setup)
        for episode in episodes:
            yield teller.retell(episode), episode


class _Reteller:
    def __init__(self, path: Path, run: Record, setup: Setup) -> None:
        self._path, self._adapter, self._task = path, setup.adapter(1), setup.task(1)
        self._dt = setup.dt
        logged, ours = validate(Interface, run["interface"], f"The log {path}"), setup.interface
        if (logged.joints, logged.frame_rate) != (ours.joints, ours.frame_rate):
            raise InputError(
                f"{path} shows the robot '{logged.robot}' at {logged.frame_rate:g} frames a "
                f"second, and this is '{ours.robot}' at {ours.frame_rate:g}."
            )
        if self._task.shows_goal and run["task"] != setup.entry.name:
            raise InputError(f"{path} shows {run['task']}, which lacks {setup.entry.name}'s goals.")
        frames = int(str(logged.adapter.parameters["frames_per_action"]))
        self._stride, left_over = divmod(self._adapter.frames_per_action, frames)
        if left_over:
            raise InputError(
                f"{path} has an action every {frames} frames, and cannot give one every "
                f"{self._adapter.frames_per_action}. Add --set frames_per_action={frames}."
            )
        self._same_adapter = logged == ours

    def retell(self, episode: LoggedEpisode) -> Experience:
        adapter, task, stride = self._adapter, self._task, self._stride
        reading = self._reading(episode.start)
        task.begin(FIRST_ROW, reading.sensed, np.random.default_rng(0))
        if task.shows_goal and isinstance(task, Aimable):
            task.aim_at(np.array([episode.start["goal"]]))
        observations = [adapter.reset(FIRST_ROW, reading, task.goal(reading))[0]]
        actions, rewards, terminated = [], [], False
        steps = list(takewhile(lambda step: step["valid"], episode.steps))
        for end in range(stride, len(steps) + 1, stride):
            group = [self._reading(step) for step in steps[end - stride : end]]
            reading = group[-1]
            applied = {c: np.mean([r.applied[c] for r in group], axis=0) for c in adapter.commands}
            action = adapter.action_for(applied)
            if self._same_adapter:
                action = np.array([steps[end - 1]["action"]])
            adapter.command(action)
            score = task.score(reading.sensed, self._dt)
            observations.append(adapter.observe(reading, task.goal(reading))[0])
            actions.append(action[0])
            rewards.append(sum(term.item() for term in score.terms.values()))
            terminated = bool(score.terminated[0])
            if terminated or score.truncated[0]:
                break
        return Experience(
            bounded(np.array(observations)),
            np.reshape(actions, (-1, adapter.action_size)),
            np.array(rewards),
            terminated,
        )

    def _reading(self, record: Record) -> Reading:
        needed = self._adapter.sensors | self._task.sensors
        for channel in needed:
            if channel.name not in record["reading"]:
                raise InputError(f"{self._path} has no '{channel.name}', which is observed here.")
        time = record["time"]
        # Where the IMU was logged, a fall ends the episode again.
        values = _signals(record["reading"], needed | {ORIENTATION})
        sampled_at = {c: np.array([time - record["age"][c.name]]) for c in values}
        applied = _signals(record["applied"], self._adapter.commands)
        return Reading(time, values, sampled_at, applied)


def _signals(logged: Record, channels: frozenset[Channel]) -> Signals:
    return {c: np.array([logged[c.name]], dtype=float) for c in channels if c.name in logged}
