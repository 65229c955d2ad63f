"""A sweep's table and plot: the mean over seeds, with its confidence interval."""

import csv
import io
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter
from rich.table import Table
from rich.text import Text

from twinloop.app import figures
from twinloop.app.report.drawing import canvas, colour
from twinloop.app.report.runs import MAX_RUNS, Run
from twinloop.app.report.tables import Mean, names_in
from twinloop.core.names import printable
from twinloop.learn.sweep.cells import Labels, as_typed, in_words
from twinloop.learn.sweep.dispatch import Result

MOST_BARS, MOST_TICKS, LONGEST_NAME = 60, 12, 70
# The table lists this many seeds' own results.
MOST_LISTED = 5
SIGNIFICANT_FIGURES = 7
INTERVAL = f"{figures.CONFIDENCE:.0%} interval"


@dataclass(frozen=True)
class Row:
    labels: Labels
    # Where it ran.
    label: str
    # Each seed's figures.
    seeds: Sequence[Mapping[str, float]]
    means: Mapping[str, Mean]

    def values(self, measure: str) -> list[float]:
        return [each[measure] for each in self.seeds if measure in each]

    def interval(self, measure: str) -> tuple[float, float] | None:
        mean = self.means[measure]
        if mean.margin is None:
            return None
        low, high = mean.value - mean.margin, mean.value + mean.margin
        return (max(low, 0), min(high, 1)) if _is_share(measure) else (low, high)


def rows_of(results: Sequence[Result]) -> list[Row]:
    groups: defaultdict[tuple[Labels, str], list[Mapping[str, float]]] = defaultdict(list)
    for result in results:
        if result.figures:
            groups[result.cell.labels, result.label].append(result.figures)
    rows = []
    for (labels, label), seeds in groups.items():
        means = {n: Mean.of([each[n] for each in seeds if n in each]) for n in names_in(seeds)}
        rows.append(Row(labels, label, seeds, {n: m for n, m in means.items() if m}))
    return rows


def as_records(rows: Sequence[Row]) -> list[dict[str, object]]:
    records = []
    for row in rows:
        record: dict[str, object] = dict(row.labels)
        record |= {"label": row.label, "seeds": len(row.seeds)}
        for name, mean in row.means.items():
            low, high = row.interval(name) or (None, None)
            # A setting that varies may share its name with a figure.
            name = f"measured_{name}" if name in record else name
            record |= {name: mean.value, f"{name}_low": low, f"{name}_high": high}
        records.append(record)
    return records


def as_csv(rows: Sequence[Row]) -> bytes:
    records, file = as_records(rows), io.StringIO()
    writer = csv.DictWriter(file, names_in([*(dict(row.labels) for row in rows), *records]))
    writer.writeheader()
    writer.writerows(
        {key: _for_a_spreadsheet(value) for key, value in each.items()} for each in records
    )
    return file.getvalue().encode()


def as_table(rows: Sequence[Row], measure: str) -> Table:
    """An interval can hide that one seed failed, so a few seeds are listed as well."""
    keys = names_in(dict(row.labels) for row in rows)
    listed = all(len(row.seeds) <= MOST_LISTED for row in rows)
    places = list(dict.fromkeys(row.label for row in rows))
    headings = [*keys, _title(measure), INTERVAL, "Each seed" if listed else "Seeds"]
    caption = None if places[1:] else Text(f"Where: {places[0]}", "not italic not dim")
    table = Table(box=None, pad_edge=False, caption=caption, caption_justify="left")
    for heading in headings + ["Where"] * (caption is None):
        # Where there is too little room, a setting's name is still kept whole.
        whole = len(heading) if heading in keys else None
        table.add_column(Text(heading), overflow="fold", min_width=whole)
    means = [row.means[measure] for row in rows if measure in row.means]
    decimals = max(means, key=lambda mean: abs(mean.value)).decimals if means else 0

    def shown(value: float) -> str:
        return f"{value:.1%}".replace(".0%", "%") if _is_share(measure) else f"{value:.{decimals}f}"

    for row in rows:
        cells = [printable(as_typed(dict(row.labels).get(key, ""))) for key in keys]
        if mean := row.means.get(measure):
            ends = " to ".join(map(shown, row.interval(measure) or ()))
            values = row.values(measure)
            seeds = " ".join(map(shown, values)) if listed else str(len(values))
            cells += [shown(mean.value), ends, seeds]
        else:
            cells += ["", "", ""]
        table.add_row(*map(Text, cells + [row.label] * (caption is None)))
    return table


