"""How a run's figures are named and how sure they are, for the summary, reports and videos."""

import math
from collections.abc import Sequence
from statistics import NormalDist
from typing import NamedTuple

UNITS = {"speed": "m/s"}
CONFIDENCE = 0.95
# The ant's speed is along its heading, and so can be negative.
_MEANINGS = {"speed": "Forward speed"}
_PARTS = {
    ("pose", 3): ("x", "y", "yaw"),
    ("orientation", 4): ("w", "x", "y", "z"),
    **{(name, 3): ("x", "y", "z") for name in ("turn_rate", "position", "grip", "throat")},
    **{(name, 4): ("x", "y", "z", "yaw") for name in ("cube", "cube_sighting", "bin")},
}


def in_words(name: str) -> str:
    return _MEANINGS.get(name) or name.replace("_", " ").capitalize()


class Names(NamedTuple):
    """What a log calls its robot's values."""

    joints: tuple[str, ...]
    states: tuple[str, ...]


def part_names(channel: str, count: int, names: Names) -> Sequence[str]:
    """A name for each of a channel's values."""
    if channel.startswith(("joint", "control")) and count == len(names.joints):
        return names.joints
    if channel == "state" and count == len(names.states):
        return names.states
    return _PARTS.get((channel, count)) or [str(index) for index in range(count)]


def success_interval(successes: int, episodes: int) -> tuple[float, float]:
    """Wilson's score interval, which stays honest with few episodes and near 0% or 100%."""
    z = NormalDist().inv_cdf((1 + CONFIDENCE) / 2)
    middle = successes + z**2 / 2
    half = z * math.sqrt(successes * (episodes - successes) / episodes + z**2 / 4)
    low, high = ((middle + side * half) / (episodes + z**2) for side in (-1, 1))
    return max(low, 0.0), min(high, 1.0)
