"""Reaching with the SO-100, in its twin, on the emulator or on a device. It needs no camera."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path

from twinloop.core.channels import Channel
from twinloop.core.seams import Backend
from twinloop.envs.arm.settings import ArmCellSettings
from twinloop.envs.arm.setup import ArmSetup
from twinloop.envs.optimal.setup import SystemSettings, SystemSetup
from twinloop.envs.settings import PLACES
from twinloop.tasks.optimal.servo_reach import ServoAdapter, ServoReach
from twinloop.tasks.optimal.so100_reach import So100Reach
from twinloop.tasks.optimal.task import GoalSettings

# Any task of the arm's own family opens the same arm.
SAME_ARM = "so100/touch"
HOLD = 0.5


@dataclass(frozen=True)
class ReachSettings(SystemSettings, ArmCellSettings):
    pass


class ArmReachSetup(SystemSetup):
    places = PLACES
    # The true angles, and not what the encoders make of them.
    scores_on_truth = True
    system: So100Reach

    def _configure(self, rig: Path | None, defaults: Mapping[str, object]) -> None:
        own = ReachSettings.read(self.given, {"hold": HOLD, **defaults}, self.on)
        given = {k: v for k, v in self.given.items() if k not in GoalSettings.model_fields}
        table = self._table = ArmSetup(SAME_ARM, self.on, given, rig, defaults)
        self.settings = replace(own, scene=table.settings.scene)
        self.arm, self.system = table.arm, So100Reach(table.arm)
        self.robot_name, self.joint_names = table.robot_name, table.joint_names
        self.frame_rate = self.system.frame_rate = table.frame_rate

    @property
    def label(self) -> str:
        return self._table.label

    @property
    def chosen(self) -> dict[str, object]:
        return self._table.chosen | self.given

    def adapter(self, size: int) -> ServoAdapter:
        return ServoAdapter(self.system, self.arm, size)

    def task(self, size: int) -> ServoReach:
        return ServoReach(self.arm, size, self.settings.goal)

    def _backend(self, size: int, wanted: frozenset[Channel], window: bool) -> Backend:
        if self.on == "twin":
            backend, self._resetter = self._table.open(size, window)
        else:
            # Imported late, so that the twin needs no OpenCV.
            from twinloop.envs.arm.device import open_arm

            backend, self._resetter = open_arm(self._table, window, needs_sight=False)
        return backend
