"""How a robot rests on three feet, and a set of such stances that tilt it every way.

The tilt and height of a body on three feet follow from its joint angles alone. Unlike its motion,
they owe nothing to friction, speed or delay, which are all unknown when servos are calibrated.
"""

from dataclasses import dataclass
from itertools import combinations

import numpy as np

from twinloop.core.arrays import Flags, Floats, Indices
from twinloop.core.errors import InputError
from twinloop.robots.description import Robot
from twinloop.robots.kinematics import Kinematics

CANDIDATES = 20_000
# Hips keep to this share of their range, so that neighbouring legs cannot meet.
HIP_SHARE = 0.7
# Margins for trims that are still several degrees out: a share of the weight, and metres.
LEAST_LOAD = 0.12
CLEARANCE = 0.008
LEAST_TILT = np.radians(5)
_NUDGE = 1e-4


@dataclass(frozen=True)
class Rest:
    """In the body's frame, for each of N stances."""

    feet: Floats  # (N, legs, 3)
    up: Floats  # (N, 3), square to the floor
    height: Floats  # (N,), of the body's origin


class Statics:
    def __init__(self, robot: Robot) -> None:
        self._robot, self._kinematics = robot, Kinematics(robot)
        self._in_leg = np.array(
            [[joint.leg == leg.name for joint in robot.joints] for leg in robot.legs], dtype=float
        )
        self._mounts = np.array([(*leg.mount, 0.0) for leg in robot.legs])

    def rest(self, angles: Floats, tripods: Indices, stretch: Floats | None = None) -> Rest:
        """`tripods` (N, 3) are the legs on the floor. `stretch` lengthens each link by a share."""
        ends = self._kinematics.segments(angles)
        weights = self._in_leg if stretch is None else self._in_leg * (1 + stretch)
        feet = self._mounts + weights @ (ends[:, :, 1] - ends[:, :, 0])
        a, b, c = np.take_along_axis(feet, tripods[:, :, None], axis=1).transpose(1, 0, 2)
        up = np.cross(b - a, c - a)
        up /= np.copysign(np.linalg.norm(up, axis=1), up[:, 2])[:, None]
        return Rest(feet, up, self._robot.body.foot_radius - (a * up).sum(axis=1))

    def loads(self, angles: Floats, tripods: Indices, rest: Rest) -> Floats:
        """The share of the weight on each foot of the tripod, (N, 3); negative if it would tip."""
        robot = self._robot
        masses = np.array([joint.mass for joint in robot.joints])
        moment = masses @ self._kinematics.segments(angles).mean(axis=2)
        centre = (moment + robot.body.mass * np.array(robot.body.centre_of_mass)) / robot.mass
        arms = np.take_along_axis(rest.feet, tripods[:, :, None], axis=1) - centre[:, None]
        spans = np.cross(np.roll(arms, 1, axis=1), np.roll(arms, 2, axis=1))
        areas = (spans * rest.up[:, None]).sum(axis=2)
        return areas / areas.sum(axis=1, keepdims=True)

    def torques(self, angles: Floats, tripods: Indices) -> Floats:
        """The floor's torque on each joint, (N, joints), in metres times the robot's weight."""
        rest = self.rest(angles, tripods)
        loads = np.zeros(rest.feet.shape[:2])
        np.put_along_axis(loads, tripods, self.loads(angles, tripods, rest), axis=1)
        moves = [
            self.rest(angles + nudge, tripods).feet - rest.feet
            for nudge in _NUDGE * np.eye(angles.shape[1])
        ]
        return np.einsum("jnlx,nx,nl->nj", moves, rest.up, loads) / _NUDGE


def choose_stances(robot: Robot, reach: Floats, count: int) -> tuple[Floats, Indices]:
    """Angles (count, joints) within `reach` (2, joints), and the legs (count, 3) that bear each."""
    low, high = np.where(robot.is_hip, reach * HIP_SHARE, reach)
    # Drawn mostly near the ends, which tell offset from gain best.
    shares = np.random.default_rng(0).beta(0.5, 0.5, (CANDIDATES, len(low)))
    angles = low + shares * (high - low)
    tripods = np.array(list(combinations(range(len(robot.legs)), 3)))
    judged = [_judge(robot, angles, tripod) for tripod in tripods]
    # A stance that could also come to rest on other feet would be ambiguous.
    unique = np.sum([possible for possible, _ in judged], axis=0) == 1
    rows = [np.flatnonzero(firm & unique) for _, firm in judged]
    in_turn = sorted((rank, k, row) for k, each in enumerate(rows) for rank, row in enumerate(each))
    if len(in_turn) < count:
        raise InputError(
            f"Within its safe ends the {robot.name} cannot stand tilted on three feet, which the "
            "automatic pass needs. Widen the ends, or use --only guided."
        )
    _, which, chosen = np.array(in_turn[:count]).T
    return angles[chosen], tripods[which]


def _judge(robot: Robot, angles: Floats, tripod: Indices) -> tuple[Flags, Flags]:
    """Whether each stance might rest on these feet, and whether it does so firmly and usefully."""
    statics, tripods = Statics(robot), np.tile(tripod, (len(angles), 1))
    rest = statics.rest(angles, tripods)
    load = statics.loads(angles, tripods, rest).min(axis=1)
    gaps = (rest.feet * rest.up[:, None]).sum(axis=2) + rest.height[:, None]
    gap = np.delete(gaps, tripod, axis=1).min(axis=1, initial=np.inf) - robot.body.foot_radius
    level = rest.up[:, 2]
    underside = robot.body.height / 2 * level + robot.body.radius * np.sqrt(1 - level**2)
    clear = (gap > CLEARANCE) & (rest.height - underside > CLEARANCE / 2)
    firm = clear & (load > LEAST_LOAD) & (level < np.cos(LEAST_TILT))
    return (gap > 0) & (load > -LEAST_LOAD / 2), firm
