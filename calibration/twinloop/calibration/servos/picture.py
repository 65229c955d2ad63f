"""The picture that is saved beside a servo calibration."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from twinloop.calibration.servos.fit import TrimFit
from twinloop.calibration.servos.verdict import observable_gains, observable_offsets
from twinloop.core.arrays import Flags, Floats
from twinloop.hardware.servo_calibration import PulseMap, ServoCalibration
from twinloop.robots.description import Robot


def draw(robot: Robot, calibration: ServoCalibration, fit: TrimFit | None, title: str) -> Figure:
    figure = Figure(figsize=(11, 7.5) if fit else (7, 4), layout="constrained")
    figure.suptitle(title)
    if fit is None:
        _travel(figure.subplots(), robot, calibration)
        return figure
    (offsets, gains), (travel, stances) = figure.subplots(2, 2)
    centre_errors = np.degrees([fit.offset, fit.offset_sigma])
    _errors(offsets, robot, centre_errors, observable_offsets(fit))
    offsets.set(title="Centre errors found, with 2 standard deviations", xlabel="degrees")
    _errors(gains, robot, 100 * np.array([fit.gain, fit.gain_sigma]), observable_gains(fit))
    gains.set(title="Gain errors found, with 2 standard deviations", xlabel="%")
    _travel(travel, robot, calibration)
    _stances(stances, fit)
    return figure


def _joint_rows(axes: Axes, robot: Robot) -> Floats:
    rows = np.arange(len(robot.joints), dtype=float)
    axes.set_yticks(rows, robot.joint_names)
    # The top row is left for the legend.
    axes.set_ylim(len(rows) - 0.5, -1.6)
    return rows


def _errors(axes: Axes, robot: Robot, found: Floats, observable: Flags) -> None:
    rows = _joint_rows(axes, robot)
    axes.axvline(0, color="0.8")
    for which, colour, label in ((observable, "C0", "observable"), (~observable, "C1", "vague")):
        if which.any():
            value, sigma = found[:, which]
            axes.errorbar(value, rows[which], xerr=2 * sigma, fmt="o", color=colour, label=label)
    axes.legend(loc="upper center", ncols=2)


def _travel(axes: Axes, robot: Robot, calibration: ServoCalibration) -> None:
    rows = _joint_rows(axes, robot)
    for (low, high), height, colour, label in (
        (np.degrees(robot.limits), 0.7, "0.85", "described"),
        (np.degrees(PulseMap(robot, calibration).reach), 0.35, "C0", "safe"),
    ):
        axes.barh(rows, high - low, height, left=low, color=colour, label=label)
    axes.plot(np.degrees(robot.standing), rows, "k|", markersize=14, label="standing")
    axes.use_sticky_edges = False
    axes.set(title="Travel", xlabel="degrees")
    axes.legend(loc="upper center", ncols=3)


def _stances(axes: Axes, fit: TrimFit) -> None:
    axes.plot(fit.misfit_before, ".", color="0.6", label="trims before")
    axes.plot(fit.misfit_after, ".", color="C0", label="trims after")
    if len(dropped := np.flatnonzero(~fit.used)):
        axes.plot(dropped, fit.misfit_after[dropped], "x", color="C3", label="dropped")
    axes.set(title="Misfit of each stance", xlabel="stance", ylabel="standard deviations")
    axes.set_ylim(0, 1.2 * axes.get_ylim()[1])
    axes.legend(loc="upper center", ncols=3)
