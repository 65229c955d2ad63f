"""What goes into the episode log. docs/files.md describes the messages."""

from dataclasses import asdict
from importlib.metadata import version

from twinloop.core.arrays import Floats
from twinloop.core.channels import Signals
from twinloop.core.episode_log import END, START, STEP, EpisodeLog, Record
from twinloop.envs.assembly import Setup
from twinloop.envs.loop import Loop, Step
from twinloop.envs.results import Episode

# A micrometre or a microradian: far finer than any sensor, and half the digits.
DECIMALS = 6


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
    }


class Recorder:
    """One robot's messages go out at once. A batch's are held, and written episode by episode."""

    def __init__(self, loop: Loop, log: EpisodeLog) -> None:
        self._loop, self._log = loop, log
        self._held: list[list[tuple[str, float, Record]]] = [[] for _ in range(loop.size)]
        self._episodes = 0
        self._began: float | None = None
        self._written_until = 0.0

    def started(self, rows: list[int], observation: Floats) -> None:
        for row in rows:
            self._add(row, START, self._state(row, observation))

    def stepped(self, rows: list[int], action: Floats, step: Step) -> None:
        for row in rows:
            outcome = {
                "action": _listed(action[row]),
                "reward": step.reward.item(row),
                "terms": {name: values.item(row) for name, values in step.score.terms.items()},
                "valid": row not in step.faults,
            }
            self._add(row, STEP, {**self._state(row, step.observation), **outcome})

    def ended(self, row: int, episode: Episode) -> None:
        self._add(row, END, asdict(episode))
        held, self._held[row] = self._held[row], []
        if held:
            shift = self._written_until - held[0][1]
            for topic, time, record in held:
                self._write(topic, time + shift, record)
            self._written_until += episode.seconds + self._loop.dt
        self._episodes += 1

    def _add(self, row: int, topic: str, record: Record) -> None:
        time = self._loop.reading.time
        if self._began is None:
            self._began = time
        if self._loop.size == 1:
            self._write(topic, time - self._began, record)
        else:
            self._held[row].append((topic, time, record))

    def _write(self, topic: str, time: float, record: Record) -> None:
        self._log.write(topic, time, {"episode": self._episodes, "time": time, **record})

    def _state(self, row: int, observation: Floats) -> Record:
        reading = self._loop.reading
        return {
            "reading": _by_name(reading.values, row),
            "age": {
                c.name: round(reading.time - at.item(row), DECIMALS)
                for c, at in reading.sampled_at.items()
            },
            "applied": _by_name(reading.applied, row),
            "goal": _listed(self._loop.goal[row]),
            "observation": _listed(observation[row]),
            "health": dict(reading.health),
        }


def _by_name(signals: Signals, row: int) -> Record:
    return {channel.name: _listed(values[row]) for channel, values in signals.items()}


def _listed(values: Floats) -> list[float]:
    return values.astype(float).round(DECIMALS).tolist()
