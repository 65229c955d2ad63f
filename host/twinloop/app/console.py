"""Where commands print. Standard output carries results alone, so that --json stays parseable."""

import json
import logging
from collections.abc import Mapping
from typing import Annotated

import typer
from rich.console import Console
from rich.progress import (
    BarColumn,
    Progress,
    TaskProgressColumn,
    TextColumn,
    TimeRemainingColumn,
)

# Markup is off because file names and other users' text pass through here.
results = Console(markup=False, highlight=False, emoji=False, soft_wrap=True)
notes = Console(markup=False, highlight=False, emoji=False, soft_wrap=True, stderr=True)

JsonFlag = Annotated[bool, typer.Option("--json", help="Print one JSON object, for scripts.")]


def print_json(result: Mapping[str, object]) -> None:
    print(json.dumps(result, allow_nan=False))


def progress() -> Progress:
    return Progress(
        TextColumn("{task.description}", markup=False),
        BarColumn(),
        TaskProgressColumn(),
        TimeRemainingColumn(),
        console=notes,
        transient=True,
        disable=not notes.is_terminal,
    )


class NoteHandler(logging.Handler):
    """Shows the library's warnings above any progress bar."""

    def emit(self, record: logging.LogRecord) -> None:
        notes.print(record.getMessage())
