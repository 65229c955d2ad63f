"""Workers on a Dask cluster."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

from twinloop.core.errors import InputError, missing_extra
from twinloop.learn.sweep.processes import Submit, log, perform_alone

try:
    import distributed
except ModuleNotFoundError as missing:
    raise missing_extra("A cluster", "sweep") from missing

CONNECT_TIMEOUT = 10.0


@contextmanager
def cluster_workers(address: str) -> Iterator[Submit]:
    connect: Any = distributed.Client
    try:
        client = connect(address, timeout=CONNECT_TIMEOUT, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(
            f"No Dask scheduler answers at '{address}', which should look like "
            f"tcp://HOST:8786. {error}"
        ) from error
    with client:
        if not client.nthreads():
            log.warning("The scheduler has no workers yet. Waiting for some.")
        # Dask gives a dead worker's orders to another. Closing the client drops those that wait.
        yield partial(client.get_executor(pure=False).submit, perform_alone)
