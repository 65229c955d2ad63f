"""Recordings cut into one-second windows, and how far a replay of each is from what was seen."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.ndimage import map_coordinates

from twinloop.calibration.twin.recordings import Recording, Samples
from twinloop.core.arrays import Floats, Indices
from twinloop.core.rotations import in_frame

WINDOW_SECONDS = 1.0
# The joints' state is never seen, but half a second of the commands before a window sets it.
LEAD_SECONDS = 0.5
# Moves over this time show the rhythm of a stride, and so the servos' speed and the delays.
BEAT_SECONDS = 0.1
# Metres from the marker to a foot. An error in yaw counts by how far it moves one.
REACH = 0.1
POSE_WEIGHTS = np.array([1.0, 1.0, REACH])
# What a good fit leaves, which weighs each kind of residual against the others: m, m and rad.
WINDOW_SCATTER, BEAT_SCATTER, ATTITUDE_SCATTER = 0.006, 0.005, 0.06
# A steady error adds up over an episode, where scatter averages out, so it weighs more.
STEADY_ERROR = 0.002
# Bounds memory when a fixed gait gives the same few windows over and over.
MOST_WINDOWS = 2000


@dataclass(frozen=True)
class Seen:
    """Values (windows, K, 3) at times (windows, K), in seconds since each window's lead began."""

    times: Floats
    values: Floats


class Windows:
    def __init__(self, recordings: Sequence[Recording], standing: Floats, most: int) -> None:
        """With more than `most` different windows, a random sample of them is kept."""
        self.frame_time = frame_time = recordings[0].frame_time
        length, lead = round(WINDOW_SECONDS / frame_time), math.ceil(LEAD_SECONDS / frame_time)
        self._beat = max(round(BEAT_SECONDS / frame_time), 1)
        places, commands = [], []
        for index, recording in enumerate(recordings):
            padded = np.vstack([np.tile(standing, (lead, 1)), recording.commands])
            last = len(recording.commands) - length
            for start in np.linspace(0, last, math.ceil(last / length) + 1).round().astype(int):
                places.append((index, start))
                commands.append(padded[start : start + lead + length])
        # A fixed gait repeats itself, and each different window is simulated only once.
        distinct, which = np.unique(commands, axis=0, return_inverse=True)
        chosen = np.sort(np.random.default_rng(0).permutation(len(distinct))[:most])
        kept = np.flatnonzero(np.isin(which.ravel(), chosen))
        kept = kept[:: math.ceil(len(kept) / MOST_WINDOWS)]
        self.commands: Floats = distinct[chosen]
        self.row: Indices = np.searchsorted(chosen, which.ravel()[kept])
        self.episode, starts = np.array(places)[kept].T
        self.began: Floats = starts * frame_time

        def seen(series: Sequence[Samples]) -> Seen:
            times, values = [], []
            for episode, began in zip(self.episode, self.began, strict=True):
                samples, ticks = series[episode], began + frame_time * np.arange(length + 1)
                newest = np.maximum(np.searchsorted(samples.times, ticks + 1e-4) - 1, 0)
                times.append(samples.times[newest] - began + lead * frame_time)
                values.append(samples.values[newest])
            return Seen(np.array(times), np.array(values))

        self.poses = seen([recording.poses for recording in recordings])
        attitudes = [recording.attitudes for recording in recordings if recording.attitudes]
        self.attitudes = seen(attitudes) if len(attitudes) == len(recordings) else None

    def __len__(self) -> int:
        return len(self.row)

    def predicted(self, motion: Floats, camera_delay: float) -> Floats:
        """The poses that the camera would have given, from a replay of the first N windows."""
        return self._sampled(motion[..., :3], self.poses.times[: len(motion)] - camera_delay)

    def misses(self, poses: Floats) -> Floats:
        """The error at each window's end: ahead, to the left and in yaw, all in metres."""
        return (whole_moves(poses) - whole_moves(self.poses.values[: len(poses)])) * POSE_WEIGHTS

    def residuals(self, motion: Floats, camera_delay: float) -> Floats:
        poses, beat = self.predicted(motion, camera_delay), self._beat
        beats = (_moves(poses, beat) - _moves(self.poses.values, beat)) * POSE_WEIGHTS
        misses = self.misses(poses)
        steady = np.broadcast_to(misses.mean(axis=0), misses.shape)
        parts = [misses / WINDOW_SCATTER, steady / STEADY_ERROR, beats / BEAT_SCATTER]
        if self.attitudes:
            simulated = self._sampled(motion[..., 2:], self.attitudes.times)
            turns = [a[:, beat:] - a[:, :-beat] for a in (simulated, self.attitudes.values)]
            parts.append(_turn_errors(*turns) / ATTITUDE_SCATTER)
        return np.concatenate([part.ravel() for part in parts])

    def _sampled(self, motion: Floats, times: Floats) -> Floats:
        """By splines: straight lines between frames would flatten a sway of 6 Hz."""
        at = np.broadcast_arrays(np.arange(len(times))[:, None], times / self.frame_time)
        columns = np.moveaxis(motion, -1, 0)
        return np.stack([map_coordinates(column, at, mode="nearest") for column in columns], -1)


def whole_moves(poses: Floats) -> Floats:
    """From each window's first pose to its last, as (windows, 3)."""
    return _moves(poses, poses.shape[1] - 1)[:, 0]


def mean_size(moves: Floats) -> float:
    return float(np.linalg.norm(moves, axis=1).mean())


def _moves(poses: Floats, apart: int) -> Floats:
    """Ahead, to the left and counter-clockwise, between poses that are `apart` samples apart."""
    before = poses[:, :-apart].reshape(-1, 3)
    moved = poses[:, apart:].reshape(-1, 3) - before
    moved[:, :2] = in_frame(moved[:, :2], before[:, 2])
    return moved.reshape(len(poses), -1, 3)


def _turn_errors(simulated: Floats, seen: Floats) -> Floats:
    """The IMU may be mounted facing any way, so tilts are first turned to agree best."""
    ours, theirs = (turns[..., 1] + 1j * turns[..., 2] for turns in (simulated, seen))
    tilt = ours * np.exp(1j * np.angle(np.vdot(ours, theirs))) - theirs
    return np.stack([simulated[..., 0] - seen[..., 0], tilt.real, tilt.imag])
