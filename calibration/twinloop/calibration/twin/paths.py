"""Whole episodes played on the twin as training meets it: robots drawn at random, and a camera."""

from collections.abc import Sequence
from contextlib import closing

import numpy as np

from twinloop.calibration.twin.recordings import Recording
from twinloop.calibration.twin.replay import Model
from twinloop.core.arrays import Floats
from twinloop.core.channels import JOINT_TARGETS, POSE
from twinloop.twin.variation import Ranges, Variation


def simulated_paths(
    model: Model, ranges: Ranges, recordings: Sequence[Recording], seed: int = 0
) -> list[Floats]:
    """For each recording, from its first pose, the poses (frames + 1, 3) that the loop reads."""
    size, joints = len(recordings), len(model.robot.joints)
    lengths = [len(recording.commands) for recording in recordings]
    commands = np.tile(model.robot.standing, (max(lengths), size, 1))
    for row, recording in enumerate(recordings):
        commands[: lengths[row], row] = recording.commands
    starts = np.array([recording.poses.values[0] for recording in recordings])
    robots = Variation.draw(ranges, size, joints, np.random.default_rng([seed, 1]))
    with closing(model.open(size)) as twin:
        twin.seed(seed)
        poses = [twin.place(np.arange(size), starts, robots)[POSE]]
        poses += [twin.step({JOINT_TARGETS: targets})[POSE] for targets in commands]
    return [path[: n + 1] for path, n in zip(np.stack(poses, axis=1), lengths, strict=True)]
