"""Solvers in processes of their own. FATROP can loop for ever, and only a kill ends that."""

import time
from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from multiprocessing.connection import Connection, wait

from twinloop.core.arrays import Floats
from twinloop.envs.optimal.setup import SystemSetup
from twinloop.learn.children import Child
from twinloop.learn.optimal.solver import Failure, Guesses, Solver, Trajectory

# A solver is stuck after this many seconds, and this many times the mean wait so far.
PATIENCE, PATIENCE_IN_WAITS = 5.0, 50


@dataclass(frozen=True)
class Order:
    start: Floats
    goal: Floats
    guesses: Guesses
    attempts: int


class Crew:
    """`seconds` is the processor time of the solves so far, with the waits for stuck ones."""

    def __init__(self, setup: SystemSetup, intervals: int, processes: int) -> None:
        self._recipe, self._wanted = (setup, intervals), processes
        self._children: list[Child] = []
        self._waited = self.seconds = 0.0
        self._answers = 0

    def solve(self, orders: Sequence[Order]) -> list[Trajectory | Failure]:
        return [outcome for _, outcome in sorted(self._outcomes(orders))]

    def close(self) -> None:
        while self._children:
            self._children.pop().kill()

    def _outcomes(self, orders: Sequence[Order]) -> Iterator[tuple[int, Trajectory | Failure]]:
        queue = deque(enumerate(orders))
        busy: dict[Child, tuple[int, float]] = {}
        while queue or busy:
            self._hire(min(self._wanted, len(queue) + len(busy)))
            for child in self._children:
                if queue and child not in busy:
                    index, order = queue.popleft()
                    child.send(order)
                    busy[child] = index, time.monotonic()
            answered = wait([child.pipe for child in busy], timeout=1)
            patience = PATIENCE + PATIENCE_IN_WAITS * self._waited / max(self._answers, 1)
            for child, (index, since) in list(busy.items()):
                waited = time.monotonic() - since
                if child.pipe in answered:
                    outcome, seconds = child.receive()
                    self.seconds += seconds
                    self._waited, self._answers = self._waited + waited, self._answers + 1
                elif waited > patience and not child.pipe.poll():
                    outcome = "never returned"
                    self.seconds += waited
                    self._children.remove(child)
                    child.kill()
                else:
                    continue
                del busy[child]
                yield index, outcome

    def _hire(self, wanted: int) -> None:
        """Waits until each is ready, so that compiling is never taken for being stuck."""
        had = len(self._children)
        self._children.extend(Child(_serve, *self._recipe) for _ in range(wanted - had))
        for child in self._children[had:]:
            child.receive()


def _serve(pipe: Connection, setup: SystemSetup, intervals: int) -> None:
    solver = Solver(setup.system, intervals)
    pipe.send(None)
    while True:
        order, began = pipe.recv(), time.process_time()
        outcome = solver.best(order.start, order.goal, order.guesses, order.attempts)
        pipe.send((outcome, time.process_time() - began))
