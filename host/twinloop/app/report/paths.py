"""Where the robot went, from whatever position its log holds."""

from collections.abc import Iterator, Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.patches import Rectangle

from twinloop.app.figures import Names, in_words, part_names
from twinloop.app.report.drawing import (
    BAD,
    CARD,
    FLOOR,
    GOOD,
    GRID,
    INK,
    Chart,
    canvas,
    colour,
    thinned,
)
from twinloop.app.report.runs import About, Episodes, Run, Trace
from twinloop.core.arena import Arena
from twinloop.core.arrays import Floats
from twinloop.core.channels import BIN, CUBE, GRIP, POSE
from twinloop.robots.arm.table import BIN_HEIGHT, BIN_SPAN
from twinloop.tasks.ant.tasks import FINISH_LINE, HALF_LANE

COURSES = ("ant/cross", "ant/sprint")
MAP_HEIGHT = 3.1
# Of a robot with no known position, this many values are drawn against time.
MOST_PARTS = 3


def path_charts(run: Run, episodes: Episodes) -> Iterator[Chart]:
    traces, about = [each for each in episodes.traces if len(each.times) > 1], episodes.about
    if not traces:
        return
    channels = [name for name in traces[0].reading if all(name in each.reading for each in traces)]
    if about.task == "ant/turn":
        yield _turns(run, traces)
    elif POSE.name in channels:
        yield _walks(run, about, traces)
    elif {GRIP.name, CUBE.name} <= set(channels):
        yield _reaches(run, traces, "The hand from above, and where the cube began", (1, 0))
        yield _reaches(run, traces, "The hand from the front", (1, 2))
    elif channels:
        yield from _against_time(run, about, traces, channels[0])


def _walks(run: Run, about: About, traces: Sequence[Trace]) -> Chart:
    with canvas(MAP_HEIGHT) as (axes, svg):
        draw_floor(axes, about)
        if about.task not in COURSES:
            _draw_goals(axes, np.array([trace.goal[:2] for trace in traces]))
        _draw_paths(axes, run, traces, [trace.reading[POSE.name] for trace in traces])
        return Chart(about.task, svg(), run)


def _turns(run: Run, traces: Sequence[Trace]) -> Chart:
    left = [np.degrees(each.goal[2] - each.reading[POSE.name][:, 2]) for each in traces]
    with canvas(MAP_HEIGHT) as (axes, svg):
        axes.axhline(0, color=GOOD, ls="--", lw=1)
        _draw_series(axes, run, traces, left)
        axes.set_ylabel("degrees")
        return Chart("The turn that is left", svg(), run)


def _reaches(run: Run, traces: Sequence[Trace], title: str, plane: tuple[int, int]) -> Chart:
    """`plane` holds the arm's axes that run across and up the chart."""
    kept = list(plane)
    cubes = np.array([trace.reading[CUBE.name][0, kept] for trace in traces])
    with canvas(MAP_HEIGHT) as (axes, svg):
        _draw_bin(axes, traces, kept)
        axes.plot(*cubes.T, "s", ms=7, mfc="none", mec=INK, mew=0.7)
        _draw_paths(axes, run, traces, [trace.reading[GRIP.name][:, kept] for trace in traces])
        axes.set(xlabel=f"{'xyz'[plane[0]]} (m)", ylabel=f"{'xyz'[plane[1]]} (m)")
        axes.set_aspect("equal", adjustable="datalim")
        # As someone who faces the arm sees it, and not mirrored.
        axes.yaxis.set_inverted(plane[1] == 0)
        return Chart(title, svg(), run)


def _against_time(run: Run, about: About, traces: Sequence[Trace], channel: str) -> Iterator[Chart]:
    names = Names(about.interface.joints, about.state_names)
    parts = part_names(channel, traces[0].reading[channel].shape[1], names)
    for index, part in enumerate(parts[:MOST_PARTS]):
        with canvas(MAP_HEIGHT) as (axes, svg):
            _draw_series(axes, run, traces, [each.reading[channel][:, index] for each in traces])
            yield Chart(f"{in_words(channel)}: {part}", svg(), run)


def _draw_bin(axes: Axes, traces: Sequence[Trace], plane: list[int]) -> None:
    if bins := [each.reading[BIN.name][0, :3] for each in traces if BIN.name in each.reading]:
        corner = np.median(bins, axis=0) - (BIN_SPAN / 2, BIN_SPAN / 2, 0)
        size = np.array([BIN_SPAN, BIN_SPAN, BIN_HEIGHT])
        axes.add_patch(Rectangle(tuple(corner[plane]), *size[plane], fill=False, edgecolor=GOOD))


def _draw_goals(axes: Axes, goals: Floats) -> None:
    axes.plot(*goals.T, "o", ms=8, mfc="none", mec=GOOD, mew=0.9)


def _draw_series(axes: Axes, run: Run, traces: Sequence[Trace], series: Sequence[Floats]) -> None:
    pairs = zip(traces, series, strict=True)
    _draw_paths(axes, run, traces, [np.column_stack([each.times, row]) for each, row in pairs])
    axes.set_xlabel("time (s)")


def _draw_paths(axes: Axes, run: Run, traces: Sequence[Trace], paths: Sequence[Floats]) -> None:
    """Each ends in a dot, or in a cross if it failed."""
    for path in paths:
        axes.plot(*thinned(path).T[:2], color=colour(run), lw=1, alpha=len(paths) ** -0.22)
    ends = np.array([path[-1, :2] for path in paths])
    succeeded, failed = ([each.success is side for each in traces] for side in (True, False))
    axes.plot(*ends[succeeded].T, "o", color=colour(run), ms=4, mec=CARD, mew=0.4)
    axes.plot(*ends[failed].T, "x", color=BAD, ms=4.5, mew=1.2)


def draw_floor(axes: Axes, about: About) -> None:
    axes.set(xlabel="x (m)", ylabel="y (m)", aspect="equal")
    length, width = about.settings.get("arena_length"), about.settings.get("arena_width")
    if isinstance(length, float) and isinstance(width, float):
        axes.grid(False)
        axes.spines[:].set_visible(False)
        axes.add_patch(Rectangle((0, 0), length, width, facecolor=FLOOR, edgecolor=GRID))
        axes.margins(0.01)
        if about.task in COURSES:
            draw_course(axes, Arena(length=length, width=width))


def draw_course(axes: Axes, arena: Arena) -> None:
    """The lane and the finish of the ant's two races."""
    sides = arena.width / 2 + np.array([-1, 1]) * HALF_LANE * arena.length
    axes.hlines(sides, 0, arena.length, BAD, "dotted", lw=1)
    axes.plot([FINISH_LINE * arena.length] * 2, sides, "--", color=GOOD, lw=1)
