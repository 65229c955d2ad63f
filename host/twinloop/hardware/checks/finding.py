"""The outcome of one check."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from twinloop.core.errors import TwinloopError


@dataclass(frozen=True)
class Finding:
    """Unless the status is "ok", `detail` says what to do."""

    check: str
    status: Literal["ok", "warning", "failed", "skipped"]
    detail: str


def failure(check: str, error: TwinloopError, *blocked: str) -> Iterator[Finding]:
    yield Finding(check, "failed", str(error))
    yield from (Finding(name, "skipped", f"Mend '{check}' first.") for name in blocked)
