"""Reset as a controller: the robot walks to the start through its own backend."""

import numpy as np

from twinloop.control.controllers import Steering
from twinloop.core.arena import Arena
from twinloop.core.arrays import Floats, Indices
from twinloop.core.channels import JOINT_TARGETS, ORIENTATION, POSE, Reading, Signals
from twinloop.core.errors import OperatorNeeded
from twinloop.core.rotations import has_fallen
from twinloop.core.seams import Backend
from twinloop.robots.description import Robot

# Metres and radians. Stopping moves the robot a little, so it aims closer than it must end.
AIM_WITHIN = (0.008, 0.07)
ACCEPT_WITHIN = (0.015, 0.12)
# Long enough for the body to stop rocking and for a slow camera to show it.
SETTLE_TIME = 0.35
# Seconds without getting nearer, and seconds without usable readings, before asking for help.
STALL_TIME = 6.0
FAULT_TIME = 20.0
# A radian of turning takes about as long as this many metres of walking.
METRES_PER_RADIAN = 0.12
# A turn larger than this is made away from the walls, which the legs would sweep.
LARGE_TURN = 1.2
WALL_CLEARANCE = 0.13
# Bad trims make a robot drift as it trots, which holds it a little way from the start. After this
# many seconds without getting nearer, it aims past the start by this multiple of its error,
HELD_OFF_TIME, PUSH_GAIN = 0.6, 1.5
# smoothed over this many seconds. If that fails too, it settles for being this near.
PUSH_TIME = 2.0
SETTLE_WITHIN = (0.03, 0.25)
# Errors count up to these metres and radians: a blocked robot must not aim off the floor.
FAR_OFF = np.array([0.03, 0.03, 0.3])
# A robot that walks the wrong way could leave the table. It is stopped this many metres outside the
# arena, once it has lost this many metres of its best distance from the edge.
OUTSIDE, GROUND_LOST = 0.02, 0.05
SUSPECTS = "that the servos have power, and that each one turns the right way."


class WalkHome:
    def __init__(self, backend: Backend, robot: Robot, arena: Arena) -> None:
        self._backend = backend
        self._steering = Steering(robot, size=1)
        self._standing: Signals = {JOINT_TARGETS: robot.standing[None]}
        self._size = np.array([arena.length, arena.width])
        clearance = np.minimum(WALL_CLEARANCE, self._size / 2)
        self._open_floor = clearance, self._size - clearance

    def to_start(self, rows: Indices, start: Floats) -> Reading:
        reading = self._settle()
        nearest, nearest_at = np.inf, reading.time
        push, most_room = np.zeros_like(start), -np.inf
        while not _within(reading[POSE], start, ACCEPT_WITHIN):
            self._steering.reset(rows)
            while not reading.faults and not _within(reading[POSE], start, AIM_WITHIN):
                room = self._room(reading[POSE])
                most_room = max(most_room, room)
                if room < min(-OUTSIDE, most_room - GROUND_LOST):
                    raise self._give_up(f"It is walking out of the arena. Check {SUSPECTS}")
                distance, angle = _errors(reading[POSE], start)
                if distance + METRES_PER_RADIAN * angle < nearest - 0.002:
                    nearest, nearest_at = distance + METRES_PER_RADIAN * angle, reading.time
                elif reading.time - nearest_at > STALL_TIME:
                    return self._stalled(start)
                elif reading.time - nearest_at > HELD_OFF_TIME:
                    wanted = PUSH_GAIN * (start - reading[POSE]).clip(-FAR_OFF, FAR_OFF)
                    push += (wanted - push) * self._backend.frame_time / PUSH_TIME
                goal = start + push
                if angle > LARGE_TURN:
                    goal[:, :2] = np.clip(start[:, :2], *self._open_floor)
                command = self._steering.command(reading, goal, self._backend.frame_time)
                reading = self._step(command)
            interrupted, stopped_at = bool(reading.faults), reading.time
            reading = self._settle()
            if interrupted:
                # Time spent waiting out a fault is no sign of being stuck.
                nearest_at += reading.time - stopped_at
                # A hand may have put it anywhere meanwhile.
                most_room = -np.inf
        return reading

    def _room(self, pose: Floats) -> float:
        """To the nearest edge; negative outside."""
        return float(np.minimum(pose[0, :2], self._size - pose[0, :2]).min())

    def _stalled(self, start: Floats) -> Reading:
        reading = self._settle()
        if _within(reading[POSE], start, SETTLE_WITHIN):
            return reading
        distance, angle = _errors(reading[POSE], start)
        raise self._give_up(
            f"It has come no nearer for {STALL_TIME:.0f} s, and is {distance:.2f} m and "
            f"{np.degrees(angle):.0f} degrees away. Check that it is not stuck, {SUSPECTS}"
        )

    def _settle(self) -> Reading:
        """Stand still until the readings have been sound for a moment."""
        reading = self._step(self._standing)
        began = sound_since = reading.time
        while reading.faults or reading.time - sound_since < SETTLE_TIME:
            if reading.faults:
                sound_since = reading.time
                if reading.time - began > FAULT_TIME:
                    raise self._give_up(reading.faults[0])
            reading = self._step(self._standing)
        return reading

    def _step(self, command: Signals) -> Reading:
        reading = self._backend.step(command)
        if ORIENTATION in reading.values and has_fallen(reading[ORIENTATION])[0]:
            raise self._give_up("It has fallen over. Stand it on its feet.")
        return reading

    def _give_up(self, reason: str) -> OperatorNeeded:
        self._backend.park()
        return OperatorNeeded(f"The robot cannot walk to the start, and is parked. {reason}")


def _errors(pose: Floats, start: Floats) -> tuple[float, float]:
    x, y, yaw = (start - pose)[0]
    return float(np.hypot(x, y)), float(abs(yaw))


def _within(pose: Floats, start: Floats, tolerance: tuple[float, float]) -> bool:
    distance, angle = _errors(pose, start)
    return distance <= tolerance[0] and angle <= tolerance[1]
