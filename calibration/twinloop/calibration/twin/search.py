"""Finds the twin whose replay comes nearest to the recordings, by robust least squares."""

from collections.abc import Callable, Sequence

import numpy as np
from scipy.optimize import least_squares

from twinloop.calibration.twin.replay import Replayer
from twinloop.calibration.twin.unknowns import Unknowns
from twinloop.calibration.twin.windows import Windows
from twinloop.core.arrays import Floats

# Footfalls make the cost rough. Wide differences see the slope under that, and narrower ones
# then finish. Each stage is a half-width, in the unknowns' units, and the most slopes it takes.
STAGES = ((1.1, 5), (0.5, 3))
# The pull toward the stock twin, which decides only what the recordings leave open.
PRIOR_WEIGHT = 1.5
# A gait looks much the same half a stride later, so the delay is scanned before the descent.
DELAYS_TRIED = 21


class Search:
    def __init__(self, replayer: Replayer, windows: Windows, unknowns: Unknowns) -> None:
        self._replayer, self._windows, self._unknowns = replayer, windows, unknowns

    def best(self, report: Callable[[float], None]) -> Floats:
        """`report` is told the share that is done."""
        vector = self._with_best_delay()
        for stage, (width, slopes) in enumerate(STAGES):
            vector = self._descend(
                vector, width, slopes, lambda share, at=stage: report((at + share) / len(STAGES))
            )
        return vector

    def _with_best_delay(self) -> Floats:
        names, bounds = self._unknowns.names, self._unknowns.bounds
        vectors = np.zeros((DELAYS_TRIED, len(names)))
        if "camera_delay" not in names:
            return vectors[0]
        vectors[:, names == "camera_delay"] = np.linspace(
            *bounds[:, names == "camera_delay"], DELAYS_TRIED
        )
        return vectors[np.abs(self._residuals(list(vectors))).sum(axis=1).argmin()]

    def _descend(
        self, start: Floats, width: float, slopes: int, report: Callable[[float], None]
    ) -> Floats:
        low, high = self._unknowns.bounds
        taken: list[Floats] = []

        def slope(moved: Floats) -> Floats:
            if len(taken) == slopes:
                raise _Spent(moved)
            steps = width * np.eye(len(start))
            ahead, behind = (np.clip(start + moved + s, low, high) for s in (steps, -steps))
            after, before = np.split(self._residuals([*ahead, *behind]), 2)
            taken.append(moved)
            report(len(taken) / slopes)
            return (after - before).T / np.diag(ahead - behind)

        try:
            # Counting from the start makes the first trust region one unit wide.
            return (
                start
                + least_squares(
                    lambda moved: self._residuals([start + moved])[0],
                    np.zeros_like(start),
                    slope,
                    bounds=(low - start, high - start),
                    loss="soft_l1",
                    ftol=1e-3,
                    xtol=1e-2,
                    max_nfev=4 * slopes,
                ).x
            )
        except _Spent as spent:
            return start + spent.args[0]

    def _residuals(self, vectors: Sequence[Floats]) -> Floats:
        windows, unknowns = self._windows, self._unknowns
        robots = [unknowns.robot(unknowns.values(vector)) for vector in vectors]
        motions = self._replayer.motions(windows.commands, robots)
        fitted = [
            windows.residuals(motion[windows.row], robot.camera_delay.item())
            for motion, robot in zip(motions, robots, strict=True)
        ]
        return np.hstack([fitted, PRIOR_WEIGHT * np.array(vectors)])


class _Spent(Exception):
    """Leaves the optimiser at its newest point, which is its best, before it asks for a slope."""
