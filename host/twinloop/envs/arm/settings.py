"""The settings that `--set` takes for an arm."""

from dataclasses import dataclass
from typing import Annotated, Any

from pydantic import Field

from twinloop.core.schema import Schema
from twinloop.envs.settings import Settings
from twinloop.tasks.arm.adapter import ArmAdapterSettings
from twinloop.tasks.arm.tasks import ArmEpisodeSettings, StartSettings
from twinloop.twin.arm.backend import ArmTwinSettings


class ArmSceneSettings(Schema):
    """What a rig file says of a device."""

    robot: str = "so100"
    frame_rate: float = Field(default=30, ge=10, le=120)


class ArmEmulatorSettings(Schema):
    unit: int = Field(default=0, ge=0)


@dataclass(frozen=True)
class ArmCellSettings(Settings):
    """What every task on this arm has."""

    scene: Annotated[ArmSceneSettings, "twin", "emulator"]
    twin: Annotated[ArmTwinSettings, "twin"]
    emulator: Annotated[ArmEmulatorSettings, "emulator"]

    def in_force(self, on: str) -> dict[str, Any]:
        """A device has a scene too, which comes from its rig."""
        return dict(self.scene) | super().in_force(on)


@dataclass(frozen=True)
class ArmSettings(ArmCellSettings):
    episode: ArmEpisodeSettings
    adapter: ArmAdapterSettings
    starts: Annotated[StartSettings, "twin"]
