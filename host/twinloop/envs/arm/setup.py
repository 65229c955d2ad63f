"""Puts an arm together, for the twin, the emulator or a device."""

from collections.abc import Callable, Mapping
from contextlib import ExitStack
from pathlib import Path
from typing import Any, ClassVar

from twinloop.control.arm.expert import Expert
from twinloop.control.arm.hand import TiltingHand
from twinloop.core.channels import Channel
from twinloop.core.rig import read_arm_rig
from twinloop.core.seams import Backend, Controller, Reset, Task
from twinloop.envs.arm.believing import Believing
from twinloop.envs.arm.settings import ArmSettings
from twinloop.envs.assembly import Setup
from twinloop.envs.entry import resolve
from twinloop.robots.arm.description import load_arm
from twinloop.robots.arm.table import SPAWN
from twinloop.tasks.arm.adapter import NAME, VERSION, ArmAdapter
from twinloop.twin.arm.backend import ArmTwin


class ArmSetup(Setup):
    settings_type: ClassVar[Any] = ArmSettings
    settings: ArmSettings
    adapter_version = (NAME, VERSION)
    # The estimate of a hidden cube is only a guess.
    scores_on_truth = True
    # Where a person is asked to put the cube: the lowest x and y, then the highest.
    cube_region = SPAWN

    def _configure(self, rig: Path | None, defaults: Mapping[str, object]) -> None:
        self.rig = None if rig is None else read_arm_rig(rig)
        scene = {"robot": self.rig.robot} if self.rig else {}
        self.settings = self.settings_type.read(self.given, {**scene, **defaults}, self.on)
        self.arm = load_arm(self.settings.scene.robot)
        self.robot_name, self.joint_names = self.arm.name, self.arm.joint_names
        self.frame_rate = self.settings.scene.frame_rate

    @property
    def label(self) -> str:
        if self.on == "twin":
            return f"twin, {self.settings.twin.engine}"
        return (
            f"emulated, unit {self.settings.emulator.unit}" if self.on == "emulator" else "device"
        )

    @property
    def chosen(self) -> dict[str, object]:
        return {**({"robot": self.settings.scene.robot} if self.rig else {}), **self.given}

    def adapter(self, size: int) -> ArmAdapter:
        return ArmAdapter(self.arm, size, self.frame_time, self.settings.adapter)

    def controller(self, name: str) -> Callable[[int], Controller]:
        return lambda size: Expert(TiltingHand(self.arm))

    def task(self, size: int) -> Task:
        settings = self.settings
        return resolve(self.entry.implementation)(self.arm, size, settings.episode, settings.starts)

    def open(self, size: int, window: bool) -> tuple[Backend, Reset]:
        """The arm and its camera alone, with no estimate of the cube."""
        if self.on == "twin":
            twin = ArmTwin(self.arm, size, self.frame_time, self.settings.twin, window)
            return twin, twin
        # Imported late, so that the twin needs no OpenCV.
        from twinloop.envs.arm.device import open_arm

        return open_arm(self, window)

    def _backend(self, size: int, wanted: frozenset[Channel], window: bool) -> Backend:
        backend, reset = self.open(size, window)
        with ExitStack() as on_failure:
            on_failure.callback(backend.close)
            believing = Believing(self.arm, backend, reset)
            on_failure.pop_all()
        return believing

    def _reset(self, backend: Backend) -> Reset:
        assert isinstance(backend, Believing)
        return backend
