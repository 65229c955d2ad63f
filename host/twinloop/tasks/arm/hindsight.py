"""An episode that missed the bin, retold with the bin where the cube went."""

import numpy as np

from twinloop.core.arrays import Floats
from twinloop.robots.arm.table import BIN_HALF_INSIDE, BIN_HEIGHT, CUBE_EDGE
from twinloop.tasks.arm import rewards
from twinloop.tasks.arm.adapter import ASKED, CUBE_HEIGHT, FAR, HEIGHT, HELD, OVER_HAND, TO_GOAL
from twinloop.tasks.arm.tasks import SETTLING_TIME

# From the last step in the hand until the cube lies still.
FALLING_TIME = 0.35


def retell(observations: Floats, paid: Floats, dt: float) -> tuple[Floats, Floats, bool] | None:
    """The observations, the rewards and whether it ends in success, for so100/pick-place.

    The bin goes under the end of the last carry. There is no such story if the cube came there
    too low to clear the bin's wall, or had been there before, or if it reached the real bin.
    """
    to_bin, held = FAR * observations[:, TO_GOAL], observations[:, HELD] > 0
    height = HEIGHT * observations[:, CUBE_HEIGHT]
    if not held.any():
        return None
    last_held = held.nonzero()[0][-1]
    end = last_held + round((FALLING_TIME + SETTLING_TIME) / dt)
    to_bin, held, height = to_bin[: end + 1], held[: end + 1], height[: end + 1]
    hand_above = -FAR * observations[: end + 1, OVER_HAND]
    asked = (observations[: end + 1, ASKED] + 1) / 2
    to_new_bin = to_bin - to_bin[last_held]
    gap = np.abs(to_new_bin).max(axis=1)
    inside = gap < BIN_HALF_INSIDE
    at_wall = np.abs(gap - BIN_HALF_INSIDE) < CUBE_EDGE / 2
    arrival = int(inside.argmax())
    if (
        arrival == 0
        or not inside[arrival:].all()
        or (height[at_wall] < BIN_HEIGHT).any()
        or (np.abs(to_bin).max(axis=1) < BIN_HALF_INSIDE).any()
    ):
        return None

    def earned(offset: Floats) -> Floats:
        delivered = np.abs(offset).max(axis=1) < BIN_HALF_INSIDE
        distance = np.linalg.norm(offset, axis=1)
        measures = rewards.delivery(distance, height, hand_above, asked, held, delivered)
        return np.diff(sum(rewards.PLACE[name] * values for name, values in measures.items()))

    now = earned(to_new_bin)
    retold = paid[: len(now)] + now - earned(to_bin)
    # Over the bin, the terms for picking the cube up stay as they are.
    retold[arrival:] = now[arrival:] + rewards.PLACE["time"]
    success = len(now) == end
    retold[-1] += success * rewards.PLACE["success"]
    seen = observations[: end + 1].copy()
    seen[:, TO_GOAL] = to_new_bin / FAR
    return seen, retold, bool(success)
