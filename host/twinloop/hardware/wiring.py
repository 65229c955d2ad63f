"""Where a walker is plugged in. A mistake elsewhere in its rig must not block a release."""

from pathlib import Path

from pydantic import ConfigDict, field_validator

from twinloop.core.files import read_toml
from twinloop.core.rig import SupplySection
from twinloop.core.schema import Schema

_LINK_KEYS = ("port", "baud", "framing", "address")


class _Board(Schema):
    model_config = ConfigDict(extra="ignore")

    port: str


class Wiring(Schema):
    model_config = ConfigDict(extra="ignore")

    board: _Board
    supply: SupplySection | None = None

    @field_validator("supply", mode="before")
    @classmethod
    def _link_alone(cls, supply: object) -> object:
        if not isinstance(supply, dict):
            return supply
        return {key: value for key, value in supply.items() if key.lower() in _LINK_KEYS}


def read_wiring(rig: Path) -> Wiring:
    return read_toml(rig, "rig file", Wiring)
