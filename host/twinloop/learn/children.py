"""A process that works for a learner, at the far end of a pipe."""

import multiprocessing
import pickle
import signal
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from multiprocessing.connection import Connection
from typing import Any

from twinloop.core.errors import TwinloopError


class Child:
    """`serve` is given its end of the pipe, and then the arguments.

    It is deaf to Ctrl-C, and ends when this end is closed or this process dies. A TwinloopError
    that it raises is raised again by `receive`.
    """

    def __init__(self, serve: Callable[..., None], *arguments: object) -> None:
        context = multiprocessing.get_context("spawn")
        self.pipe, theirs = context.Pipe()
        # Unpickling imports much, so it waits until Ctrl-C is ignored.
        work = pickle.dumps((serve, arguments))
        self._process = context.Process(target=_live, args=(theirs, work), daemon=True)
        self._process.start()
        theirs.close()

    def send(self, message: object) -> None:
        with _reporting_death():
            self.pipe.send(message)

    def receive(self) -> Any:
        with _reporting_death():
            answer = self.pipe.recv()
        if isinstance(answer, TwinloopError):
            raise answer
        return answer

    def close(self) -> None:
        """Waits for it to finish what it is doing."""
        self.pipe.close()
        self._process.join()

    def kill(self) -> None:
        self._process.kill()
        self.close()


def _live(pipe: Connection, work: bytes) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    with suppress(EOFError, ConnectionError):
        try:
            serve, arguments = pickle.loads(work)
            serve(pipe, *arguments)
        except TwinloopError as error:
            pipe.send(error)
            # Staying lets the other end send its next message, and so come to read this.
            while True:
                pipe.recv()


@contextmanager
def _reporting_death() -> Iterator[None]:
    try:
        yield
    except (EOFError, ConnectionError) as error:
        raise TwinloopError(
            "A training worker has died, perhaps for lack of memory. Run the same command again "
            "to resume. A Python script must train under `if __name__ == '__main__':`."
        ) from error
