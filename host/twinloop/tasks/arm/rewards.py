"""What the arm's tasks pay for. Each term is a measure from 0 to 1, times the task's weight."""

from collections.abc import Mapping
from itertools import pairwise

import numpy as np

from twinloop.core.arrays import Flags, Floats
from twinloop.core.channels import BIN, CUBE, GRIP, HOLDING, JOINT_LOADS, THROAT, TOUCHING, Signals
from twinloop.core.errors import InputError
from twinloop.robots.arm.table import BIN_HEIGHT, CUBE_RESTING, over_bin
from twinloop.tasks.arm import reference

Weights = Mapping[str, float]

# Each stage keeps all the terms of the one before, at the same weights.
TOUCH = {"approach": 3.0, "open": 1.0, "touch": 0.5, "success": 3.0}
TOUCH |= {"shove": -0.4, "strain": -0.1, "time": -0.02, "lost": -1.0}
GRASP = TOUCH | {"close": 1.0, "hold": 1.0, "lift": 2.0}
PLACE = GRASP | {"carry": 4.0, "unclench": 2.0, "release": 2.0, "withdraw": 2.0}

# Metres: the scales of the approach, of a shove that costs a whole weight, and of the carry.
FAR, NEAR, SHOVE, CARRY = 0.3, 0.04, 0.1, 0.45
# The approach leads down a funnel: this high over the cube when this far off to its side.
FUNNEL = ((0.012, 0.04), (0.0, 0.05))
# Closing the jaws pays in full this near to the funnel's foot, and not at all this far from it.
WITHIN_JAWS = ((0.018, 0.034), (1.0, 0.0))
# Lifting pays in full for clearing the bin's wall, and less again for going far higher.
LIFT = ((0, BIN_HEIGHT + 0.015, BIN_HEIGHT + 0.04, 0.2), (0, 1, 1, 0))
# Metres over a released cube at which the hand is clear of it.
WITHDRAWN = 0.07
# Shares of the stall torque, and rad/s. The driver stops a joint that stays blocked at 0.6.
STRAIN, BLOCKED_SPEED = ((0.45, 0.65), (0, 1)), 0.3
# The lift that the grasp task asks for.
LIFTED = 0.04


def require_no_shrinking(stages: Mapping[str, Weights]) -> None:
    """A policy that is paid less for what it has learnt unlearns it before it finds the rest."""
    for earlier, later in pairwise(stages):
        for term in {**stages[earlier], **stages[later]}:
            weight, now = (stages[name].get(term, 0.0) for name in (earlier, later))
            if now < weight:
                raise InputError(
                    f"{later} pays {now:g} for '{term}', less than the {weight:g} that {earlier} "
                    "trained on, so it would undo that stage. Use the default rewards, or train "
                    "this task alone with --set curriculum=false."
                )


def progress(sensed: Signals, opening: Floats, asked: Floats) -> dict[str, Floats]:
    """How far along each step of the job is. Only changes are paid, so dawdling earns nothing.

    `opening` is 0 for jaws as wide as the cube, and 1 for jaws that are open. `asked` is the
    jaws' command, from 0 for closed to 1 for open.
    """
    cube, holding = sensed[CUBE], sensed[HOLDING][:, 0] > 0
    offset = sensed[GRIP] - cube[:, :3]
    aside = np.hypot(offset[:, 0], offset[:, 1])
    distance = 1.5 * aside + np.abs(offset[:, 2] - np.interp(aside, *FUNNEL))
    nearness = 1 - (distance / FAR + np.tanh(distance / NEAR)) / 2
    to_bin = np.linalg.norm(sensed[BIN][:, :2] - cube[:, :2], axis=1)
    # Once the cube is over the bin, letting go must not take back what was earned on the way.
    delivered = over_bin(cube, sensed[BIN])
    got, within = holding | delivered, np.interp(distance, *WITHIN_JAWS)
    return {
        "approach": np.where(got, 1, nearness),
        "open": np.where(got, 1, np.maximum((1 + opening) / 2, within).clip(0, 1)),
        "close": np.where(got, 1, within * (1 - np.abs(opening)).clip(0, 1)),
        **delivery(to_bin, cube[:, 2] - CUBE_RESTING, offset[:, 2], asked, holding, delivered),
    }


def delivery(
    to_bin: Floats,
    height: Floats,
    hand_above: Floats,
    asked: Floats,
    holding: Flags,
    delivered: Flags,
) -> dict[str, Floats]:
    """The part of the progress that depends on where the bin is."""
    lift = np.where(delivered, 1, np.interp(height, *LIFT) * holding)
    return {
        "hold": 1.0 * (holding | delivered),
        "lift": lift,
        "carry": lift * (1 - to_bin / CARRY),
        # Easing a squeeze moves nothing at first. Unpaid, a learner may never find it, and knock
        # the cube out against the bin's wall instead, which works only with the twin's weak jaw.
        "unclench": delivered * asked.clip(0, 1),
        "release": 1.0 * (delivered & ~holding),
        "withdraw": (delivered & ~holding) * (hand_above / WITHDRAWN).clip(0, 1),
    }


def strain(sensed: Signals, joint_speeds: Floats) -> Floats:
    """Pressing on the table or the bin. The jaw is meant to press."""
    blocked = sensed[JOINT_LOADS] * (np.abs(joint_speeds) < BLOCKED_SPEED)
    return np.interp(blocked[:, :-1].max(axis=1), *STRAIN)


def reference_measures(sensed: Signals) -> dict[str, Floats]:
    """The reference pays these on every step."""
    cube, touching = sensed[CUBE], sensed[TOUCHING][:, 0]
    height = ((cube[:, 2] - CUBE_RESTING) / LIFTED).clip(0, 1)
    lifted = touching * (height > 0.1)
    to_bin = np.linalg.norm(sensed[BIN][:, :2] - cube[:, :2], axis=1)
    distance = np.linalg.norm(sensed[THROAT] - reference.marker(cube), axis=1)
    return {
        "approach": reference.approach(distance),
        "touch": touching,
        "lift": lifted * (2 + height) / 3,
        "carry": lifted * (1 - to_bin / CARRY).clip(0, 1),
        "over_bin": lifted * over_bin(cube, sensed[BIN]),
    }
