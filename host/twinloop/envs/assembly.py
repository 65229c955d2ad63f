"""Puts a task, an adapter and a backend together. Each family of robots has its subclass."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from contextlib import ExitStack
from pathlib import Path
from typing import Any, ClassVar, cast

from twinloop.core.channels import Channel
from twinloop.core.errors import InputError
from twinloop.core.names import choices
from twinloop.core.policy_file import Interface
from twinloop.core.rig import DEFAULT_RIG
from twinloop.core.seams import Adapter, Backend, Controller, Reset, Task
from twinloop.envs.catalogue import find_task
from twinloop.envs.entry import resolve
from twinloop.envs.loop import Loop
from twinloop.envs.settings import PLACES, Settings

MAX_ROBOTS = 1024


class Setup(ABC):
    """A checked choice of task, place and settings. It opens nothing, and can go to a worker."""

    places: ClassVar[tuple[str, ...]] = PLACES
    # A policy file that names this adapter and version brings its parameters along as settings.
    adapter_version: ClassVar[tuple[str, int]]
    # Default settings under a hand-made policy, for training a new one, and for copying a hand's.
    scripted_defaults: ClassVar[Mapping[str, object]] = {}
    training_defaults: ClassVar[Mapping[str, object]] = {}
    copying_defaults: ClassVar[Mapping[str, object]] = {}
    # Whether the twin scores on truth outside training too.
    scores_on_truth: ClassVar[bool] = False
    # The endings of files that hold a hand-made policy.
    script_suffixes: ClassVar[tuple[str, ...]] = ()

    # `_configure` sets these.
    settings: Settings
    robot_name: str
    joint_names: tuple[str, ...]
    frame_rate: float
    # Of a system with known dynamics.
    state_names: tuple[str, ...] = ()

    def __init__(
        self,
        task: str,
        on: str = "twin",
        settings: Mapping[str, object] | None = None,
        rig: Path | None = None,
        defaults: Mapping[str, object] | None = None,
    ) -> None:
        if on not in self.places:
            raise InputError(f"{task} cannot run on '{on}'. {choices(on, self.places)}")
        self.entry, self.on, self.given = find_task(task), on, dict(settings or {})
        self._arguments = (task, on, self.given, rig, defaults)
        self._configure(rig or (DEFAULT_RIG if on == "device" else None), defaults or {})

    def __reduce__(self) -> tuple[Any, ...]:
        """A worker sets up afresh, since classes from a user's file cannot be pickled."""
        return set_up, self._arguments

    @property
    def frame_time(self) -> float:
        return 1 / self.frame_rate

    @property
    def dt(self) -> float:
        return self.frame_time * self.adapter(1).frames_per_action

    @property
    def interface(self) -> Interface:
        adapter = self.adapter(1)
        return Interface(
            robot=self.robot_name,
            joints=self.joint_names,
            frame_rate=self.frame_rate,
            adapter=adapter.spec,
            observation_size=adapter.observation_size,
            action_size=adapter.action_size,
        )

    @property
    def batches(self) -> bool:
        """Whether more than one robot can run at once."""
        return self.on == "twin"

    @property
    @abstractmethod
    def label(self) -> str:
        """Where results come from, in the words that must go with them."""

    @property
    def recipe(self) -> dict[str, Any]:
        """What must stay the same for a training run to resume."""
        return self.settings.in_force(self.on)

    @property
    def chosen(self) -> dict[str, object]:
        """The `--set` values that give this setup to someone without the rig."""
        return self.given

    def require_learnable(self) -> None:  # noqa: B027
        """Refuses settings under which no policy could do the task."""

    def controller(self, name: str) -> Callable[[int], Controller]:
        """What makes one of the entry's hand-made policies, given the size of the batch."""
        raise InputError(f"{self.entry.name} has no hand-made policy '{name}'.")

    def build(
        self,
        size: int = 1,
        window: bool = False,
        score_on_truth: bool = False,
        wrap: Callable[[Backend], Backend] | None = None,
    ) -> Loop:
        """With `wrap`, every frame goes through the wrapper, those of walking home included."""
        if size != 1 and not self.batches:
            raise InputError("Only a twin that teleports runs a batch; here there is one robot.")
        if not 1 <= size <= MAX_ROBOTS:
            raise InputError(f"A batch holds from 1 to {MAX_ROBOTS} robots, not {size}.")
        adapter, task = self._adapter_and_task(size)
        score_on_truth |= self.scores_on_truth and self.on == "twin"
        with ExitStack() as on_failure:
            backend = self._backend(size, adapter.sensors | task.sensors, window)
            on_failure.callback(backend.close)
            reset, wrapped = self._reset(backend), wrap(backend) if wrap else backend
            if wrap and cast(object, reset) is not backend:
                reset = self._reset(wrapped)
            loop = Loop(wrapped, reset, adapter, task, score_on_truth)
            on_failure.pop_all()
        return loop

    @abstractmethod
    def adapter(self, size: int) -> Adapter: ...

    @abstractmethod
    def task(self, size: int) -> Task: ...

    def _adapter_and_task(self, size: int) -> tuple[Adapter, Task]:
        """For a family whose two share state."""
        return self.adapter(size), self.task(size)

    @abstractmethod
    def _configure(self, rig: Path | None, defaults: Mapping[str, object]) -> None:
        """Reads the rig, and `self.given` over `defaults`."""

    @abstractmethod
    def _backend(self, size: int, wanted: frozenset[Channel], window: bool) -> Backend: ...

    @abstractmethod
    def _reset(self, backend: Backend) -> Reset: ...


def family_of(task: str) -> type[Setup]:
    return resolve(find_task(task).setup)


def set_up(
    task: str,
    on: str = "twin",
    settings: Mapping[str, object] | None = None,
    rig: Path | None = None,
    defaults: Mapping[str, object] | None = None,
) -> Setup:
    return family_of(task)(task, on, settings, rig, defaults)
