"""What planner-guided grasping takes, on any arm."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import ClassVar, Self

from pydantic import model_validator

from twinloop.control.planning.backbone import Backbone
from twinloop.control.planning.grasp_check import CheckName, grasp_check
from twinloop.control.planning.plan import PickPlan
from twinloop.control.planning.rrt import Planner
from twinloop.core.errors import InputError
from twinloop.core.policy_file import POLICY_NAME
from twinloop.core.schema import Schema
from twinloop.core.seams import Adapter, Controller, Task
from twinloop.envs.assembly import Setup
from twinloop.envs.entry import resolve
from twinloop.envs.settings import Settings
from twinloop.robots.manipulator import Manipulator
from twinloop.robots.workbench import Workbench
from twinloop.tasks.residual.adapters import (
    NAME,
    VERSION,
    JointsAdapter,
    ResidualAdapter,
    ResidualSettings,
)
from twinloop.tasks.residual.tasks import Grasp, GraspSettings, PracticeSettings


class PlanningSettings(Schema):
    planner: Planner = "rrt-connect"
    grasp_check: CheckName = "none"
    # What `--algo grasp-check` wrote: the file, or its folder.
    check_file: str | None = None

    @model_validator(mode="after")
    def _learned_check_has_its_file(self) -> Self:
        if (self.grasp_check in ("filter", "learned")) != bool(self.check_file):
            raise ValueError(
                "grasp_check=filter and grasp_check=learned go together with check_file, "
                "which 'twinloop train --algo grasp-check' writes"
            )
        return self


@dataclass(frozen=True)
class GuidedSettings(Settings):
    episode: GraspSettings
    adapter: ResidualSettings
    planning: PlanningSettings


class GuidedSetup(Setup):
    adapter_version = (NAME, VERSION)
    # The hand-made policies bring their own backbone.
    scripted_defaults: ClassVar[Mapping[str, object]] = {"actions": "joints"}

    # `_configure` sets these.
    settings: GuidedSettings
    manipulator: Manipulator
    bench: Workbench
    practice: PracticeSettings
    tilts = False

    @cached_property
    def pick_plan(self) -> PickPlan:
        return PickPlan(self.manipulator, self.bench, self.settings.planning.planner)

    def adapter(self, size: int) -> ResidualAdapter | JointsAdapter:
        parts = self.manipulator, self.bench, self.frame_time, self.settings.adapter
        if self.settings.adapter.actions == "joints":
            return JointsAdapter(*parts)
        return ResidualAdapter(*parts, self._backbone(size, replans=False))

    def task(self, size: int) -> Task:
        make = resolve(self.entry.implementation)
        return make(self.pick_plan, size, self.settings.episode, self.practice, self.tilts)

    def controller(self, name: str) -> Callable[[int], Controller]:
        if self.settings.adapter.actions != "joints":
            raise InputError(f"'{name}' moves the joints itself, so it needs actions=joints.")
        # Whatever is wrong with the plan or the check comes out before a robot is opened.
        self._backbone(1, replans=False)
        return lambda size: self._backbone(size, replans=name == "replanner")

    def _adapter_and_task(self, size: int) -> tuple[Adapter, Task]:
        adapter, task = super()._adapter_and_task(size)
        if isinstance(adapter, ResidualAdapter) and isinstance(task, Grasp):
            task.effort = adapter.effort
        return adapter, task

    def _backbone(self, size: int, replans: bool) -> Backbone:
        chosen, edge = self.settings.planning, self.bench.scene.cube_edge
        file = Path(chosen.check_file).expanduser() if chosen.check_file else None
        if file and file.is_dir():
            file /= POLICY_NAME
        check = grasp_check(chosen.grasp_check, self.manipulator, edge, file, self.frame_rate)
        return Backbone(self.pick_plan, size, replans, check)
