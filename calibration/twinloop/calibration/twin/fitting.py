"""From recordings to a fitted twin, judged on episodes that the search never saw."""

import logging
from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import dataclass

import numpy as np

from twinloop.calibration.store import CalibrationRefused
from twinloop.calibration.twin.camera_delay import measure_camera_delay
from twinloop.calibration.twin.recordings import Recording
from twinloop.calibration.twin.replay import Model, Replayer
from twinloop.calibration.twin.search import Search
from twinloop.calibration.twin.spread import ranges_round
from twinloop.calibration.twin.unknowns import Unknowns, Values
from twinloop.calibration.twin.windows import (
    POSE_WEIGHTS,
    WINDOW_SECONDS,
    Windows,
    mean_size,
    whole_moves,
)
from twinloop.core.arrays import Floats
from twinloop.twin.fit_file import Quality, TwinFit

# With this much or more, half of the episodes are held out, and with less a third.
PLENTY_SECONDS = 240.0
FEWEST_EPISODES, FEWEST_SECONDS = 3, 15.0
# Past this many different windows, more make a fit slower and hardly better.
MOST_SIMULATED = 128
# Metres in a second. Below it the robot has only shuffled.
LEAST_MOTION = 0.015
# A fit is refused if its error is above this share of the motion, or of the stock twin's error.
MOST_OF_MOTION, MOST_OF_STOCK_ERROR = 0.6, 1.05

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Fitted:
    fit: TwinFit
    model: Model
    held_out: Sequence[Recording]
    # Each held-out window's move, (windows, 3): as recorded, and as each twin predicts it.
    recorded: Floats
    stock: Floats
    fitted: Floats

    @property
    def objection(self) -> str:
        """Why the fit must not be used, or nothing."""
        quality = self.fit.quality
        missed = f"The fitted twin misses by {quality.error_after * 1e3:.0f} mm in a second"
        if quality.error_after > MOST_OF_MOTION * quality.motion:
            return (
                f"{missed}, in which the robot moves {quality.motion * 1e3:.0f} mm. Check that "
                "each servo drives the right joint the right way, that the marker faces forward, "
                "that the arena's size is right, and that the tether is slack."
            )
        if quality.error_after > MOST_OF_STOCK_ERROR * quality.error_before:
            return (
                f"{missed}, and the stock twin by only {quality.error_before * 1e3:.0f} mm. "
                "Keep the stock twin, or fit to more episodes."
            )
        return ""


def fit_twin(
    recordings: Sequence[Recording],
    source: str,
    model: Model,
    workers: int = 1,
    report: Callable[[float], None] = lambda share: None,
) -> Fitted:
    """`source` says what was recorded, and `report` is told the share that is done."""
    seen, held_out = split(recordings)
    standing = model.robot.standing
    windows, tests = (Windows(part, standing, MOST_SIMULATED) for part in (seen, held_out))
    recorded = whole_moves(tests.poses.values)
    motion = mean_size(recorded * POSE_WEIGHTS)
    if motion < LEAST_MOTION:
        raise CalibrationRefused(
            f"The robot moves only {motion * 1e3:.0f} mm in a second, which shows nothing of its "
            "servos. Check that they have power, and fit to episodes in which it walks."
        )
    camera_delay = measure_camera_delay(seen)
    if camera_delay is None and windows.attitudes:
        log.warning("The IMU and the camera disagree about turns, so the IMU is left out.")
        windows.attitudes = None
    unknowns, unfitted = Unknowns(standing, camera_delay), Unknowns(standing, None)
    frame_age = float(np.mean([recording.frame_age for recording in seen]))

    with closing(Replayer(model, workers)) as replayer:

        def predicted(values: Values, delay_after_arrival: float) -> Floats:
            (replayed,) = replayer.motions(tests.commands, [unknowns.robot(values)])
            delay = values["camera_delay"].item() - delay_after_arrival
            return whole_moves(tests.predicted(replayed[tests.row], delay))

        values = unknowns.values(Search(replayer, windows, unknowns).best(report))
        # The stock twin's camera delay runs up to the tick, and a fitted one up to the arrival.
        stock = predicted(unfitted.values(np.zeros(len(unfitted.names))), frame_age)
        fitted = predicted(values, 0.0)
        ranges = ranges_round(values, unknowns, windows, model, frame_age)
    before, after = (mean_size((moves - recorded) * POSE_WEIGHTS) for moves in (stock, fitted))
    fit = TwinFit(
        joints=model.robot.joint_names,
        engine=model.settings.engine,
        fitted_to=source,
        measured_camera_delay=camera_delay and round(camera_delay, 4),
        quality=Quality(
            motion=round(motion, 5), error_before=round(before, 5), error_after=round(after, 5)
        ),
        ranges=ranges,
    )
    return Fitted(fit, model, held_out, recorded, stock, fitted)


def split(recordings: Sequence[Recording]) -> tuple[list[Recording], list[Recording]]:
    """Episodes to fit to, and episodes held out. They alternate, as servos warm up and wear."""
    usable = [each for each in recordings if each.seconds >= WINDOW_SECONDS]
    seconds = sum(each.seconds for each in usable)
    if len(usable) < FEWEST_EPISODES or seconds < FEWEST_SECONDS:
        raise CalibrationRefused(
            f"There are {len(usable)} usable episodes, {seconds:.0f} s in all, and a fit needs "
            f"{FEWEST_EPISODES} and {FEWEST_SECONDS:.0f} s. An episode counts up to its first "
            f"fault, if that leaves {WINDOW_SECONDS:g} s or more."
        )
    every = 2 if seconds >= PLENTY_SECONDS else 3
    return [each for n, each in enumerate(usable) if n % every != 1], usable[1::every]
