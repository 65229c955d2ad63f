"""Episode logs as CSV."""

import csv
import tempfile
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import Any

from twinloop.app.figures import Names, part_names
from twinloop.core.episode_log import LoggedEpisode, Record, noticing_damage, stream_log
from twinloop.core.errors import InputError
from twinloop.core.files import new_file

Row = dict[str, Any]
RowsOf = Callable[[LoggedEpisode, Names], Iterator[Row]]

# A spreadsheet runs a cell that starts with one of these.
_FORMULA_SIGNS = ("=", "+", "-", "@", "\t", "\r")


def step_rows(episode: LoggedEpisode, names: Names) -> Iterator[Row]:
    """Step 0 is the start. Each later row has an action, and what was read after it."""
    for number, record in enumerate((episode.start, *episode.steps)):
        row: Row = {"episode": record["episode"], "step": number}
        _flatten(record, "", names, row)
        row["time"] = round(record["time"] - episode.start["time"], 6)
        if number == len(episode.steps) and episode.end:
            _flatten({key: episode.end[key] for key in ("success", "ending")}, "", names, row)
        yield row


def episode_rows(episode: LoggedEpisode, names: Names) -> Iterator[Row]:
    """One row, with each reward term summed, unless the run was cut off in this episode."""
    if episode.end:
        valid = [step["terms"] for step in episode.steps if step["valid"]]
        sums = {name: sum(terms[name] for terms in valid) for name in (valid or [{}])[0]}
        row: Row = {}
        _flatten({**episode.end, "time": episode.start["time"], "terms": sums}, "", names, row)
        yield row


def write_csv(logs: Iterable[Path], out: Path, rows_of: RowsOf) -> tuple[int, int]:
    """Returns the numbers of rows and of columns."""
    columns: Row = {}
    count = 0
    # A later row may bring a new column, so the header is known only at the end.
    with (
        new_file(out) as partial,
        tempfile.TemporaryFile("w+", encoding="utf-8", newline="", dir=out.parent) as body,
    ):
        spool = csv.writer(body)
        for row in _rows(logs, rows_of):
            if not row.keys() <= columns.keys():
                columns |= row
            spool.writerow(map(row.get, columns))
            count += 1
        if not count:
            raise InputError("There is no episode to export: the run was stopped before its first.")
        body.seek(0)
        with partial.open("w", encoding="utf-8", newline="") as file:
            table = csv.writer(file)
            table.writerow(map(_as_text, columns))
            table.writerows(row + [""] * (len(columns) - len(row)) for row in csv.reader(body))
    return count, len(columns)


def _rows(logs: Iterable[Path], rows_of: RowsOf) -> Iterator[Row]:
    for path in logs:
        run, episodes = stream_log(path)
        # A file name need not be valid Unicode.
        source = {"log": _as_text(str(path).encode(errors="replace").decode())}
        with noticing_damage(path):
            names = Names(tuple(run["interface"]["joints"]), tuple(run["state_names"]))
            for episode in episodes:
                yield from (source | row for row in rows_of(episode, names))


def _flatten(record: Record, prefix: str, names: Names, row: Row) -> None:
    for key, value in record.items():
        if isinstance(value, list):
            row.update(zip(_columns(prefix, key, len(value), names), value, strict=True))
        elif isinstance(value, Mapping):
            _flatten(value, "" if key == "reading" else f"{prefix}{key}.", names, row)
        elif isinstance(value, str):
            row[prefix + key] = _as_text(value)
        else:
            row[prefix + key] = int(value) if isinstance(value, bool) else value


@cache
def _columns(prefix: str, key: str, count: int, names: Names) -> Sequence[str]:
    if count == 1:
        return [prefix + key]
    return [f"{prefix}{key}.{part}" for part in part_names(key, count, names)]


def _as_text(text: str) -> str:
    return f"'{text}" if text.startswith(_FORMULA_SIGNS) else text
