"""Take a cube from a moving belt, and lift it to a goal."""

from functools import cached_property
from typing import Self

import numpy as np
from pydantic import Field, model_validator

from twinloop.control.planning import ik
from twinloop.core.arrays import Floats, Indices
from twinloop.core.channels import CUBE, GRIP, HOLDING, JOINT_ANGLES, Reading, Signals
from twinloop.core.rotations import from_yaw
from twinloop.core.schema import Schema
from twinloop.core.seams import Score
from twinloop.robots.conveyor import CUBE_EDGE, Conveyor
from twinloop.robots.manipulator import Manipulator
from twinloop.robots.scene import CENTRE, start_of
from twinloop.tasks.progress import Progress

GOAL_RADIUS = 0.05
# A cube whose centre is higher than this is off the belt.
LIFTED = CUBE_EDGE
# Metres over which the hand comes to count as at the cube, and a grip as at its middle.
AT_CUBE, CENTRED = 0.025, 0.015
HELD_POSES = 128
WEIGHTS = {
    "reach": 10.0,
    "align": 1.0,
    "open": 1.0,
    "close": 1.0,
    "hold": 0.5,
    "lift": 25.0,
    "carry": 12.0,
    "time": -0.02,
    "success": 4.0,
    "failure": -3.0,
}


class ConveyorSettings(Schema):
    stage: int = Field(default=1, ge=1, le=3)
    # Seconds from the cube's passing the tunnel's exit in which it must be gripped.
    pick_window: float | None = Field(default=None, gt=0, le=60)
    max_seconds: float | None = Field(default=None, gt=0, le=3600)

    @model_validator(mode="after")
    def _window_follows_a_tunnel(self) -> Self:
        if self.pick_window and self.stage != 3:
            raise ValueError("pick_window runs from the tunnel's exit, so it needs stage=3")
        return self


class ConveyorPractice(Schema):
    """Starts that are meant for training."""

    # The share of episodes that begin with the cube in the hand, on its way to the goal.
    held_starts: float = Field(default=0, ge=0, le=1)
    # Put the cube on at the tunnel's exit, which spares the wait for a slow belt.
    head_start: bool = False


