"""Worker processes, each replaced if it dies.

One death would break the whole of a ProcessPoolExecutor, and lose the other workers' cells too.
They are no `children.Child`, since neither that nor a Dask worker may start processes of its own.
"""

import logging
import os
import pickle
import subprocess
import sys
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing, contextmanager, suppress
from tempfile import TemporaryDirectory
from threading import Lock

from twinloop.core.errors import TwinloopError
from twinloop.learn.sweep.orders import Done, Order

ATTEMPTS = 3
ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")

Submit = Callable[[Order], Future[Done]]

log = logging.getLogger(__name__)


class _Process:
    def __init__(self) -> None:
        self._scratch = TemporaryDirectory(prefix="twinloop-", ignore_cleanup_errors=True)
        self._child = subprocess.Popen(
            [sys.executable, "-P", "-m", "twinloop.learn.sweep.worker", self._scratch.name],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=os.environ | ONE_THREAD,
        )

    def ask(self, order: Order) -> Done | str:
        """Text says why the order failed."""
        assert self._child.stdin and self._child.stdout
        pickle.dump(order, self._child.stdin)
        self._child.stdin.flush()
        return pickle.load(self._child.stdout)

    def kill(self) -> None:
        self._child.kill()

    def close(self) -> None:
        with self._scratch, suppress(OSError), self._child:
            self.kill()


class Processes:
    """`perform` may be called from several threads, and gives each call a process to itself."""

    def __init__(self) -> None:
        self._idle: list[_Process] = []
        self._busy: set[_Process] = set()
        self._lock, self._closed = Lock(), False

    def perform(self, order: Order) -> Done:
        for _ in range(ATTEMPTS):
            try:
                with self._borrowed() as process:
                    answer = process.ask(order)
            except (EOFError, BrokenPipeError, pickle.UnpicklingError):
                if not self._closed:
                    log.warning("A worker died during a cell's %s.", order.kind)
                continue
            if isinstance(answer, str):
                raise TwinloopError(answer)
            return answer
        raise TwinloopError(f"Its worker died {ATTEMPTS} times, perhaps for lack of memory.")

    def close(self) -> None:
        with self._lock:
            self._closed = True
            for process in self._busy:
                process.kill()
            while self._idle:
                self._idle.pop().close()

    @contextmanager
    def _borrowed(self) -> Iterator[_Process]:
        with self._lock:
            if self._closed:
                raise TwinloopError("The sweep has been stopped.")
            process, sound = self._idle.pop() if self._idle else _Process(), False
            self._busy.add(process)
        try:
            yield process
            sound = True
        finally:
            with self._lock:
                self._busy.remove(process)
                if sound and not self._closed:
                    self._idle.append(process)
                else:
                    process.close()


@contextmanager
def local_workers(count: int) -> Iterator[Submit]:
    with ThreadPoolExecutor(count) as threads, closing(Processes()) as processes:
        yield lambda order: threads.submit(processes.perform, order)


def perform_alone(order: Order) -> Done:
    """For a Dask worker, whose threads share their random numbers and cannot start a solver."""
    with closing(Processes()) as processes:
        return processes.perform(order)
