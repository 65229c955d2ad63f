"""Logs and training folders, boiled down to what the report shows."""

import random
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import takewhile
from pathlib import Path
from typing import Any, Self

import numpy as np
from pydantic import BaseModel

from twinloop.core.arrays import Floats
from twinloop.core.episode_log import LoggedEpisode, Record, noticing_damage, stream_log
from twinloop.core.errors import InputError
from twinloop.core.log_files import find_logs
from twinloop.core.policy_file import Interface, Provenance, read_policy
from twinloop.learn.run_folder import Checkpoint, RunFolder

MAX_RUNS = 20
# Episodes of each run that are kept step by step, for drawing and replaying.
MOST_TRACES = 40
# The figures of a Reading's health that count events since the run began.
COUNTERS = ("deadline_misses", "link_errors", "reconnects")
AGE = "age of "


class About(BaseModel):
    """What a log says of its run."""

    task: str
    on: str
    label: str
    policy: str
    seed: int
    settings: dict[str, Any]
    interface: Interface
    state_names: tuple[str, ...]

    @property
    def step_rate(self) -> float:
        frames = self.interface.adapter.parameters.get("frames_per_action")
        return self.interface.frame_rate / (frames if isinstance(frames, int) and frames else 1)


@dataclass(frozen=True)
class Trace:
    """An episode up to its first fault. A channel has a row for the start and for each step."""

    # From 1, as in the UI and in videos.
    number: int
    # None if the run was cut off in this episode.
    success: bool | None
    times: Floats
    reading: Mapping[str, Floats]
    applied: Mapping[str, Floats]
    goal: Floats

    @classmethod
    def of(cls, episode: LoggedEpisode) -> Self:
        records = [episode.start, *takewhile(lambda step: step["valid"], episode.steps)]

        def channels(group: str) -> dict[str, Floats]:
            rows = [record[group] for record in records]
            names = [name for name in rows[0] if all(name in row for row in rows)]
            return {name: np.array([row[name] for row in rows], float, ndmin=2) for name in names}

        return cls(
            number=int(episode.start["episode"]) + 1,
            success=bool(episode.end["success"]) if episode.end else None,
            times=np.array([record["time"] for record in records]) - episode.start["time"],
            reading=channels("reading"),
            applied=channels("applied"),
            goal=np.array(records[-1]["goal"], float),
        )

    def first(self, rows: int) -> Self:
        return replace(
            self,
            times=self.times[:rows],
            reading={name: values[:rows] for name, values in self.reading.items()},
            applied={name: values[:rows] for name, values in self.applied.items()},
        )


class Episodes:
    def __init__(self, about: About) -> None:
        self.about = about
        self.count = self.successes = self.unfinished = 0
        # By name, and by whether that was a success.
        self.endings: Counter[tuple[str, bool]] = Counter()
        self.faults: Counter[str] = Counter()
        # These three have a value for each episode without a fault, as `run` counts them.
        self.succeeded: list[bool] = []
        self.figures: defaultdict[str, list[float]] = defaultdict(list)
        self.terms: defaultdict[str, list[float]] = defaultdict(list)
        # In seconds, for each step of each episode, where a board and a clock ran the loop.
        self.timing: defaultdict[str, list[Floats]] = defaultdict(list)
        self.counters: Counter[str] = Counter()
        self.traces: list[Trace] = []
        self._rng = random.Random(0)

    def add_log(self, episodes: Iterable[LoggedEpisode]) -> None:
        health: Record = {}
        for episode in episodes:
            if episode.steps and episode.steps[-1]["health"]:
                health = episode.steps[-1]["health"]
                self._add_timing(episode.steps)
            if episode.end is None:
                self.unfinished += 1
            else:
                self._add_outcome(episode.end, episode.steps)
            self._sample(episode)
        self.counters.update({key: int(health[key]) for key in COUNTERS if key in health})

    def _add_outcome(self, end: Record, steps: Sequence[Record]) -> None:
        self.count += 1
        self.successes += bool(end["success"])
        self.endings[str(end["ending"]), bool(end["success"])] += 1
        if end["fault"]:
            self.faults[str(end["fault"])] += 1
            return
        self.succeeded.append(bool(end["success"]))
        figures = {"return": end["total_reward"], "seconds": end["seconds"], **end["metrics"]}
        for name, value in figures.items():
            self.figures[name].append(np.nan if value is None else float(value))
        for name in steps[0]["terms"]:
            self.terms[name].append(np.array([step["terms"][name] for step in steps], float).sum())

    def _add_timing(self, steps: Sequence[Record]) -> None:
        self.timing["step"].append(np.diff(np.array([step["time"] for step in steps], float)))
        lateness = [step["health"].get("lateness") for step in steps]
        self.timing["lateness"].append(np.array(lateness, float))
        for channel in steps[0]["age"]:
            ages = [step["age"].get(channel) for step in steps]
            self.timing[AGE + channel].append(np.array(ages, float))

    def _sample(self, episode: LoggedEpisode) -> None:
        """Evenly over the run: a batch logs its short episodes first."""
        seen = self.count + self.unfinished
        if seen <= MOST_TRACES:
            self.traces.append(Trace.of(episode))
        elif (slot := self._rng.randrange(seen)) < MOST_TRACES:
            self.traces[slot] = Trace.of(episode)