def as_png(rows: Sequence[Row], measure: str, title: str, lines: bool) -> bytes:
    """With `lines`, a number that every row has goes along the x axis. Otherwise each is a bar."""
    rows = [row for row in rows if measure in row.means]
    series = _series(rows) if lines else {}
    with canvas() as (small, _):
        # The report's style, on a figure that makes room for its own labels.
        figure = small.figure
        assert isinstance(figure, Figure)
        figure.clear()
        figure.set_layout_engine("constrained")
        axes = figure.add_subplot()
        axes.grid(color="0.9")
        axes.spines[:].set_color("0.7")
        if 0 < len(series) <= MAX_RUNS:
            figure.set_size_inches(7.5, 4.2)
            _draw_lines(axes, series, measure)
            measured: Axis = axes.yaxis
        else:
            figure.set_size_inches(7.5, 1.2 + 0.28 * min(len(rows), MOST_BARS))
            _draw_bars(axes, rows, measure)
            measured = axes.xaxis
        measured.set_label_text(f"{_title(measure)}: mean, {INTERVAL} and seeds (x)")
        if _is_share(measure):
            measured.set_major_formatter(PercentFormatter(1))
        places = dict.fromkeys(row.label.partition(",")[0] for row in rows)
        figure.suptitle(f"{printable(title)} ({', '.join(places)})")
        file = io.BytesIO()
        figure.savefig(file, format="png", dpi=130)
    return file.getvalue()


def _series(rows: Sequence[Row]) -> dict[Labels, list[Row]]:
    """By all their labels but the last, if that is the same numeric setting in every row."""
    last = [row.labels[-1] if row.labels else ("", "") for row in rows]
    if len({key for key, _ in last}) > 1 or any(isinstance(x, str | bool) for _, x in last):
        return {}
    series: defaultdict[Labels, list[Row]] = defaultdict(list)
    for row in sorted(rows, key=lambda row: row.labels[-1][1]):
        series[row.labels[:-1]].append(row)
    return series


def _draw_lines(axes: Axes, series: Mapping[Labels, Sequence[Row]], measure: str) -> None:
    ticks = sorted({float(row.labels[-1][1]) for rows in series.values() for row in rows})
    # Lines are set a little apart, so that their intervals do not hide each other.
    apart = (ticks[-1] - ticks[0]) / 150
    handles = []
    for index, (labels, rows) in enumerate(series.items()):
        x = [float(row.labels[-1][1]) + apart * (index - (len(series) - 1) / 2) for row in rows]
        y, reach = _points(rows, measure)
        shade = colour(Run(in_words(labels), index))
        axes.errorbar(x, y, reach, fmt="none", color=shade, elinewidth=0.8, alpha=0.4)
        handles += axes.plot(x, y, "o-", color=shade, ms=4)
        for place, row in zip(x, rows, strict=True):
            values = row.values(measure)
            axes.plot([place] * len(values), values, "x", color=shade, ms=3, mew=0.6)
        axes.set_xlabel(rows[0].labels[-1][0])
    if len(ticks) <= MOST_TICKS:
        axes.set_xticks(ticks)
    if len(series) > 1:
        names = [_name(labels) for labels in series]
        axes.legend(handles, names, loc="upper left", bbox_to_anchor=(1, 1), frameon=False)


def _draw_bars(axes: Axes, rows: Sequence[Row], measure: str) -> None:
    shown = rows[:MOST_BARS]
    x, reach = _points(shown, measure)
    axes.errorbar(x, range(len(shown)), xerr=reach, fmt="o", color=colour(Run("", 0)), ms=4)
    for place, row in enumerate(shown):
        values = row.values(measure)
        axes.plot(values, [place] * len(values), "x", color="0.25", ms=5, mew=0.8, zorder=3)
    axes.set_yticks(range(len(shown)), [_name(row.labels) for row in shown])
    axes.set_ylim(len(shown) - 0.4, -0.6)
    if len(rows) > len(shown):
        axes.set_ylabel(f"The first {len(shown)} of {len(rows)} rows")


def _points(rows: Sequence[Row], measure: str) -> tuple[list[float], list[list[float]]]:
    """The means, and how far their intervals reach below and above them."""
    means = [row.means[measure].value for row in rows]
    ends = [row.interval(measure) or (mean, mean) for row, mean in zip(rows, means, strict=True)]
    return means, [[abs(e[side] - m) for e, m in zip(ends, means, strict=True)] for side in (0, 1)]


def _is_share(measure: str) -> bool:
    return measure.endswith("_rate")


def _title(measure: str) -> str:
    name = measure.removeprefix("mean_")
    unit = figures.UNITS.get(name)
    return figures.in_words(name) + (f" ({unit})" if unit else "")


def _name(labels: Labels) -> str:
    name = printable(in_words(labels))
    return name if len(name) <= LONGEST_NAME else f"{name[: LONGEST_NAME - 1]}…"


def _for_a_spreadsheet(value: object) -> object:
    if isinstance(value, float):
        return f"{value:.{SIGNIFICANT_FIGURES}g}"
    # It would run such text as a formula.
    return f"'{value}" if isinstance(value, str) and value.startswith(tuple("=+-@\t\r")) else value
