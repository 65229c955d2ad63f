"""A fit at a glance: held-out paths beside simulated ones, and predicted against recorded moves."""

from dataclasses import replace

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from twinloop.calibration.twin.fitting import Fitted
from twinloop.calibration.twin.paths import simulated_paths
from twinloop.twin.variation import Ranges

# A blind replay drifts away from any one recording, so only each episode's start is drawn.
PATH_SECONDS, MOST_PATHS = 4.0, 100
RECORDED, STOCK, FITTED = "#222222", "#d95f02", "#1b6fb5"
MOVES = ("Ahead in 1 s (m)", "To the left in 1 s (m)", "Turn in 1 s (rad)")


def draw_fit(result: Fitted) -> Figure:
    figure = Figure(figsize=(10.5, 6.6), dpi=90, layout="constrained")
    rows = figure.add_gridspec(2, 1)
    paths = np.ravel(rows[0].subgridspec(1, 3).subplots(sharex=True, sharey=True))
    moves = np.ravel(rows[1].subgridspec(1, 3).subplots())
    fit = result.fit
    figure.suptitle(f"Held-out episodes ({fit.fitted_to}), and the twin in {fit.engine}")
    _draw_paths(list(paths), result)
    for column, axes in enumerate(moves):
        _draw_moves(axes, column, result)
    moves[0].legend(title="Mean error", loc="best", fontsize="small", title_fontsize="small")
    return figure


def _draw_paths(panels: list[Axes], result: Fitted) -> None:
    frames = round(PATH_SECONDS / result.model.frame_time)
    shown = [
        replace(each, commands=each.commands[:frames]) for each in result.held_out[:MOST_PATHS]
    ]
    recorded = [each.poses.values[each.poses.times <= each.seconds] for each in shown]
    drawings = [
        ("Recorded", RECORDED, recorded),
        ("Stock twin", STOCK, simulated_paths(result.model, Ranges(), shown)),
        ("Fitted twin", FITTED, simulated_paths(result.model, result.fit.ranges, shown)),
    ]
    for axes, (title, colour, paths) in zip(panels, drawings, strict=True):
        for path in paths:
            axes.plot(*path[:, :2].T, color=colour, lw=0.8, alpha=0.6)
        axes.set(title=title, xlabel="x (m)", ylabel="y (m)", aspect="equal")


def _draw_moves(axes: Axes, column: int, result: Fitted) -> None:
    quality, recorded = result.fit.quality, result.recorded[:, column]
    for name, colour, moves, error in (
        ("Stock", STOCK, result.stock, quality.error_before),
        ("Fitted", FITTED, result.fitted, quality.error_after),
    ):
        label = f"{name}: {error * 1e3:.1f} mm"
        axes.plot(recorded, moves[:, column], ".", color=colour, alpha=0.6, label=label)
    ends = np.array([recorded.min(), recorded.max()])
    axes.plot(ends, ends, color=RECORDED, lw=0.8)
    axes.set(title=MOVES[column], xlabel="Recorded", ylabel="Predicted")
