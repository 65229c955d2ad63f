"""Puts a system with known dynamics together. It runs in the twin alone."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import ClassVar

import numpy as np

from twinloop.core.arrays import Floats, Image
from twinloop.core.channels import Channel
from twinloop.core.errors import InputError
from twinloop.core.seams import Adapter, Backend, Reset
from twinloop.envs.assembly import Setup
from twinloop.envs.entry import Entry, resolve
from twinloop.envs.loop import Loop
from twinloop.envs.settings import Settings
from twinloop.tasks.optimal.adapter import NAME, VERSION, SystemAdapter
from twinloop.tasks.optimal.checks import check_system
from twinloop.tasks.optimal.stepping import advance
from twinloop.tasks.optimal.system import System, columns
from twinloop.tasks.optimal.task import GoalSettings, GoalTask
from twinloop.twin.ode import OdeTwin

# Seconds. A longer frame is integrated in several steps.
LONGEST_STEP = 0.01
LABEL = "twin, exact dynamics"


@dataclass(frozen=True)
class SystemSettings(Settings):
    goal: GoalSettings


class SystemSetup(Setup):
    places: ClassVar[tuple[str, ...]] = ("twin",)
    adapter_version = (NAME, VERSION)
    settings: SystemSettings
    system: System
    # `_backend` sets this.
    _resetter: Reset

    def _configure(self, rig: Path | None, defaults: Mapping[str, object]) -> None:
        self.settings = SystemSettings.read(self.given, defaults, self.on)
        system = self.system = _system_of(self.entry)
        if self.settings.goal.hold and not system.rests_at_goal:
            raise InputError(f"The goals of {self.entry.name} move, so none can be held.")
        self.robot_name, self.joint_names = system.name, tuple(system.controls)
        self.frame_rate, self.state_names = system.frame_rate, tuple(system.states)

    @property
    def label(self) -> str:
        return LABEL

    def adapter(self, size: int) -> Adapter:
        return SystemAdapter(self.system)

    def task(self, size: int) -> GoalTask:
        return GoalTask(self.system, size, self.settings.goal)

    def _backend(self, size: int, wanted: frozenset[Channel], window: bool) -> Backend:
        if window:
            raise InputError(f"{self.entry.name} has no window. Film it with --video.")
        twin = self._resetter = ExactModel(self.system).twin(size)
        return twin

    def _reset(self, backend: Backend) -> Reset:
        return self._resetter


class ExactModel:
    """A system's own equations as its twin."""

    def __init__(self, system: System) -> None:
        self._system = system
        self._steps = math.ceil(1 / system.frame_rate / LONGEST_STEP)

    def twin(self, size: int) -> OdeTwin:
        system = self._system
        state, control = (np.zeros((size, len(each))) for each in (system.states, system.controls))
        return OdeTwin(state, control, 1 / system.frame_rate, self._advance, self._draw)

    def loop(self, size: int, hold: float) -> Loop:
        twin, task = self.twin(size), GoalTask(self._system, size, GoalSettings(hold=hold))
        return Loop(twin, twin, SystemAdapter(self._system), task, score_on_truth=False)

    def _advance(self, state: Floats, control: Floats) -> Floats:
        return columns(advance(self._system, state.T, control.T, self._steps)[0], len(state))

    def _draw(self, state: Floats, goal: Floats | None) -> Image:
        # Imported late, to keep OpenCV out of the solver's processes.
        from twinloop.twin.ode_view import draw

        point = None if goal is None else np.array(self._system.goal_point(goal), float)
        return draw(np.array(self._system.outline(state), float), point, self._scene)

    @cached_property
    def _scene(self) -> Floats:
        states = np.concatenate(self._system.sample(64, np.random.default_rng(0)))
        return np.concatenate(
            [columns(each, len(states)) for each in self._system.outline(states.T)]
        )


def _system_of(entry: Entry) -> System:
    kind = resolve(entry.implementation)
    if not (isinstance(kind, type) and issubclass(kind, System)):
        raise InputError(f"{entry.name} must be made from a subclass of System, not {kind!r}.")
    if missing := sorted(kind.__abstractmethods__):
        raise InputError(f"The system {kind.__name__} must define `{'`, `'.join(missing)}`.")
    system = kind()
    check_system(system)
    return system
