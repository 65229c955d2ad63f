"""One flat set of `--set` names, shared out among the parts that they configure."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal, TypeVar

from pydantic import Field

from twinloop.core.arena import Arena
from twinloop.core.errors import InputError
from twinloop.core.names import choices
from twinloop.core.schema import Schema, validate
from twinloop.tasks.ant.adapter import AdapterSettings
from twinloop.twin.backend import TwinSettings

PLACES = ("twin", "emulator", "device")
STOCK_TWIN = "stock"

S = TypeVar("S", bound=Schema)


class SceneSettings(Schema):
    """What a rig file says of a device."""

    robot: str = "ant"
    arena_length: float = Field(default=Arena().length, ge=0.3, le=20)
    arena_width: float = Field(default=Arena().width, ge=0.3, le=20)
    frame_rate: float = Field(default=30, ge=10, le=120)


class EpisodeSettings(Schema):
    max_seconds: float | None = Field(default=None, gt=0, le=3600)
    # Multiplies the hips of a gait file, as the reference robot's `speed` does.
    gait_hip_scale: float = Field(default=1, ge=0, le=5)


class TwinResetSettings(Schema):
    reset: Literal["teleport", "walk"] = "teleport"


class TwinFitSettings(Schema):
    # A file from 'twinloop calibrate twin', or "stock".
    fit: str = Field(default=STOCK_TWIN, min_length=1)


class EmulatorSettings(Schema):
    unit: int = Field(default=0, ge=0)
    # A poor unit has slow servos, a long camera delay, bad trims and a slippery floor.
    condition: Literal["good", "poor"] = "good"
    lens: Literal["ordinary", "fisheye"] = "ordinary"
    # Metres by which corner markers 4 and 5 may lie off the rectangle, each way.
    layout_error: float = Field(default=0, ge=0, le=0.04)
    supply: Literal["RD6006", "RD6006P", "RD6012", "RD6018", "DPS5005"] | None = None


_APPLIES_ON: dict[type[Schema], tuple[str, ...]] = {
    SceneSettings: ("twin", "emulator"),
    EpisodeSettings: PLACES,
    AdapterSettings: PLACES,
    TwinSettings: ("twin",),
    TwinResetSettings: ("twin",),
    TwinFitSettings: ("twin",),
    EmulatorSettings: ("emulator",),
}


@dataclass(frozen=True)
class Settings:
    scene: SceneSettings
    episode: EpisodeSettings
    adapter: AdapterSettings
    twin: TwinSettings
    twin_reset: TwinResetSettings
    twin_fit: TwinFitSettings
    emulator: EmulatorSettings

    def in_force(self, on: str) -> dict[str, Any]:
        groups = [group for group in vars(self).values() if on in _APPLIES_ON[type(group)]]
        return {key: value for group in (self.scene, *groups) for key, value in group}


def read_settings(given: Mapping[str, object], defaults: Mapping[str, object], on: str) -> Settings:
    """`given` comes from the user, and overrides `defaults` from a rig or a policy."""
    if on not in PLACES:
        raise InputError(f"Cannot run on '{on}'. {choices(on, PLACES)}")
    places = {key: where for group, where in _APPLIES_ON.items() for key in group.model_fields}
    for key in given:
        if key not in places:
            raise InputError(f"Unknown setting '{key}'. {choices(key, places)}")
        if on not in places[key]:
            raise InputError(
                f"The setting '{key}' applies on the {' and the '.join(places[key])}, "
                f"not on the {on}."
            )
    values = {**defaults, **given}

    def group(schema: type[S]) -> S:
        own = {key: values[key] for key in schema.model_fields if key in values}
        return validate(schema, own, "The settings")

    return Settings(
        group(SceneSettings),
        group(EpisodeSettings),
        group(AdapterSettings),
        group(TwinSettings),
        group(TwinResetSettings),
        group(TwinFitSettings),
        group(EmulatorSettings),
    )
