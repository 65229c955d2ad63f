"""Real-time scheduling for the control thread, where the system allows it."""

import os
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress


@contextmanager
def real_time_priority() -> Iterator[None]:
    """Without it, a busy process can take the core for 2 ms between a frame and its command."""
    with ExitStack() as restore:
        if sys.platform == "linux":
            policy, priority = os.sched_getscheduler(0), os.sched_getparam(0)
            # The lowest level, which threads and processes started from here do not inherit.
            with suppress(PermissionError):
                os.sched_setscheduler(0, os.SCHED_RR | os.SCHED_RESET_ON_FORK, os.sched_param(1))
                # Only root may clear that flag again.
                restore.callback(
                    os.sched_setscheduler, 0, policy | os.SCHED_RESET_ON_FORK, priority
                )
        yield
