"""Episodes as MCAP with JSON messages, appended as they run and readable after a crash."""

import io
import json
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from itertools import count
from pathlib import Path
from typing import Any, BinaryIO, Self

from mcap.exceptions import EndOfFile, McapError
from mcap.records import Channel, McapRecord, Message, Metadata
from mcap.stream_reader import StreamReader
from mcap.writer import Writer

from twinloop.core.errors import InputError, TwinloopError

FORMAT_VERSION = 1
# Seconds of robot time that a killed process may lose.
FLUSH_INTERVAL = 0.5
MAX_RECORD_BYTES = 16 << 20
START, STEP, END = "/episode/start", "/step", "/episode/end"

Record = Mapping[str, Any]


@dataclass
class LoggedEpisode:
    start: Record
    steps: list[Record] = field(default_factory=list)
    # None if the run was cut off during this episode.
    end: Record | None = None


@dataclass(frozen=True)
class Log:
    run: Record
    episodes: list[LoggedEpisode]


class EpisodeLog:
    """Writes a new file in `folder`, and never over an earlier one."""

    def __init__(self, folder: Path, run: Record) -> None:
        self.path = folder
        with self._reporting_failure():
            self.path, self._file = _create(folder)
            # Without chunks, each message can be read as soon as it is flushed.
            self._writer = Writer(self._file, use_chunking=False)
            self._writer.start(library="twinloop")
            about = {"format_version": str(FORMAT_VERSION), "run": json.dumps(run)}
            self._writer.add_metadata("twinloop", about)
            self._file.flush()
        self._channels: dict[str, int] = {}
        self._origin_ns = time.time_ns()
        self._flushed_at = 0.0

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def write(self, topic: str, seconds: float, record: Record) -> None:
        """`seconds` counts from the start of the run."""
        stamp = self._origin_ns + round(seconds * 1e9)
        data = json.dumps(record, separators=(",", ":")).encode()
        with self._reporting_failure():
            self._writer.add_message(self._channel(topic, record), stamp, data, stamp)
            if topic == END or seconds - self._flushed_at >= FLUSH_INTERVAL:
                self._file.flush()
                self._flushed_at = seconds

    def close(self) -> None:
        if not self._file.closed:
            with self._reporting_failure(), self._file:
                self._writer.finish()  # type: ignore[no-untyped-call]

    def _channel(self, topic: str, example: Record) -> int:
        if topic not in self._channels:
            name = "twinloop" + topic.replace("/", ".")
            schema = json.dumps(_json_schema(example)).encode()
            schema_id = self._writer.register_schema(name, "jsonschema", schema)
            self._channels[topic] = self._writer.register_channel(topic, "json", schema_id)
        return self._channels[topic]

    @contextmanager
    def _reporting_failure(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise TwinloopError(
                f"Cannot write the episode log {self.path}: {error.strerror}. "
                "What was written before can still be read."
            ) from error


def _create(folder: Path) -> tuple[Path, BinaryIO]:
    folder.mkdir(parents=True, exist_ok=True)
    for number in count(1):
        path = folder / ("episodes.mcap" if number == 1 else f"episodes-{number}.mcap")
        with suppress(FileExistsError):
            return path, path.open("xb")
    raise AssertionError


def _json_schema(value: object) -> dict[str, object]:
    """Viewers plot only the fields that a schema declares."""
    if isinstance(value, Mapping):
        return {"type": "object", "properties": {k: _json_schema(v) for k, v in value.items()}}
    if isinstance(value, list):
        return {"type": "array", "items": _json_schema(value[0] if value else 0.0)}
    return {"type": {bool: "boolean", str: "string"}.get(type(value), "number")}


def read_log(path: Path) -> Log:
    """Everything up to the last whole message, whether or not the file was closed."""
    run: Record | None = None
    topics: dict[int, str] = {}
    episodes: list[LoggedEpisode] = []
    for record in _records(path):
        try:
            if isinstance(record, Metadata) and record.name == "twinloop":
                run = _run_of(record.metadata, path)
            elif isinstance(record, Channel):
                topics[record.id] = record.topic
            elif isinstance(record, Message) and run is not None:
                _add(episodes, topics[record.channel_id], json.loads(record.data))
        except (json.JSONDecodeError, UnicodeDecodeError, LookupError) as error:
            raise InputError(f"The episode log {path} is damaged: {error}.") from error
    if run is None:
        raise InputError(f"{path} is not a twinloop episode log.")
    return Log(run, episodes)


class _WholeReads(io.BufferedReader):
    """The MCAP reader takes a short read for a whole record."""

    def read(self, size: int | None = -1, /) -> bytes:
        data = super().read(size)
        if size is not None and len(data) < size:
            raise EndOfFile
        return data


def _records(path: Path) -> Iterator[McapRecord]:
    try:
        with _WholeReads(io.FileIO(path)) as file, suppress(EndOfFile):
            yield from StreamReader(file, record_size_limit=MAX_RECORD_BYTES).records
    except OSError as error:
        raise InputError(f"Cannot read the episode log {path}: {error.strerror}.") from error
    except (McapError, ValueError) as error:
        raise InputError(f"{path} is damaged, or is not an MCAP file: {error}.") from error


def _run_of(about: Mapping[str, str], path: Path) -> Record:
    if about["format_version"] != str(FORMAT_VERSION):
        raise InputError(
            f"The episode log {path} has format version {about['format_version']}, and this "
            f"twinloop reads version {FORMAT_VERSION}. Upgrade twinloop."
        )
    return json.loads(about["run"])


def _add(episodes: list[LoggedEpisode], topic: str, record: Record) -> None:
    if topic == START:
        episodes.append(LoggedEpisode(record))
    elif topic == STEP:
        episodes[-1].steps.append(record)
    elif topic == END:
        episodes[-1].end = record
