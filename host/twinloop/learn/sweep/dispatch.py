"""Hands out the work that cells still need, each piece once, and keeps what comes back."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from concurrent.futures import CancelledError, Future
from dataclasses import dataclass, replace
from pathlib import Path
from queue import SimpleQueue
from typing import Literal

from twinloop.core.errors import TwinloopError
from twinloop.learn.sweep.cells import Cell
from twinloop.learn.sweep.orders import Done, Enclosure, Order
from twinloop.learn.sweep.processes import Submit
from twinloop.learn.sweep.store import Store

Only = Literal["train", "evaluate"] | None


@dataclass(frozen=True)
class Result:
    cell: Cell
    policy: Path | None = None
    label: str = ""
    # The training's, and the evaluation's over them.
    figures: dict[str, float] | None = None
    # Why there are no figures.
    problem: str = ""


class Dispatcher:
    def __init__(
        self,
        submit: Submit,
        store: Store,
        only: Only,
        force: bool,
        report: Callable[[Result], None],
        report_training: Callable[[Cell], None],
    ) -> None:
        self._submit, self._store, self._report = submit, store, report
        self._only, self._force, self._report_training = only, force, report_training
        # By the place of its record: the work that was done here, and why other work failed.
        self.done: dict[Path, str] = {}
        self._problems: dict[Path, str] = {}
        self._waiting: defaultdict[Path, list[Cell]] = defaultdict(list)
        self._returned: SimpleQueue[tuple[Cell, Order, Future[Done]]] = SimpleQueue()
        self._results: dict[int, Result] = {}

    def results(self, cells: Sequence[Cell]) -> list[Result]:
        for cell in cells:
            self._advance(cell)
        while self._waiting:
            cell, order, future = self._returned.get()
            place = self._store.place(cell, order)
            try:
                done = future.result()
            except CancelledError as error:
                raise TwinloopError(
                    "The scheduler has gone. Run the same command again to carry on."
                ) from error
            except Exception as error:
                self._problems[place] = f"Its {order.kind} failed. {error}"
            else:
                self._store.keep(cell, order, done)
                self.done[place] = order.kind
                if order is cell.training:
                    self._report_training(cell)
            for waiting in self._waiting.pop(place):
                self._advance(waiting)
        return [self._results.pop(id(cell)) for cell in cells]

    def _advance(self, cell: Cell) -> None:
        if result := self._result_or_order(cell):
            self._results[id(cell)] = result
            self._report(result)

    def _result_or_order(self, cell: Cell) -> Result | None:
        """Takes a cell as far as finished work allows, and orders the next piece."""
        label, figures = "", dict[str, float]()
        evaluation = None if self._only == "train" else cell.evaluation
        for order in filter(None, (cell.training, evaluation)):
            place = self._store.place(cell, order)
            if place in self._problems:
                return Result(cell, problem=self._problems[place])
            allowed = order is evaluation or self._only != "evaluate"
            again = allowed and self._force and place not in self.done
            record = None if again else self._store.find(cell, order)
            if record is None and not allowed:
                return Result(cell, problem="It has not been trained.")
            if record is None:
                self._wait_for(cell, order, place)
                return None
            label, figures = record.label, figures | record.figures
        policy = self._store.policy(cell) if cell.training else None
        return Result(cell, policy, label, figures)

    def _wait_for(self, cell: Cell, order: Order, place: Path) -> None:
        if place not in self._waiting:
            sent = order
            if cell.training and order is cell.evaluation:
                policy = Enclosure.read(self._store.policy(cell))
                sent = replace(order, files={**order.files, "policy": policy})
            future = self._submit(sent)
            future.add_done_callback(lambda done: self._returned.put((cell, order, done)))
        self._waiting[place].append(cell)
