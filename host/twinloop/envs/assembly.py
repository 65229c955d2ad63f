"""Puts a task, an adapter and a backend together, for the twin, the emulator or a device."""

import logging
from collections.abc import Mapping
from contextlib import ExitStack
from pathlib import Path
from pkgutil import resolve_name
from typing import TYPE_CHECKING

from twinloop.control.homing import WalkHome
from twinloop.core.arena import Arena
from twinloop.core.channels import Channel
from twinloop.core.errors import InputError
from twinloop.core.policy_file import Interface
from twinloop.core.rig import DEFAULT_RIG, Rig
from twinloop.core.seams import Adapter, Backend, Reset, Task
from twinloop.envs.catalogue import find_task
from twinloop.envs.loop import Loop
from twinloop.envs.settings import STOCK_TWIN, read_settings
from twinloop.hardware.rig_check import read_checked_rig
from twinloop.robots.description import load_robot
from twinloop.tasks.ant.adapter import AntAdapter
from twinloop.twin.backend import TwinBackend
from twinloop.twin.fit_file import TwinFit, read_fit

if TYPE_CHECKING:
    from twinloop.emulator.unit import Unit

MAX_ROBOTS = 1024

log = logging.getLogger(__name__)


class Setup:
    """A checked choice of task, place and settings. It opens nothing, and can go to a worker."""

    def __init__(
        self,
        task: str,
        on: str = "twin",
        settings: Mapping[str, object] | None = None,
        rig: Path | None = None,
        defaults: Mapping[str, object] | None = None,
    ) -> None:
        self.entry, self.on, self.given = find_task(task), on, dict(settings or {})
        if rig is None and on == "device":
            rig = DEFAULT_RIG
        self.rig = None if rig is None else read_checked_rig(rig)
        self.settings = read_settings(self.given, {**_scene_of(self.rig), **(defaults or {})}, on)
        scene = self.settings.scene
        self.robot = load_robot(scene.robot)
        self.arena = Arena(length=scene.arena_length, width=scene.arena_width)
        self.frame_time = 1 / scene.frame_rate
        self.fit = self._read_fit()

    @property
    def interface(self) -> Interface:
        adapter = self._adapter(1)
        return Interface(
            robot=self.robot.name,
            joints=self.robot.joint_names,
            frame_rate=self.settings.scene.frame_rate,
            adapter=adapter.spec,
            observation_size=adapter.observation_size,
            action_size=adapter.action_size,
        )

    @property
    def batches(self) -> bool:
        """Whether more than one robot can run at once."""
        return self.on == "twin" and self.settings.twin_reset.reset == "teleport"

    @property
    def label(self) -> str:
        """Where results come from, in the words that must go with them."""
        if self.on == "twin":
            return f"{'fitted twin' if self.fit else 'twin'}, {self.settings.twin.engine}"
        emulator = self.settings.emulator
        unit = "poor unit" if emulator.condition == "poor" else "unit"
        return f"emulated, {unit} {emulator.unit}" if self.on == "emulator" else "device"

    def emulated_unit(self) -> "Unit":
        from twinloop.emulator.unit import Unit

        chosen = self.settings.emulator
        return Unit.numbered(
            chosen.unit,
            self.robot,
            self.arena,
            poor=chosen.condition == "poor",
            fisheye=chosen.lens == "fisheye",
            layout_error=chosen.layout_error,
        )

    def build(self, size: int = 1, window: bool = False, score_on_truth: bool = False) -> Loop:
        if size != 1 and not self.batches:
            raise InputError("Only a twin that teleports runs a batch; here there is one robot.")
        if not 1 <= size <= MAX_ROBOTS:
            raise InputError(f"A batch holds from 1 to {MAX_ROBOTS} robots, not {size}.")
        adapter = self._adapter(size)
        task: Task = resolve_name(self.entry.implementation)(
            self.arena, size, self.settings.episode.max_seconds
        )
        with ExitStack() as on_failure:
            backend = self._backend(size, adapter.sensors | task.sensors, window)
            on_failure.callback(backend.close)
            loop = Loop(backend, self._reset(backend), adapter, task, score_on_truth)
            on_failure.pop_all()
        return loop

    def _read_fit(self) -> TwinFit | None:
        name, engine = self.settings.twin_fit.fit, self.settings.twin.engine
        if self.on != "twin" or name == STOCK_TWIN:
            return None
        fit = read_fit(Path(name).expanduser(), self.robot)
        if fit.engine != engine:
            log.warning("%s was fitted in %s, and is less exact in %s.", name, fit.engine, engine)
        return fit

    def _adapter(self, size: int) -> Adapter:
        return AntAdapter(self.robot, self.arena, size, self.frame_time, self.settings.adapter)

    def _backend(self, size: int, wanted: frozenset[Channel], window: bool) -> Backend:
        robot, arena, frame_time = self.robot, self.arena, self.frame_time
        if self.on == "twin":
            twin, ranges = self.settings.twin, self.fit.ranges if self.fit else None
            return TwinBackend(robot, arena, size, frame_time, twin, wanted, ranges, window)
        # Imported late, so that a device needs no physics engine and the twin no OpenCV.
        from twinloop.hardware.connect import connect, real_parts

        parts = real_parts(self.rig, robot) if self.rig else None
        if self.on == "emulator":
            from twinloop.emulator.backend import EmulatedBackend

            chosen, unit = self.settings.emulator, self.emulated_unit()
            supply = chosen.supply
            return EmulatedBackend(robot, arena, unit, frame_time, wanted, parts, window, supply)
        if window:
            raise InputError("A window shows a simulation, and a device has none.")
        assert parts is not None
        return connect(parts, robot, arena, frame_time, wanted)

    def _reset(self, backend: Backend) -> Reset:
        if isinstance(backend, TwinBackend) and self.batches:
            return backend
        return WalkHome(backend, self.robot, self.arena)


def _scene_of(rig: Rig | None) -> dict[str, object]:
    if rig is None:
        return {}
    return {
        "robot": rig.robot,
        "arena_length": rig.arena.length,
        "arena_width": rig.arena.width,
        "frame_rate": rig.camera.fps,
        "fit": str(rig.twin.fit or STOCK_TWIN),
    }
