"""What a camera hands over, whether it is real or emulated."""

from dataclasses import dataclass
from typing import Protocol

from twinloop.core.arrays import Image


@dataclass(frozen=True, eq=False)
class Frame:
    """A grey or BGR image, and when it arrived on the host's clock."""

    image: Image
    time: float


class FrameSource(Protocol):
    def latest(self) -> Frame | None:
        """The newest frame, without waiting: the same object until another arrives."""

    def close(self) -> None:
        """Let go of the camera."""
