"""An SO-100 or SO-101 at a task that was written for any arm."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from twinloop.core.arrays import Floats, Indices
from twinloop.core.channels import Reading
from twinloop.core.rotations import to_matrix, yaw_of
from twinloop.core.seams import Reset
from twinloop.envs.arm.setup import ArmSetup
from twinloop.robots.manipulator import manipulator_of
from twinloop.robots.scene import CENTRE, JOINTS, TURN


class ArmCellSetup(ArmSetup):
    # ArmCellSettings, with the task's own groups.
    settings: Any

    def _configure(self, rig: Path | None, defaults: Mapping[str, object]) -> None:
        super()._configure(rig, defaults)
        self.manipulator = manipulator_of(self.arm)


class WithBin:
    """A Reset that takes a scene's starts, for an arm whose own starts also place a bin."""

    def __init__(self, reset: Reset, bin_centre: Floats) -> None:
        self._reset, self._bin = reset, np.append(bin_centre, (0, 0))

    def to_start(self, rows: Indices, start: Floats) -> Reading:
        yaw, bins = yaw_of(to_matrix(start[:, TURN])), np.tile(self._bin, (len(rows), 1))
        own = np.column_stack([start[:, JOINTS], start[:, CENTRE], yaw, bins])
        return self._reset.to_start(rows, own)
