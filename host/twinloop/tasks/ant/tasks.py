"""The ant's four tasks. The first two are the reference robot's, and count in arena lengths."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import replace
from typing import ClassVar

import numpy as np

from twinloop.core.arena import Arena
from twinloop.core.arrays import Flags, Floats, Indices, with_rows
from twinloop.core.channels import ORIENTATION, POSE, Reading, Signals
from twinloop.core.rotations import has_fallen, in_frame
from twinloop.core.seams import Score

# In arena lengths.
START_LINE, FINISH_LINE, HALF_LANE = 0.1, 0.8, 0.25
HEADING_SPREAD, WIDEST_HEADING = 0.4, 1.1
SUCCESS_REWARD, FAILURE_REWARD = 2.0, -1.0

# Every task stops a robot that is in danger: near the edge (m), tipped over, or twisted (rad).
EDGE_MARGIN = 0.015
TETHER_LIMIT = 2 * np.pi

# A goal counts once the robot has stayed this long within this distance (m) or angle (rad).
HOLD_TIME = 0.3
NEAR_GOAL, FACING_GOAL = 0.02, 0.1
# Progress to a goal earns 1 for this many metres or radians. Were it paid in arena lengths, the
# luck of an ending would drown it.
PAID_DISTANCE, PAID_ANGLE = 0.03, 0.3


class AntTask(ABC):
    sensors = frozenset({POSE})
    shows_goal = True
    # In the default arena. A task that roams the floor gets more time in a larger one.
    default_seconds: ClassVar[float]
    roams: ClassVar[bool] = True

    def __init__(self, arena: Arena, size: int, max_seconds: float | None = None) -> None:
        usual = Arena()
        larger = max(1, arena.length / usual.length, arena.width / usual.width)
        self.max_seconds = max_seconds or self.default_seconds * (larger if self.roams else 1)
        self._length, self._centre_line = arena.length, arena.width / 2
        self._middle = np.array([arena.length, arena.width]) / 2
        self._before: Floats = np.zeros((size, 3))
        self._goal: Floats = np.zeros((size, 3))
        self._held = np.zeros(size)

    def sample_start(self, count: int, rng: np.random.Generator) -> Floats:
        heading = np.clip(rng.normal(0, HEADING_SPREAD, count), -WIDEST_HEADING, WIDEST_HEADING)
        return np.column_stack([self._start_positions(count, rng), heading])

    def begin(self, rows: Indices, sensed: Signals, rng: np.random.Generator) -> None:
        pose = sensed[POSE][rows]
        self._before = with_rows(self._before, rows, pose)
        self._goal = with_rows(self._goal, rows, self._choose_goal(pose, rng))
        self._held[rows] = 0

    def goal(self, reading: Reading) -> Floats:
        return self._goal

    def aim_at(self, goal: Floats) -> None:
        self._goal = goal

    def score(self, sensed: Signals, elapsed: float) -> Score:
        before, after = self._before, sensed[POSE]
        self._before = after
        speed = in_frame(after[:, :2] - before[:, :2], before[:, 2])[:, 0] / elapsed
        failures = {
            "edge": (np.abs(after[:, :2] - self._middle) > self._middle - EDGE_MARGIN).any(axis=1),
            "tether": np.abs(after[:, 2]) > TETHER_LIMIT,
        }
        if ORIENTATION in sensed:
            failures["fell"] = has_fallen(sensed[ORIENTATION])
        failures |= self._failures(after)
        failed = np.logical_or.reduce(list(failures.values()))
        success = self._arrived(after, elapsed) & ~failed
        return self._settle_up(
            Score(
                terms=self._terms(before, after, speed),
                terminated=failed,
                truncated=success,
                success=success,
                endings={"success": success, **failures},
                metrics={"speed": speed},
            )
        )

    def _settle_up(self, score: Score) -> Score:
        """Arriving ends the episode for good, and either ending is paid for."""
        outcome = SUCCESS_REWARD * score.success + FAILURE_REWARD * score.terminated
        return replace(
            score,
            terms={**score.terms, "outcome": outcome},
            terminated=score.terminated | score.success,
            truncated=np.zeros_like(score.success),
        )

    def _held_for_long_enough(self, there: Flags, elapsed: float) -> Flags:
        self._held = (self._held + elapsed) * there
        return self._held >= HOLD_TIME - 1e-9

    def _failures(self, pose: Floats) -> Mapping[str, Flags]:
        return {}

    @abstractmethod
    def _start_positions(self, count: int, rng: np.random.Generator) -> Floats: ...

    @abstractmethod
    def _choose_goal(self, pose: Floats, rng: np.random.Generator) -> Floats: ...

    @abstractmethod
    def _arrived(self, pose: Floats, elapsed: float) -> Flags: ...

    @abstractmethod
    def _terms(self, before: Floats, after: Floats, speed: Floats) -> Mapping[str, Floats]: ...


class Cross(AntTask):
    """Walk the length of the arena without leaving the lane."""

    shows_goal = False
    # The reference allows 200 frames.
    default_seconds = 200 / 30

    def _start_positions(self, count: int, rng: np.random.Generator) -> Floats:
        return np.tile([START_LINE * self._length, self._centre_line], (count, 1))

    def _choose_goal(self, pose: Floats, rng: np.random.Generator) -> Floats:
        """The far end, well past the finish, so that nothing slows down for it."""
        return np.tile([self._length, self._centre_line, 0.0], (len(pose), 1))

    def _off_centre(self, pose: Floats) -> Floats:
        return np.abs(pose[:, 1] - self._centre_line) / self._length

    def _failures(self, pose: Floats) -> Mapping[str, Flags]:
        return {"lane": self._off_centre(pose) > HALF_LANE}

    def _arrived(self, pose: Floats, elapsed: float) -> Flags:
        return pose[:, 0] > FINISH_LINE * self._length

    def _terms(self, before: Floats, after: Floats, speed: Floats) -> Mapping[str, Floats]:
        return {
            "progress": (after[:, 0] - before[:, 0]) / self._length,
            "centring": self._off_centre(before) - self._off_centre(after),
        }


class Sprint(Cross):
    """Go as fast as possible along the heading, on the same course."""

    LOOK_AHEAD = 0.4

    def goal(self, reading: Reading) -> Floats:
        """A point that runs ahead on the centre line, so that the course seems endless."""
        goal = self._goal.copy()
        goal[:, 0] = reading[POSE][:, 0] + self.LOOK_AHEAD
        return goal

    def _terms(self, before: Floats, after: Floats, speed: Floats) -> Mapping[str, Floats]:
        return {"speed": speed / self._length}

    def _settle_up(self, score: Score) -> Score:
        """The finish only cuts the run short. Were it final, arriving would cost reward."""
        return score


class Goto(AntTask):
    """Walk to a point, facing any way, and stop there."""

    default_seconds = 6.0
    # Starts and goals lie in this middle share of the floor, and at least this far apart.
    REGION, SHORTEST_TRIP = 0.55, 0.15

    def _start_positions(self, count: int, rng: np.random.Generator) -> Floats:
        return self._middle * (1 + rng.uniform(-self.REGION, self.REGION, (count, 2)))

    def _choose_goal(self, pose: Floats, rng: np.random.Generator) -> Floats:
        goal = pose.copy()
        shortest = self.SHORTEST_TRIP * 2 * self._middle.min()
        while (near := _distance(goal, pose) < shortest).any():
            goal[near, :2] = self._start_positions(int(near.sum()), rng)
        return goal

    def _arrived(self, pose: Floats, elapsed: float) -> Flags:
        return self._held_for_long_enough(_distance(self._goal, pose) < NEAR_GOAL, elapsed)

    def _terms(self, before: Floats, after: Floats, speed: Floats) -> Mapping[str, Floats]:
        nearer = _distance(self._goal, before) - _distance(self._goal, after)
        return {"progress": nearer / PAID_DISTANCE}


class Turn(AntTask):
    """Turn on the spot to a heading, and stop there."""

    default_seconds = 6.0
    roams = False
    # Radians. Goals stay short of a half turn, so that the tether's twist is plain to see.
    SMALLEST_TURN, WIDEST_GOAL = 0.5, 2.8
    # Metres from where it began.
    WANDER_LIMIT = 0.1

    def _start_positions(self, count: int, rng: np.random.Generator) -> Floats:
        return np.tile(self._middle, (count, 1))

    def _choose_goal(self, pose: Floats, rng: np.random.Generator) -> Floats:
        goal = pose.copy()
        while (near := np.abs(goal[:, 2] - pose[:, 2]) < self.SMALLEST_TURN).any():
            goal[near, 2] = rng.uniform(-self.WIDEST_GOAL, self.WIDEST_GOAL, near.sum())
        return goal

    def _failures(self, pose: Floats) -> Mapping[str, Flags]:
        return {"wandered": _distance(self._goal, pose) > self.WANDER_LIMIT}

    def _arrived(self, pose: Floats, elapsed: float) -> Flags:
        facing = np.abs(self._goal[:, 2] - pose[:, 2]) < FACING_GOAL
        return self._held_for_long_enough(facing, elapsed)

    def _terms(self, before: Floats, after: Floats, speed: Floats) -> Mapping[str, Floats]:
        goal = self._goal
        nearer = np.abs(goal[:, 2] - before[:, 2]) - np.abs(goal[:, 2] - after[:, 2])
        return {
            "turning": nearer / PAID_ANGLE,
            "staying": (_distance(goal, before) - _distance(goal, after)) / PAID_DISTANCE,
        }


def _distance(first: Floats, second: Floats) -> Floats:
    return np.hypot(first[:, 0] - second[:, 0], first[:, 1] - second[:, 1])
