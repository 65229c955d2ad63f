"""The arm's three tasks, with the reference's starts, tests and time limits."""

from abc import ABC, abstractmethod
from typing import ClassVar, Literal

import numpy as np
from pydantic import Field

from twinloop.core.arrays import Flags, Floats, Indices, with_rows
from twinloop.core.channels import (
    BIN,
    CUBE,
    GRIP,
    HOLDING,
    JOINT_ANGLES,
    JOINT_LOADS,
    JOINT_TARGETS,
    THROAT,
    TOUCHING,
    Reading,
    Signals,
)
from twinloop.core.schema import Schema
from twinloop.core.seams import Score
from twinloop.robots.arm.description import Arm
from twinloop.robots.arm.kinematics import JAW
from twinloop.robots.arm.table import (
    CUBE_RESTING,
    START_JOINTS,
    over_bin,
    reference_start,
)
from twinloop.tasks.arm import reference, rewards
from twinloop.tasks.arm.rewards import Weights
from twinloop.tasks.arm.starts import HeadStarts, vary_layout
from twinloop.tasks.progress import Progress

TOUCHING_DISTANCE = 0.05
# A placed cube has lain this low in the bin, slower than this and untouched, for this long.
ON_THE_FLOOR, SETTLED_SPEED, SETTLING_TIME = CUBE_RESTING + 0.01, 0.04, 0.5
# A cube that has been knocked outside these distances from the base cannot be picked up.
NEAREST, FURTHEST = 0.14, 0.45


class ArmEpisodeSettings(Schema):
    max_seconds: float | None = Field(default=None, gt=0, le=3600)
    rewards: Literal["progress", "reference"] = "progress"


class StartSettings(Schema):
    layout: Literal["reference", "varied"] = "reference"
    # The share of episodes that begin part of the way through. It is meant for training.
    head_starts: float = Field(default=0, ge=0, le=1)
    # Seconds that touching and grasping go on after success, so that the next stage starts from
    # a policy that knows to keep still there. It is meant for training too.
    linger: float = Field(default=0, ge=0, le=10)


