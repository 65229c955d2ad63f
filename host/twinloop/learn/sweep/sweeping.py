"""Runs a sweep file."""

import statistics
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, islice
from pathlib import Path

from twinloop.core.errors import InputError
from twinloop.core.names import choices
from twinloop.core.policy_file import Interface
from twinloop.learn.sweep.cells import Cell, Grid, in_words
from twinloop.learn.sweep.dispatch import Dispatcher, Only, Result
from twinloop.learn.sweep.file import Search, Value, read_sweep
from twinloop.learn.sweep.processes import Submit, local_workers
from twinloop.learn.sweep.store import Store
from twinloop.learn.sweep.work import check_evaluation, check_training
from twinloop.learn.workers import worker_count


@dataclass(frozen=True)
class Outcome:
    results: list[Result]
    # How many were done this time. The rest had been done before.
    trainings: int
    evaluations: int
    # Of a search.
    best: Mapping[str, Value] | None


class Sweep:
    """Refuses a file at once if any cell's settings would be refused later."""

    def __init__(self, path: Path) -> None:
        self.path, self.file = path, read_sweep(path)
        self._grid = Grid(self.file, path.parent)
        trials: Sequence[Mapping[str, Value]] = [{}]
        if self.file.search:
            from twinloop.learn.sweep.search import extremes

            trials = extremes(self.file.search)
        try:
            self._check([cell for trial in trials for cell in self._grid.cells(trial)])
        except InputError as error:
            raise InputError(f"In the sweep file {path}: {error}") from error

    @cached_property
    def size(self) -> int:
        """In cells."""
        return len(self._grid.cells()) * (self.file.search.trials if self.file.search else 1)

    def run(
        self,
        out: Path,
        *,
        only: Only = None,
        force: bool = False,
        workers: int | None = None,
        scheduler: str | None = None,
        report: Callable[[Result], None] = lambda result: None,
        report_training: Callable[[Cell], None] = lambda cell: None,
    ) -> Outcome:
        """A cell that fails does not stop the others. Its result says why."""
        search = self.file.search
        if search and only == "train":
            raise InputError("A search chooses by its evaluations, so it cannot only train.")
        with _workers(workers, scheduler) as submit:
            dispatcher = Dispatcher(submit, Store(out), only, force, report, report_training)
            if search:
                results, best = self._search(search, dispatcher)
            else:
                results, best = dispatcher.results(self._grid.cells()), None
        if only != "train":
            self._require_measure(results)
        done = Counter(dispatcher.done.values())
        return Outcome(results, done["training"], done["evaluation"], best)

    def _check(self, cells: Sequence[Cell]) -> None:
        made_for: dict[str, Interface] = {}
        for cell in cells:
            if cell.seed != self.file.seeds[0]:
                continue
            training = cell.training
            try:
                if training and training.key not in made_for:
                    made_for[training.key] = check_training(training, self.path.with_suffix(""))
                check_evaluation(cell.evaluation, made_for[training.key] if training else None)
            except InputError as error:
                where = f"{in_words(cell.labels)}: " if cell.labels else ""
                raise InputError(f"{where}{error}") from error

    def _search(
        self, search: Search, dispatcher: Dispatcher
    ) -> tuple[list[Result], Mapping[str, Value] | None]:
        from twinloop.learn.sweep.search import Trial, run_search

        # A trial can be chosen twice, and must not then count as more seeds.
        kept: dict[str, Result] = {}

        def score(trials: Sequence[Trial]) -> list[float | None]:
            cells = [self._grid.cells(trial) for trial in trials]
            results = dispatcher.results(list(chain(*cells)))
            self._require_measure(results)
            kept.update({result.cell.name: result for result in results})
            stream = iter(results)
            return [self._mean(list(islice(stream, len(own)))) for own in cells]

        best = run_search(search, score)
        return list(kept.values()), best

    def _mean(self, results: Sequence[Result]) -> float | None:
        measure = self.file.measure
        values = [r.figures[measure] for r in results if r.figures and measure in r.figures]
        return statistics.fmean(values) if len(values) == len(results) else None

    def _require_measure(self, results: Sequence[Result]) -> None:
        known = sorted({name for result in results for name in result.figures or ()})
        if known and (measure := self.file.measure) not in known:
            raise InputError(
                f"No cell has the measure '{measure}'. {choices(measure, known)} "
                f"Change it in {self.path}; the finished cells are kept."
            )


def _workers(count: int | None, scheduler: str | None) -> AbstractContextManager[Submit]:
    if scheduler is None:
        return local_workers(worker_count(count))
    if count is not None:
        raise InputError("--workers counts local processes. A --scheduler has its own workers.")
    from twinloop.learn.sweep.cluster import cluster_workers

    return cluster_workers(scheduler)
