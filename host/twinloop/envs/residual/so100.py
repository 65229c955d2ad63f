"""Puts an SO-100 at its bench, in the twin, on the emulator or on a device."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, ClassVar

import numpy as np

from twinloop.core.seams import Backend, Reset
from twinloop.envs.arm.settings import ArmCellSettings
from twinloop.envs.arm_cell import ArmCellSetup, WithBin
from twinloop.envs.residual.guided import GuidedSettings, GuidedSetup
from twinloop.robots.arm.table import BIN_CENTRE
from twinloop.robots.workbench import SO100_BENCH
from twinloop.tasks.residual.tasks import PracticeSettings

# The cap lets this small arm move its hand about this far.
PERTURBATION = 0.02


@dataclass(frozen=True)
class GuidedArmSettings(GuidedSettings, ArmCellSettings):
    practice: Annotated[PracticeSettings, "twin"]


class GuidedArmSetup(GuidedSetup, ArmCellSetup):  # type: ignore[misc]
    settings_type = GuidedArmSettings
    settings: GuidedArmSettings
    bench = SO100_BENCH
    training_defaults: ClassVar[Mapping[str, object]] = {
        "perturbation": 0.025,
        "head_start": True,
        "engine": "mujoco",
    }

    def _configure(self, rig: Path | None, defaults: Mapping[str, object]) -> None:
        super()._configure(rig, {"perturbation": PERTURBATION, "frames_per_action": 3, **defaults})
        self.practice = self.settings.practice
        spread = self.settings.episode.perturbation
        self.cube_region = np.add(self.bench.pick[:2], [[-spread], [spread]])

    def open(self, size: int, window: bool) -> tuple[Backend, Reset]:
        backend, reset = super().open(size, window)
        return backend, WithBin(reset, BIN_CENTRE)
