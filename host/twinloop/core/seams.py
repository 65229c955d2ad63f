"""The interfaces that every robot, task and policy goes through. See docs/architecture.md."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Protocol, runtime_checkable

import numpy as np
from pydantic import JsonValue

from twinloop.core.arrays import Flags, Floats, Image, Indices
from twinloop.core.channels import Channel, Reading, Signals
from twinloop.core.schema import Schema


class Backend(Protocol):
    """A batch of robots, real or simulated, that advances one frame at a time."""

    size: int
    frame_time: float
    commands: frozenset[Channel]
    sensors: frozenset[Channel]

    def step(self, command: Signals) -> Reading:
        """Send at once, wait for the end of the frame, and return the newest samples."""

    def truth(self) -> Signals:
        """What only a simulator knows; empty on a device. Never for observations or safety."""

    def seed(self, seed: int) -> None:
        """Forget the past, so that the same seed gives the same run. A device cannot."""

    def render(self, row: int, goal: Floats | None) -> Image:
        """An RGB picture of one robot: a drawing in the twin, the camera's frame on a device."""

    def park(self) -> None:
        """Leave the robot safe indefinitely."""

    def close(self) -> None:
        """Park, and let go of ports and engines."""


class Reset(Protocol):
    def to_start(self, rows: Indices, start: Floats) -> Reading:
        """Bring these robots to rest near `start`. The Reading covers the whole batch."""


class Controller(Protocol):
    """Hand-made behaviour, which works in commands and needs no adapter."""

    def reset(self, rows: Indices) -> None: ...

    def command(self, reading: Reading, goal: Floats, elapsed: float) -> Signals:
        """The command to hold for the next `elapsed` seconds."""


class AdapterSpec(Schema):
    """Stored in a policy file, so that the network meets the same inputs wherever it runs."""

    name: str
    version: int
    parameters: dict[str, JsonValue]


class Adapter(Protocol):
    """Turns Readings into observations and actions into commands, and owns the state it takes."""

    spec: AdapterSpec
    commands: frozenset[Channel]
    sensors: frozenset[Channel]
    observation_size: int
    action_size: int
    frames_per_action: int

    def reset(self, rows: Indices, reading: Reading, goal: Floats) -> Floats:
        """Start an episode for these rows. Returns the whole batch's observation."""

    def observe(self, reading: Reading, goal: Floats) -> Floats:
        """Called once for each step."""

    def command(self, action: Floats) -> Signals:
        """`action` is in [-1, 1]."""

    def action_for(self, command: Signals) -> Floats:
        """The action that comes nearest to this command."""


@runtime_checkable
class Symmetric(Protocol):
    """An adapter for a robot whose left side is like its right."""

    def mirror_image(self, observations: Floats, actions: Floats) -> tuple[Floats, Floats] | None:
        """The same steps seen in a mirror, or None if it already shows both sides alike."""


@dataclass(frozen=True)
class Score:
    """One step's outcome for each robot."""

    terms: Mapping[str, Floats]
    terminated: Flags
    truncated: Flags
    success: Flags
    # Each way that the episode can end, and for whom it just did. The first match names it.
    endings: Mapping[str, Flags]
    # Figures that are averaged over an episode, such as speed.
    metrics: Mapping[str, Floats]


class Task(Protocol):
    sensors: frozenset[Channel]
    max_seconds: float
    # Whether the goal is a place to draw, and not just a way to go.
    shows_goal: bool

    def sample_start(self, count: int, rng: np.random.Generator) -> Floats: ...

    def begin(self, rows: Indices, sensed: Signals, rng: np.random.Generator) -> None:
        """Choose goals for robots that have reached their start."""

    def goal(self, reading: Reading) -> Floats: ...

    def score(self, sensed: Signals, elapsed: float) -> Score:
        """`sensed` is the Reading's, with truth in place of its values while training."""


@runtime_checkable
class Aimable(Protocol):
    """A task that can be told its goal, and so can score a logged episode again."""

    def aim_at(self, goal: Floats) -> None: ...


class Policy(Protocol):
    """A network, a gait or any other source of actions."""

    def reset(self, rows: Indices) -> None:
        """These robots are starting an episode."""

    def act(self, observation: Floats) -> Floats:
        """One action for one observation, or a batch for a batch."""
