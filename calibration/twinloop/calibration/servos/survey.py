"""The automatic pass's motion: hold each stance, and record what the camera and the IMU see."""

from collections.abc import Callable
from dataclasses import dataclass

import cv2
import numpy as np

from twinloop.calibration.servos.stances import choose_stances
from twinloop.control.controllers import Steering
from twinloop.core.arena import Arena
from twinloop.core.arrays import Floats, Indices
from twinloop.core.channels import JOINT_TARGETS, ORIENTATION, POSE, Reading
from twinloop.core.errors import OperatorNeeded
from twinloop.core.rotations import has_fallen
from twinloop.hardware.device import DeviceBackend
from twinloop.robots.description import Robot
from twinloop.vision.floor import ROBOT_ID
from twinloop.vision.search import search

STANCES = 96
# Places as shares of the arena, and headings. Turning tells a sloping floor from a crooked IMU,
# and moving tells the camera's errors from the marker's.
STATIONS = ((0.33, 0.4, 0.0), (0.67, 0.4, 1.4), (0.5, 0.62, -1.4))
ARRIVED_WITHIN = (0.03, 0.3)
# Metres that the robot may shuffle from its station before it walks back.
DRIFT = 0.07
# Metres from the arena's edge to the body's centre, at which the robot is parked.
EDGE = 0.07
# Seconds.
MOVE_TIME, SHAKE_TIME, SETTLE_TIME, HOLD_TIME = 0.3, 0.55, 0.3, 0.4
WALK_TIMEOUT, FAULT_TIMEOUT = 15.0, 5.0
# Feet that were dragged into place stay wedged by friction, and bend the servos by degrees.
# A fading shake lets them slip.
SHAKE_ANGLE, SHAKE_HZ = 0.16, 6.0


@dataclass(frozen=True)
class Survey:
    """One row for each stance that was held."""

    angles: Floats  # (N, joints), as commanded
    tripods: Indices  # (N, 3)
    yaw: Floats  # (N,)
    corners: Floats  # (N, 4, 2), the marker's, cast on the floor along the camera's rays
    camera: Floats  # (N, 3), its position
    imu: Floats  # (N, 2, 3), accelerometer and gyro; NaN where the IMU did not answer


def run_survey(
    backend: DeviceBackend,
    robot: Robot,
    arena: Arena,
    reach: Floats,
    on_progress: Callable[[int, int], None],
    count: int = STANCES,
) -> Survey:
    """`reach` (2, joints) holds the safe angles. The robot is parked however this ends."""
    stances, tripods = choose_stances(robot, reach, count)
    rows = []
    try:
        surveyor = _Surveyor(backend, robot, arena)
        for index, (stance, tripod) in enumerate(zip(stances, tripods, strict=True)):
            surveyor.go_to(index * len(STATIONS) // count)
            surveyor.take(stance)
            if (seen := surveyor.look()) is not None:
                rows.append((stance, tripod, *seen))
            on_progress(index + 1, count)
        surveyor.glide(robot.standing)
    finally:
        backend.park()
    if len(rows) < count / 2:
        raise OperatorNeeded(
            f"Only {len(rows)} of {count} stances were seen without a fault. Check the light on "
            "the marker and the servos' supply."
        )
    return Survey(*map(np.array, zip(*rows, strict=True)))


class _Surveyor:
    def __init__(self, backend: DeviceBackend, robot: Robot, arena: Arena) -> None:
        self._backend, self._robot = backend, robot
        self._size = np.array([arena.length, arena.width])
        self._station: int | None = None
        self._best_room = -np.inf
        self._reading = self._step(robot.standing)

    def go_to(self, station: int) -> None:
        goal = np.array([STATIONS[station]]) * (*self._size, 1)
        if station == self._station and self._off(goal)[0] < DRIFT:
            return
        self._station = station
        self.glide(self._robot.standing)
        steering, began = Steering(self._robot, size=1), self._reading.time
        while (self._off(goal) > ARRIVED_WITHIN).any():
            if self._reading.time - began > WALK_TIMEOUT:
                raise _stopped(f"It does not get where it is steered. {_CHECK_SERVOS}")
            command = steering.command(self._reading, goal, self._backend.frame_time)
            self._move(command[JOINT_TARGETS][0])

    def glide(self, angles: Floats) -> None:
        start = self._angles
        for share in self._shares(MOVE_TIME):
            self._move(start + share * (angles - start))

    def take(self, stance: Floats) -> None:
        self.glide(stance)
        phases = np.where(self._robot.is_hip, np.pi / 2 * np.arange(len(stance)), 0)
        for share in self._shares(SHAKE_TIME):
            wave = np.sin(2 * np.pi * SHAKE_HZ * SHAKE_TIME * share + phases)
            self._move(stance + SHAKE_ANGLE * (1 - share) * wave)
        for _ in self._shares(SETTLE_TIME):
            self._move(stance)

    def look(self) -> tuple[float, Floats, Floats, Floats] | None:
        """Yaw, corners, camera and IMU as in a Survey, or None if a fault spoiled them."""
        feed, pixels, motion = self._backend.feed, [], []
        for index, _ in enumerate(self._shares(HOLD_TIME)):
            if not self._move(self._angles):
                return None
            sample = self._backend.link.latest
            if sample is not None and sample.accel is not None:
                motion.append((sample.accel, sample.gyro))
            # Neighbouring frames add little, and a search of the whole frame is slow.
            if index % 4 == 3 and feed.frame is not None:
                pixels += [seen.corners for seen in search(feed.frame.image, [ROBOT_ID]).values()]
        if (floor := feed.tracker.floor) is None or not pixels:
            return None
        rays = floor.camera.rays(np.median(pixels, axis=0))
        corners = cv2.perspectiveTransform(rays[None], floor.ray_to_floor)[0]
        imu = np.mean(np.array(motion), axis=0) if motion else np.full((2, 3), np.nan)
        return self._reading[POSE][0, 2], corners, np.array(floor.camera_position), imu

    def _shares(self, seconds: float) -> Floats:
        frames = max(round(seconds / self._backend.frame_time), 4)
        return np.arange(1, frames + 1) / frames

    def _off(self, goal: Floats) -> Floats:
        x, y, yaw = (goal - self._reading[POSE])[0]
        return np.array([np.hypot(x, y), abs(yaw)])

    def _move(self, angles: Floats) -> bool:
        """One frame. After a fault it holds still until that clears, and returns False."""
        self._reading = first = self._step(angles)
        while self._reading.faults:
            if self._reading.time - first.time > FAULT_TIMEOUT:
                raise _stopped(self._reading.faults[0])
            self._reading = self._step(angles)
        return not first.faults

    def _step(self, angles: Floats) -> Reading:
        self._angles = angles
        reading = self._backend.step({JOINT_TARGETS: angles[None]})
        if ORIENTATION in reading.values and has_fallen(reading[ORIENTATION])[0]:
            raise _stopped(f"It has fallen over. {_CHECK_SERVOS}")
        place = reading[POSE][0, :2]
        room = min(place.min(), (self._size - place).min())
        self._best_room = max(self._best_room, room)
        # A robot that was put down near the edge may still walk away from it.
        if room < min(EDGE, self._best_room - ARRIVED_WITHIN[0]):
            raise _stopped(f"It was about to leave the arena. {_CHECK_SERVOS}")
        return reading


_CHECK_SERVOS = "Check the servos' supply, and each one's joint and direction in the guided pass."


def _stopped(reason: str) -> OperatorNeeded:
    return OperatorNeeded(f"The automatic pass has stopped, and the robot is parked. {reason}")
