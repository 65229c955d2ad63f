"""twinloop sweep"""

from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from twinloop.app.console import JsonFlag, notes, print_json, progress, results
from twinloop.core.errors import TwinloopError
from twinloop.core.names import printable

if TYPE_CHECKING:
    from twinloop.learn.sweep.cells import Cell
    from twinloop.learn.sweep.dispatch import Result
    from twinloop.learn.sweep.sweeping import Outcome, Sweep

TABLE_NAME, PLOT_NAME = "table.csv", "plot.png"


def sweep(
    file: Annotated[Path, typer.Argument(help="A TOML file of seeds, settings and conditions.")],
    out: Annotated[
        Path | None, typer.Option(help="A folder for the results. By default, under runs/.")
    ] = None,
    only: Annotated[
        Literal["train", "evaluate"] | None, typer.Option(help="Leave the other stage out.")
    ] = None,
    force: Annotated[bool, typer.Option("--force", help="Do finished cells again.")] = False,
    workers: Annotated[int | None, typer.Option(help="Processes. By default, every core.")] = None,
    scheduler: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="Run on this Dask scheduler's workers.")
    ] = None,
    check: Annotated[
        bool, typer.Option("--check", help="Check the file, and run nothing.")
    ] = False,
    as_json: JsonFlag = False,
) -> None:
    """Compare settings over seeds, or search for the best. The same command again carries on.

    'twinloop examples' writes some files to start from.

    Example: twinloop sweep sweeps/ant-history.toml
    """
    from twinloop.learn.sweep.sweeping import Sweep

    chosen = Sweep(file)
    if check:
        if as_json:
            print_json({"size": chosen.size})
        else:
            results.print(f"{file} is sound, and has {chosen.size:,} cells.")
        return
    out = out or Path("runs", file.stem)
    with progress() as bar:
        line = bar.add_task(f"Sweeping {file.name}", total=chosen.size)
        trainings = count(1)

        def report(result: "Result") -> None:
            bar.advance(line)
            if result.problem or not notes.is_terminal:
                place = f"{bar.tasks[0].completed:.0f} of {chosen.size}"
                notes.print(printable(f"{place}: {result.cell.name}. {result.problem}".strip()))

        # Evaluations queue behind the trainings, so it can be long before any cell is finished.
        def report_training(cell: "Cell") -> None:
            number = next(trainings)
            bar.update(line, description=f"Sweeping {file.name}, {number} trained")
            if not notes.is_terminal:
                notes.print(printable(f"Training {number} is done, for {cell.name}."))

        outcome = chosen.run(
            out,
            only=only,
            force=force,
            workers=workers,
            scheduler=scheduler,
            report=report,
            report_training=report_training,
        )
    _sum_up(chosen, outcome, out, only != "train", as_json)
    if failed := sum(bool(result.problem) for result in outcome.results):
        raise TwinloopError(
            f"{failed} of {len(outcome.results)} cells have no result, for the reasons above. "
            "The others are kept."
        )


def _sum_up(chosen: "Sweep", outcome: "Outcome", out: Path, evaluated: bool, as_json: bool) -> None:
    from twinloop.app import sweep_summary as summary
    from twinloop.core.files import write_atomically
    from twinloop.learn.sweep.cells import in_words

    measure, search = chosen.file.measure, chosen.file.search
    rows = summary.rows_of(outcome.results) if evaluated else []
    if search:
        rows = [row for row in rows if measure in row.means]
        rows.sort(key=lambda row: row.means[measure].value, reverse=search.goal == "highest")
    table, plot = out / TABLE_NAME, out / PLOT_NAME
    if rows:
        write_atomically(table, summary.as_csv(rows))
        write_atomically(plot, summary.as_png(rows, measure, chosen.path.stem, lines=not search))
    if as_json:
        done = {"trainings": outcome.trainings, "evaluations": outcome.evaluations}
        files = {"table": str(table) if rows else None, "plot": str(plot) if rows else None}
        cells = [_described(result) for result in outcome.results]
        found = {"rows": summary.as_records(rows), "cells": cells, "best": outcome.best}
        print_json({"out": str(out), **done, **files, **found})
        return
    if rows:
        results.print(summary.as_table(rows, measure))
    if outcome.best:
        results.print(f"Best: {in_words(tuple(outcome.best.items()))}")
    results.print(
        f"Trained {outcome.trainings} and evaluated {outcome.evaluations} this time. "
        + (f"Wrote {table} and {plot}." if rows else f"The work is in {out}.")
    )


def _described(result: "Result") -> dict[str, object]:
    return {
        "settings": dict(result.cell.labels),
        "seed": result.cell.seed,
        "policy": result.policy and str(result.policy),
        "label": result.label,
        "figures": result.figures,
        "problem": result.problem or None,
    }
