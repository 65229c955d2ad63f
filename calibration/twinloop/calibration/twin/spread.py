"""Ranges round a fit, wide enough that the twin strays from it as far as the robot does."""

import numpy as np

from twinloop.calibration.twin.replay import Model, replay
from twinloop.calibration.twin.unknowns import FACTORS, Unknowns, Values
from twinloop.calibration.twin.windows import Windows
from twinloop.core.arrays import Floats
from twinloop.twin.variation import LIMITS, Ranges, Variation

# Two widths are set, as shares of the stock ranges: that of the trims, which decides how much
# robots veer, and that of all else, which decides their pace. Some width always stays, because
# no twin is exact and no servo stays as it was. Each row is (pace, trims).
NARROWEST, WIDEST = np.array([[0.3, 0.3], [1.0, 2.0]])
ROUNDS = 4
# Scatter is compared over stretches as long as a walk across the arena.
STRETCH_SECONDS = 3.0
AHEAD_AND_YAW = [0, 2]
# Here every window needs a robot of its own, at about 2 MB each in PyBullet.
MOST_ROBOTS = 256


def ranges_round(
    values: Values, unknowns: Unknowns, windows: Windows, model: Model, frame_age: float
) -> Ranges:
    keys = np.column_stack([windows.episode, windows.began // STRETCH_SECONDS])[:MOST_ROBOTS]
    commands = windows.commands[windows.row[:MOST_ROBOTS]]
    stretch = np.unique(keys, axis=0, return_inverse=True)[1].ravel()

    def misses(robots: Variation) -> Floats:
        poses = windows.predicted(replay(model, commands, robots), values["camera_delay"].item())
        found = windows.misses(poses)
        sums = [np.bincount(stretch, column) for column in found.T[AHEAD_AND_YAW]]
        return np.array(sums) / np.bincount(stretch)

    fitted = misses(unknowns.robot(values))
    widths = np.ones(2)
    for _ in range(ROUNDS):
        ranges = _ranges(values, widths, frame_age, model.frame_time)
        rng = np.random.default_rng(0)
        drawn = Variation.draw(ranges, stretch.max() + 1, len(model.robot.joints), rng)
        strays = misses(Variation(**{k: v[stretch] for k, v in vars(drawn).items()})) - fitted
        widths = np.clip(widths * fitted.std(axis=1) / strays.std(axis=1), NARROWEST, WIDEST)
    return _ranges(values, widths, frame_age, model.frame_time)


def _ranges(values: Values, widths: Floats, frame_age: float, frame_time: float) -> Ranges:
    stock, (pace, trims) = Ranges(), widths
    spans = {}
    for name, middle in values.items():
        low, high = getattr(stock, name)
        half = (high - low) / 2 * (trims if name == "offset" else pace)
        if name in FACTORS:
            half = half * middle / ((high + low) / 2)
        if name == "camera_delay":
            # The twin stamps a pose with the tick that reads it. A real frame has waited for
            # that tick, for anything up to a frame time as the two clocks slide.
            middle, half = middle + frame_age, frame_time / 2
        ends = np.column_stack([middle - half, middle + half]).clip(*LIMITS[name])
        spans[name] = ends.squeeze().round(4).tolist()
    return Ranges.model_validate(spans)