def episodes_in_words(traces: Sequence[Trace]) -> str:
    return "1 episode" if len(traces) == 1 else f"{len(traces)} episodes"


@dataclass(frozen=True)
class Training:
    checkpoint: Checkpoint
    provenance: Provenance | None

    @property
    def task(self) -> str:
        return str(self.checkpoint.recipe.get("task"))


@dataclass(eq=False)
class Run:
    name: str
    # From 0. It gives the run its colour all over the page.
    index: int
    episodes: Episodes | None = None
    training: Training | None = None
    notes: list[str] = field(default_factory=list)


def read_runs(paths: Sequence[Path], track: Callable[[list[Path]], Iterable[Path]]) -> list[Run]:
    """A run is a log, or a training folder with the logs that its learner wrote."""
    found = {source.resolve(): source for path in paths for source in _sources(path)}
    runs: dict[object, Run] = {}

    def run_for(key: object, name: Path) -> Run:
        if key not in runs and len(runs) == MAX_RUNS:
            raise InputError(f"A report compares at most {MAX_RUNS} runs. Name fewer.")
        return runs.setdefault(key, Run(str(name), len(runs)))

    for source in track(list(found.values())):
        if source.is_dir():
            run_for(source, source).training = _training(RunFolder(source))
            continue
        about, episodes = stream_log(source)
        with noticing_damage(source):
            described = About.model_validate(about)
            run = runs.get(source.parent)
            if run is None or not _learnt_from(run, described):
                alone = source.name == "episodes.mcap" and source.parent.name
                run = run_for(source, source.parent if alone and not run else source)
            run.episodes = run.episodes or Episodes(described)
            run.episodes.add_log(episodes)
    return list(runs.values())


def _sources(path: Path) -> list[Path]:
    """Training folders, and then logs."""
    if path.suffix.lower() == ".safetensors":
        raise InputError(f"{path} holds no run. Name the folder that 'train' or 'run' wrote.")
    logs = find_logs(path)
    folders = sorted(file.parent for file in path.rglob(RunFolder(path).checkpoint.name))
    if not folders and not logs:
        raise InputError(
            f"There is no episode log or training checkpoint in {path}. "
            "'twinloop run --out DIR' and 'twinloop train' write them."
        )
    return [*folders, *logs]


def _training(folder: RunFolder) -> Training:
    checkpoint, _ = folder.read()
    provenance = read_policy(folder.policy).header.provenance if folder.policy.exists() else None
    return Training(checkpoint, provenance)


def _learnt_from(run: Run, about: About) -> bool:
    """A resumed run has several logs. One that `run --out` put in its folder is not among them."""
    if run.episodes:
        return run.episodes.about.model_dump(exclude={"seed"}) == about.model_dump(exclude={"seed"})
    return bool(run.training and about.on == run.training.checkpoint.recipe.get("on") != "twin")
