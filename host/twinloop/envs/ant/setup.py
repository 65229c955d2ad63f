"""Puts a walker together, for the twin, the emulator or a device."""

import logging
import math
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from twinloop.control.controllers import OpenLoop, Steering
from twinloop.control.homing import WalkHome
from twinloop.control.keyframes import read_gait
from twinloop.control.trot import BRISK_STYLE, MOVES, REFERENCE_STYLE, trot
from twinloop.core.arena import Arena
from twinloop.core.channels import Channel
from twinloop.core.errors import InputError
from twinloop.core.rig import Rig
from twinloop.core.seams import Backend, Controller, Reset, Task
from twinloop.envs.ant.settings import STOCK_TWIN, AntSettings
from twinloop.envs.assembly import Setup
from twinloop.envs.entry import resolve
from twinloop.hardware.rig_check import can_have_foot_switches, read_checked_rig
from twinloop.hardware.wire import FOOT_SWITCHES
from twinloop.robots.description import load_robot
from twinloop.tasks.ant.adapter import NAME, VERSION, AntAdapter
from twinloop.twin.backend import TwinBackend
from twinloop.twin.fit_file import TwinFit, read_fit

if TYPE_CHECKING:
    from twinloop.emulator.unit import Unit

# Gaits act on every frame, over the joints' whole range.
GAIT_DEFAULTS = {"frames_per_action": 1, "hip_range": math.pi, "knee_range": math.pi}

log = logging.getLogger(__name__)


class AntSetup(Setup):
    settings: AntSettings
    adapter_version = (NAME, VERSION)
    scripted_defaults = GAIT_DEFAULTS
    script_suffixes = (".yaml", ".yml")
    # Symmetry halves what there is to learn. It is off elsewhere, where it would only surprise.
    training_defaults = {"symmetry": True}  # noqa: RUF012
    # The trots' own rhythm. They always lead with the same legs, so `symmetry` would blur them.
    copying_defaults = {"clock_hz": 3.0}  # noqa: RUF012

    def _configure(self, rig: Path | None, defaults: Mapping[str, object]) -> None:
        self.rig = None if rig is None else read_checked_rig(rig)
        defaults = {**_scene_of(self.rig), **defaults}
        self.settings = AntSettings.read(self.given, defaults, self.on)
        scene = self.settings.scene
        self.robot = load_robot(scene.robot)
        if not self.robot.is_symmetric:
            self.settings = AntSettings.read(self.given, defaults | {"symmetry": False}, self.on)
        self._require_fitting_adapter()
        self.robot_name, self.joint_names = self.robot.name, self.robot.joint_names
        self.arena = Arena(length=scene.arena_length, width=scene.arena_width)
        self.frame_rate = scene.frame_rate
        self.fit = self._read_fit()

    @property
    def batches(self) -> bool:
        return self.on == "twin" and self.settings.twin_reset.reset == "teleport"

    @property
    def label(self) -> str:
        if self.on == "twin":
            return f"{'fitted twin' if self.fit else 'twin'}, {self.settings.twin.engine}"
        emulator = self.settings.emulator
        unit = "poor unit" if emulator.condition == "poor" else "unit"
        return f"emulated, {unit} {emulator.unit}" if self.on == "emulator" else "device"

    @property
    def recipe(self) -> dict[str, Any]:
        digest = self.fit and f"{self.fit.fingerprint} (a digest of the fitted ranges)"
        return super().recipe | ({"fit": digest} if digest else {})

    @property
    def chosen(self) -> dict[str, object]:
        return {
            **(self.settings.scene.model_dump() if self.rig and self.on != "device" else {}),
            **(self.settings.twin_fit.model_dump() if self.fit else {}),
            **self.given,
        }

    def require_learnable(self) -> None:
        task = resolve(self.entry.implementation)
        if task.shows_goal and self.settings.adapter.state == "reference":
            raise InputError(
                f"The reference state holds no goal, so {self.entry.name} cannot be learnt from it."
            )

    def adapter(self, size: int) -> AntAdapter:
        return AntAdapter(self.robot, self.arena, size, self.frame_time, self.settings.adapter)

    def controller(self, name: str) -> Callable[[int], Controller]:
        robot = self.robot
        if name == "gait":
            return lambda size: Steering(robot, size)
        if name == "reference-gait":
            gait = trot(robot, REFERENCE_STYLE, MOVES["forward"])
        elif name in MOVES:
            gait = trot(robot, BRISK_STYLE, MOVES[name])
        else:
            gait = read_gait(Path(name), robot)
        scaled = gait.scaled(robot.is_hip, self.settings.episode.gait_hip_scale)
        return lambda size: OpenLoop(scaled, size)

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

    def _require_fitting_adapter(self) -> None:
        adapter, robot = self.settings.adapter, self.robot
        if adapter.symmetry and not robot.is_symmetric:
            raise InputError(
                f"symmetry=true needs legs in mirror-image pairs, which the {robot.name} lacks."
            )
        if adapter.feet and not can_have_foot_switches(robot):
            raise InputError(
                f"The board reads {FOOT_SWITCHES} foot switches, and the {robot.name} has "
                f"{len(robot.legs)} legs. Leave out feet=true."
            )

    def _read_fit(self) -> TwinFit | None:
        name, engine = self.settings.twin_fit.fit, self.settings.twin.engine
        if self.on != "twin" or name == STOCK_TWIN:
            return None
        fit = read_fit(Path(name).expanduser(), self.robot)
        if fit.engine != engine:
            log.warning("%s was fitted in %s, and is less exact in %s.", name, fit.engine, engine)
        return fit

    def task(self, size: int) -> Task:
        seconds = self.settings.episode.max_seconds
        return resolve(self.entry.implementation)(self.arena, size, seconds)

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
