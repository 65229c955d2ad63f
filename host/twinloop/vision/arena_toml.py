"""The arena file that `twinloop calibrate arena` writes."""

from pathlib import Path
from typing import Self

import numpy as np
from pydantic import Field, model_validator

from twinloop.core.arena import Arena
from twinloop.core.arrays import Floats
from twinloop.core.files import read_toml
from twinloop.core.schema import FormatVersion1, Schema, validate
from twinloop.vision.floor import order_problem

# Tasks keep to the rig's rectangle, so it must be about the size of the real floor.
MAX_SIZE_MISMATCH = 0.1

Point = tuple[float, float]
Vector = tuple[float, float, float]


class Markers(Schema):
    """Centres on the floor. Marker 3 is the origin."""

    marker_2: Point
    marker_5: Point
    marker_4: Point


class CameraPose(Schema):
    """For the record: the tracker works it out afresh, so that the camera may move."""

    position: Vector
    rotation: Vector  # as axis times angle, from the camera's frame to the arena's


class ArenaQuality(Schema):
    """`rms` is in pixels. Each `_sd` is one standard deviation, in metres."""

    stops: int
    rms: float
    layout_sd: float
    marker_height_sd: float


class ArenaFile(Schema):
    format_version: FormatVersion1 = 1
    emulated: bool = False
    marker_height: float = Field(ge=0, le=2)
    markers: Markers
    camera: CameraPose | None = None
    quality: ArenaQuality | None = None

    @property
    def layout(self) -> Floats:
        """(4, 2), in the order of CORNER_IDS."""
        markers = self.markers
        return np.array([(0, 0), markers.marker_2, markers.marker_5, markers.marker_4], float)

    @property
    def arena(self) -> Arena:
        """The nearest rectangle."""
        _, (length, _), (_, far), (_, near) = self.layout.tolist()
        return validate(Arena, {"length": length, "width": (far + near) / 2}, "The layout")

    def mismatch(self, stated: Arena) -> str:
        """What to change if a rig states another size; else nothing."""
        own = self.arena
        ratios = stated.length / own.length, stated.width / own.width
        if all(abs(ratio - 1) <= MAX_SIZE_MISMATCH for ratio in ratios):
            return ""
        return (
            f"The arena measures {own.length:.3f} by {own.width:.3f} m, but the rig says "
            f"{stated.length:g} by {stated.width:g}. Correct length and width under [arena]."
        )

    @model_validator(mode="after")
    def _runs_counter_clockwise(self) -> Self:
        if problem := order_problem(self.layout * (1, -1)):  # a frame's rows run downward
            raise ValueError(problem.removesuffix("."))
        return self


def read_arena(path: Path) -> ArenaFile:
    return read_toml(path, "arena file", ArenaFile)