class Catch:
    sensors = frozenset({JOINT_ANGLES, CUBE, GRIP, HOLDING})
    shows_goal = True

    def __init__(
        self,
        arm: Manipulator,
        conveyor: Conveyor,
        size: int,
        settings: ConveyorSettings,
        practice: ConveyorPractice,
    ) -> None:
        self.max_seconds = settings.max_seconds or conveyor.seconds
        self._arm, self._conveyor, self._stage = arm, conveyor, settings.stage
        self._first_along = practice.head_start * (conveyor.tunnel[1] - CUBE_EDGE / 4)
        self._held_share = practice.held_starts
        self._window = settings.pick_window or np.inf
        self._exit = conveyor.tunnel[1] if settings.stage == 3 else -np.inf
        self._goal = np.tile(conveyor.goal, (size, 1)).astype(float)
        self._weights = WEIGHTS | ({"centring": conveyor.centring} if conveyor.centring else {})
        self._progress = Progress()
        self._out_for, self._caught = np.zeros(size), np.zeros(size, dtype=bool)

    def sample_start(self, count: int, rng: np.random.Generator) -> Floats:
        belt = self._conveyor
        across = rng.uniform(-belt.spread, belt.spread, count)
        place = belt.from_belt(np.column_stack([np.full(count, self._first_along), across]))
        if self._stage == 1:
            velocity, mass = np.tile([belt.speed, 0], (count, 1)), np.full(count, belt.mass)
        else:
            slowest, fastest = belt.speeds
            velocity = rng.uniform((slowest, -belt.drift), (fastest, belt.drift), (count, 2))
            mass = rng.uniform(*belt.masses, count)
        centre = np.column_stack([place, np.full(count, CUBE_EDGE / 2)])
        level = from_yaw(np.zeros(count))
        start = start_of(np.array(belt.start), centre, level, mass, velocity @ belt.axes)
        held = rng.random(count) < self._held_share
        if held.any():
            start[held, : CENTRE.stop] = rng.choice(self._held_poses, held.sum())
        return start

    @cached_property
    def _held_poses(self) -> Floats:
        """Each row has the joints, and then the centre of the cube between the fingers."""
        arm, belt, rng = self._arm, self._conveyor, np.random.default_rng(0)
        start = np.tile(belt.start[:-1], (HELD_POSES, 1))
        aside = belt.half_width / 2
        lowest = (belt.tunnel[1] + belt.waiting, -aside, CUBE_EDGE * 0.7)
        highest = (lowest[0] + aside, aside, belt.goal[2] - GOAL_RADIUS)
        points = rng.uniform(lowest, highest, (HELD_POSES, 3))
        points[:, :2] = belt.from_belt(points[:, :2])
        across = np.full(HELD_POSES, np.arctan2(-belt.axes[1, 1], -belt.axes[1, 0]))
        across += np.pi * (arm.hand(arm.chain.frames(start))[1][:, :2, 2] @ belt.axes[1] > 0)
        poses = ik.solve(arm, start, points, ik.pointing_down(across))
        grips = arm.hand(arm.chain.frames(poses))[0]
        return np.column_stack([poses, np.full(HELD_POSES, arm.holding), grips])

    def begin(self, rows: Indices, sensed: Signals, rng: np.random.Generator) -> None:
        self._out_for[rows], self._caught[rows] = 0, sensed[CUBE][rows, 2] > CUBE_EDGE * 0.6
        self._progress.begin(rows, self._measures(sensed))

    def goal(self, reading: Reading) -> Floats:
        return self._goal

    def score(self, sensed: Signals, elapsed: float) -> Score:
        belt, cube = self._conveyor, sensed[CUBE][:, :3]
        along, across = belt.on_belt(cube).T
        taken = (sensed[HOLDING][:, 0] > 0) | (cube[:, 2] > LIFTED)
        out = (along > self._exit) | self._caught
        # The step on which the cube comes out is the first of the window.
        self._out_for += elapsed * out
        late = ~self._caught & (self._out_for > self._window + 1e-9)
        self._caught |= taken & out
        off = ~taken & ((np.abs(across) > belt.half_width) | (along > belt.length))
        success = out & ~late & (np.linalg.norm(cube - self._goal, axis=1) < GOAL_RADIUS)
        endings = {
            "early": taken & ~out,
            "late": late,
            "success": success,
            # No policy could have caught these.
            "left_before_exit": off & ~out,
            "missed": off,
        }
        failure = endings["early"] | late | (off & out)
        measures = self._progress.made(self._measures(sensed))
        measures |= {"time": np.ones(len(cube)), "success": 1.0 * success, "failure": 1.0 * failure}
        return Score(
            terms={name: weight * measures[name] for name, weight in self._weights.items()},
            terminated=success | failure | off,
            truncated=np.zeros(len(cube), dtype=bool),
            success=success,
            endings=endings,
            metrics={},
        )

    def _measures(self, sensed: Signals) -> dict[str, Floats]:
        belt, cube, grip = self._conveyor, sensed[CUBE][:, :3], sensed[GRIP]
        to_go = self._exit - belt.on_belt(cube)[:, 0]
        allowed = (to_go < 0) | self._caught
        # Until the cube is out, the hand does best to wait for it by the exit.
        aim = cube.copy()
        aim[:, :2] += (np.maximum(to_go + belt.waiting, 0) * ~self._caught)[:, None] * belt.axes[0]
        opening, holding = self._arm.opening(sensed[JOINT_ANGLES]), allowed * sensed[HOLDING][:, 0]
        # A held cube that slips a little is no reason not to lift it.
        distance = (1 - holding) * np.linalg.norm(aim - grip, axis=1)
        there = allowed * np.exp(-((distance / AT_CUBE) ** 2))
        to_goal = np.linalg.norm(cube - self._goal, axis=1)
        measures = {
            "reach": -distance,
            "align": np.exp(-distance / AT_CUBE),
            "open": np.maximum(opening, there),
            "close": there * (1 - np.abs(2 * opening - 1)),
            "hold": holding,
            "lift": holding * np.minimum(cube[:, 2], belt.goal[2]),
            "carry": holding * (belt.length / 2 - to_goal),
        }
        if belt.centring:
            off_centre = (cube - grip)[:, :2] @ belt.axes[0]
            measures["centring"] = holding * np.exp(-((off_centre / CENTRED) ** 2))
        return measures
