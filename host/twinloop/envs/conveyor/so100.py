"""Puts an SO-100 at its belt, in the twin, on the emulator or on a device."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Annotated, ClassVar, Literal

import numpy as np

from twinloop.control.belt_hand import BeltHand
from twinloop.core.seams import Backend, Reset, Task
from twinloop.envs.arm.settings import ArmCellSettings
from twinloop.envs.arm_cell import ArmCellSetup, WithBin
from twinloop.envs.conveyor.riding import Riding
from twinloop.envs.entry import resolve
from twinloop.robots.arm.belt import Belt
from twinloop.robots.arm.description import Box
from twinloop.robots.conveyor import SO100_CONVEYOR
from twinloop.tasks.conveyor.adapter import NAME, VERSION, ConveyorAdapter, ConveyorAdapterSettings
from twinloop.tasks.conveyor.task import ConveyorPractice, ConveyorSettings
from twinloop.twin.arm.backend import ArmTwinSettings

FRAMES_PER_ACTION = 3
# A simulated table always has its bin, so it is put behind the arm.
BIN_AWAY = np.array([-0.5, 0.5])


class BeltTwinSettings(ArmTwinSettings):
    engine: Literal["mujoco"] = "mujoco"


@dataclass(frozen=True)
class ArmConveyorSettings(ArmCellSettings):
    episode: ConveyorSettings
    adapter: ConveyorAdapterSettings
    practice: Annotated[ConveyorPractice, "twin"]
    twin: Annotated[BeltTwinSettings, "twin"]


class ArmConveyorSetup(ArmCellSetup):
    settings_type = ArmConveyorSettings
    settings: ArmConveyorSettings
    adapter_version = (NAME, VERSION)
    training_defaults: ClassVar[Mapping[str, object]] = {
        "stage": 3,
        "head_start": True,
        "held_starts": 0.3,
    }

    def adapter(self, size: int) -> ConveyorAdapter:  # type: ignore[override]
        hand, timing = BeltHand(self.arm, SO100_CONVEYOR), (self.frame_time, FRAMES_PER_ACTION)
        chosen = self.settings.adapter
        return ConveyorAdapter(self.manipulator, hand, SO100_CONVEYOR, size, *timing, chosen)

    def task(self, size: int) -> Task:
        make, settings = resolve(self.entry.implementation), self.settings
        return make(self.manipulator, SO100_CONVEYOR, size, settings.episode, settings.practice)

    def open(self, size: int, window: bool) -> tuple[Backend, Reset]:
        covered = self.settings.episode.stage == 3
        backend: Backend
        reset: Reset
        # Imported late, so that the twin needs no OpenCV, and a device no physics engine.
        if self.on == "twin":
            from twinloop.twin.belt_arm import BeltArmTwin

            parts = self.arm, size, self.frame_time, self.settings.twin, window
            backend = reset = BeltArmTwin(*parts, SO100_CONVEYOR, covered)
        else:
            from twinloop.envs.arm.device import open_arm

            backend, reset = open_arm(self, window, belt=_belt(covered))
        riding = Riding(backend, WithBin(reset, BIN_AWAY), SO100_CONVEYOR)
        return riding, riding


def _belt(covered: bool) -> Belt:
    scene, (x, y) = SO100_CONVEYOR.scene(covered), SO100_CONVEYOR.direction
    length, width = np.abs(SO100_CONVEYOR.axes @ scene.surface.size[:2])
    roof = [scene.tunnel] if scene.tunnel else []
    tunnel = tuple(Box(centre=tuple(part.centre), size=tuple(part.size)) for part in roof)
    return Belt(tuple(scene.surface.centre[:2]), length, width, np.arctan2(y, x), tunnel)
