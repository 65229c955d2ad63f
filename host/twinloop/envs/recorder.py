"""What goes into the episode log. docs/files.md describes the messages."""

from collections.abc import Callable
from dataclasses import asdict
from functools import partial
from importlib.metadata import version

from twinloop.core.arrays import Floats
from twinloop.core.channels import Reading, Signals
from twinloop.core.episode_log import END, START, STEP, EpisodeLog, Record
from twinloop.envs.assembly import Setup
from twinloop.envs.loop import Loop, Step
from twinloop.envs.results import Episode

# A micrometre or a microradian: far finer than any sensor, and half the digits.
DECIMALS = 6

Message = Callable[[], Record]


def describe_run(setup: Setup, policy: str, seed: int) -> Record:
    return {
        "twinloop": version("twinloop"),
        "task": setup.entry.name,
        "on": setup.on,
        "label": setup.label,
        "policy": policy,
        "seed": seed,
        "settings": setup.settings.in_force(setup.on),
        "interface": setup.interface.model_dump(),
        "state_names": setup.state_names,
    }


class Recorder:
    """One robot's messages go out at once. A batch's are held, and written episode by episode.

    A message is only noted here. The log's thread spells it out, while the robot moves.
    """

    def __init__(self, loop: Loop, log: EpisodeLog) -> None:
        self._loop, self._log = loop, log
        self._held: list[list[tuple[str, float, Message]]] = [[] for _ in range(loop.size)]
        self._episodes = 0
        self._began: float | None = None
        self._written_until = 0.0

    def started(self, rows: list[int], observation: Floats) -> None:
        reading, goal = self._loop.reading, self._loop.goal
        for row in rows:
            state = partial(_state, reading, row, goal[row].copy(), observation[row].copy())
            self._add(row, START, state)

    def stepped(self, rows: list[int], action: Floats, step: Step) -> None:
        reading, goal = self._loop.reading, self._loop.goal
        for row in rows:
            state = partial(_state, reading, row, goal[row].copy(), step.observation[row].copy())
            outcome = {
                "reward": step.reward.item(row),
                "terms": {name: values.item(row) for name, values in step.score.terms.items()},
                "valid": row not in step.faults,
            }
            self._add(row, STEP, partial(_step, state, action[row].copy(), outcome))

    def ended(self, row: int, episode: Episode) -> None:
        self._add(row, END, partial(asdict, episode))
        held, self._held[row] = self._held[row], []
        if held:
            shift = self._written_until - held[0][1]
            for topic, time, message in held:
                self._write(topic, time + shift, message)
            self._written_until += episode.seconds + self._loop.dt
        self._episodes += 1

    def _add(self, row: int, topic: str, message: Message) -> None:
        time = self._loop.reading.time
        if self._began is None:
            self._began = time
        if self._loop.size == 1:
            self._write(topic, time - self._began, message)
        else:
            self._held[row].append((topic, time, message))

    def _write(self, topic: str, time: float, message: Message) -> None:
        head = {"episode": self._episodes, "time": time}
        self._log.write(topic, time, lambda: {**head, **message()})


def _state(reading: Reading, row: int, goal: Floats, observation: Floats) -> Record:
    return {
        "reading": _by_name(reading.values, row),
        "age": {
            channel.name: round(reading.time - at.item(row), DECIMALS)
            for channel, at in reading.sampled_at.items()
        },
        "applied": _by_name(reading.applied, row),
        "goal": _listed(goal),
        "observation": _listed(observation),
        "health": dict(reading.health),
    }


def _step(state: Message, action: Floats, outcome: Record) -> Record:
    return {**state(), "action": _listed(action), **outcome}


def _by_name(signals: Signals, row: int) -> Record:
    return {channel.name: _listed(values[row]) for channel, values in signals.items()}


def _listed(values: Floats) -> list[float]:
    return values.astype(float).round(DECIMALS).ravel().tolist()
