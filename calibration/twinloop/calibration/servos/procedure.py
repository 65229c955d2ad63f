"""Both passes in order, and what is saved when."""

from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass, replace
from pathlib import Path

from twinloop.calibration.bench import Bench
from twinloop.calibration.servos import prompts
from twinloop.calibration.servos.fit import TrimFit, fit_trims
from twinloop.calibration.servos.guided import GuidedPass
from twinloop.calibration.servos.jogging import confirm
from twinloop.calibration.servos.picture import draw
from twinloop.calibration.servos.survey import Survey, run_survey
from twinloop.calibration.servos.verdict import check_fit, check_reach, trimmed
from twinloop.calibration.store import (
    CalibrationRefused,
    check_destination,
    save_calibration,
    save_picture,
)
from twinloop.core.errors import InputError
from twinloop.core.guidance import Operator
from twinloop.hardware.connect import connect
from twinloop.hardware.servo_calibration import PulseMap, ServoCalibration


@dataclass(frozen=True)
class Outcome:
    calibration: ServoCalibration
    # Before the automatic pass.
    untrimmed: ServoCalibration
    fit: TrimFit | None
    previous: Path | None


def calibrate_servos(
    bench: Bench,
    operator: Operator | None,
    out: Path,
    label: str,
    start: ServoCalibration | None = None,
    refine: bool = True,
    on_progress: Callable[[int, int], None] = lambda done, total: None,
) -> Outcome:
    """The guided pass if there is an `operator`, then the automatic one if `refine`.

    Writes `out` only if the result is good. `label` says on the picture where it is from.
    """
    robot = bench.robot
    check_destination(out)
    origin = {"emulated": bench.emulated}
    if operator is None:
        untrimmed = (start or bench.calibrations().servos).model_copy(update=origin)
        if not untrimmed.joints:
            raise InputError(
                "The automatic pass refines a calibration, and there is none. Name one with "
                "--from, or leave out --only."
            )
    else:
        if refine:
            # A missing camera file should show now, and not after the user's work.
            bench.calibrations(ignoring="servos")
        start = (start or ServoCalibration()).model_copy(update=origin)
        untrimmed = _guide(bench, operator, start, out, label)
    check_reach(robot, untrimmed)
    calibration, fit = untrimmed, None
    if refine:
        if operator is not None:
            confirm(bench, operator, prompts.PLACE)
        fit = fit_trims(robot, survey_robot(bench, untrimmed, on_progress))
        try:
            check_fit(robot, fit)
            calibration = trimmed(robot, untrimmed, fit)
            check_reach(robot, calibration)
        except CalibrationRefused as refusal:
            picture = out.with_name(f"{out.stem}-refused.png")
            save_picture(picture, draw(robot, untrimmed, fit, f"Servos, refused ({label})"))
            raise CalibrationRefused(f"{refusal} See {picture}. {out} is unchanged.") from None
    previous = save_calibration(
        out, calibration, draw(robot, calibration, fit, f"Servos ({label})")
    )
    return Outcome(calibration, untrimmed, fit, previous)


def survey_robot(
    bench: Bench, servos: ServoCalibration, on_progress: Callable[[int, int], None]
) -> Survey:
    # What was known of the IMU is set aside, because it may have been moved since.
    servos = servos.model_copy(update={"imu": None})
    known = replace(bench.calibrations(ignoring="servos"), servos=servos, imu_forward=None)
    robot, arena = bench.robot, bench.arena
    with closing(
        connect(bench.parts(known), robot, arena, bench.frame_time, frozenset())
    ) as device:
        return run_survey(device, robot, arena, PulseMap(robot, servos).reach, on_progress)


def _guide(
    bench: Bench, operator: Operator, start: ServoCalibration, out: Path, label: str
) -> ServoCalibration:
    """The user's work gets a file of its own, so that nothing which follows can lose it."""
    guided, draft = GuidedPass(bench, operator, start), out.with_stem(f"{out.stem}-guided")
    options = f"--from {draft}"
    try:
        guided.run()
        options += " --only automatic"
    finally:
        if guided.calibration is not start:
            picture = draw(bench.robot, guided.calibration, None, f"Servos, by eye ({label})")
            save_calibration(draft, guided.calibration, picture)
            operator.tell(f"Your answers are saved. To carry on from them, use: {options}")
    return guided.calibration