class ArmTask(ABC):
    sensors = frozenset({JOINT_ANGLES, JOINT_LOADS, CUBE, BIN, GRIP, THROAT, TOUCHING, HOLDING})
    shows_goal = False
    default_seconds: ClassVar[float]
    lingers: ClassVar[bool] = True
    # Of the head starts, those with the cube in the hand already.
    carrying_share: ClassVar[float] = 0.0
    # By the name that the `rewards` setting takes.
    weights: ClassVar[dict[str, Weights]]

    def __init__(
        self, arm: Arm, size: int, settings: ArmEpisodeSettings, starts: StartSettings
    ) -> None:
        self.max_seconds = settings.max_seconds or self.default_seconds
        self._arm, self._starts, self._rewards = arm, starts, settings.rewards
        self._head_starts = HeadStarts(arm)
        self._cube: Floats = np.zeros((size, 3))
        self._angles: Floats = np.zeros((size, len(arm.joints)))
        self._progress = Progress()
        self._touched, self._settled = np.zeros(size, dtype=bool), np.zeros(size)
        self._since_success = np.zeros(size)

    def sample_start(self, count: int, rng: np.random.Generator) -> Floats:
        start = reference_start(self._arm, count, rng)
        if self._starts.layout == "varied":
            vary_layout(start, rng)
        draw, share = rng.random(count), self._starts.head_starts
        carrying = draw < share * self.carrying_share
        if (at_cube := (draw < share) & ~carrying).any():
            start[at_cube, START_JOINTS] = self._head_starts.joint_angles(start[at_cube], rng)
        if carrying.any():
            start[carrying] = self._head_starts.carrying(start[carrying], rng)
        return start

    def begin(self, rows: Indices, sensed: Signals, rng: np.random.Generator) -> None:
        self._cube = with_rows(self._cube, rows, sensed[CUBE][rows, :3])
        self._angles = with_rows(self._angles, rows, sensed[JOINT_ANGLES][rows])
        self._touched[rows], self._settled[rows], self._since_success[rows] = False, 0, 0
        self._progress.begin(rows, self._measure_progress(sensed))

    def goal(self, reading: Reading) -> Floats:
        return reading[BIN][:, :3]

    def score(self, sensed: Signals, elapsed: float) -> Score:
        cube = sensed[CUBE][:, :3]
        moved, self._cube = cube - self._cube, cube
        earlier = self._since_success > 0
        success = earlier | self._succeeded(
            sensed, np.linalg.norm(moved, axis=1) / elapsed, elapsed
        )
        self._since_success += elapsed * success
        over = self._since_success > self._starts.linger * self.lingers
        reach = np.hypot(cube[:, 0], cube[:, 1])
        lost = ((reach < NEAREST) | (reach > FURTHEST)) & (sensed[HOLDING][:, 0] == 0) & ~success
        if self._rewards == "reference":
            measures = rewards.reference_measures(sensed)
        else:
            measures = self._progress_made(sensed, moved, elapsed)
        measures |= {
            "time": 1.0 * ~earlier,
            "success": 1.0 * (success & ~earlier),
            "lost": 1.0 * lost,
        }
        return Score(
            terms={name: w * measures[name] for name, w in self.weights[self._rewards].items()},
            terminated=over | lost,
            truncated=np.zeros_like(success),
            success=success,
            endings={"success": success, "lost": lost},
            metrics={},
        )

    def _measure_progress(self, sensed: Signals) -> dict[str, Floats]:
        hand = self._arm.hand
        opening = (sensed[JOINT_ANGLES][:, JAW] - hand.holding) / (hand.open - hand.holding)
        asked = (sensed[JOINT_TARGETS][:, JAW] - hand.closed) / (hand.open - hand.closed)
        return rewards.progress(sensed, opening, asked)

    def _progress_made(self, sensed: Signals, moved: Floats, elapsed: float) -> dict[str, Floats]:
        turned, self._angles = sensed[JOINT_ANGLES] - self._angles, sensed[JOINT_ANGLES]
        measures = self._measure_progress(sensed)
        made = self._progress.made(measures)
        first_touch = _touches(sensed) & ~self._touched
        self._touched |= first_touch
        loose = (measures["hold"] == 0) & (made["hold"] == 0)
        return {
            **made,
            "touch": 1.0 * first_touch,
            "shove": loose * np.hypot(moved[:, 0], moved[:, 1]) / rewards.SHOVE,
            "strain": rewards.strain(sensed, turned / elapsed),
        }

    @abstractmethod
    def _succeeded(self, sensed: Signals, cube_speed: Floats, elapsed: float) -> Flags: ...


def _touches(sensed: Signals) -> Flags:
    distance = np.linalg.norm(sensed[THROAT] - reference.marker(sensed[CUBE]), axis=1)
    return (sensed[TOUCHING][:, 0] > 0) & (distance < TOUCHING_DISTANCE)


class Touch(ArmTask):
    default_seconds = 6.0
    weights: ClassVar = {"progress": rewards.TOUCH, "reference": reference.TOUCH}

    def _succeeded(self, sensed: Signals, cube_speed: Floats, elapsed: float) -> Flags:
        return _touches(sensed)


class Grasp(ArmTask):
    default_seconds = 8.0
    weights: ClassVar = {"progress": rewards.GRASP, "reference": reference.GRASP}

    def _succeeded(self, sensed: Signals, cube_speed: Floats, elapsed: float) -> Flags:
        lifted = sensed[CUBE][:, 2] >= CUBE_RESTING + rewards.LIFTED
        return lifted & (sensed[HOLDING][:, 0] > 0)


class PickPlace(ArmTask):
    default_seconds, lingers, carrying_share = 10.0, False, 0.8
    weights: ClassVar = {"progress": rewards.PLACE, "reference": reference.PLACE}

    def _succeeded(self, sensed: Signals, cube_speed: Floats, elapsed: float) -> Flags:
        cube = sensed[CUBE]
        lying = (cube[:, 2] < ON_THE_FLOOR) & (cube_speed < SETTLED_SPEED)
        placed = over_bin(cube, sensed[BIN]) & lying & (sensed[TOUCHING][:, 0] == 0)
        self._settled = (self._settled + elapsed) * placed
        return self._settled >= SETTLING_TIME - 1e-9
