"""Episodes as MCAP with JSON messages, appended as they run and readable after a crash."""

import gc
import io
import json
import time
from collections import deque
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field
from itertools import count
from pathlib import Path
from typing import Any, BinaryIO, Self

from mcap.data_stream import RecordBuilder
from mcap.exceptions import EndOfFile, McapError
from mcap.records import Channel, DataEnd, Footer, McapRecord, Message, Metadata
from mcap.stream_reader import StreamReader
from mcap.writer import MCAP0_MAGIC, Writer
from pydantic_core import from_json, to_json

from twinloop.core.errors import InputError, TwinloopError
from twinloop.core.sideline import Sideline

FORMAT_VERSION = 1
# Seconds of robot time. A killed process may lose twice this.
FLUSH_INTERVAL = 0.25
MAX_RECORD_BYTES = 16 << 20
# Large enough that each flush is one write.
BUFFER_BYTES = 1 << 20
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
            self._flush()
        self._channels: dict[str, int] = {}
        self._origin_ns = time.time_ns()
        self._flushed_at = 0.0
        self._waiting: deque[tuple[str, float, Record | Callable[[], Record]]] = deque()
        self._sideline = Sideline()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def write(self, topic: str, seconds: float, record: Record | Callable[[], Record]) -> None:
        """`seconds` counts from the start of the run. An episode's end is on file on return.

        Other records are written later by another thread, which also calls those that are
        functions. So they must not be changed after this call.
        """
        self._waiting.append((topic, seconds, record))
        if topic == END:
            self._sideline.wait()
            self._save()
        elif seconds - self._flushed_at >= FLUSH_INTERVAL:
            self._flushed_at = seconds
            self._sideline.start(self._save)

    def close(self) -> None:
        if self._file.closed:
            return
        # Last in, first out, and each whatever happens to the others.
        with self._reporting_failure(), self._file, ExitStack() as closing:
            closing.callback(self._writer.finish)
            closing.callback(self._save)
            closing.callback(self._sideline.close)

    def _save(self) -> None:
        with self._reporting_failure():
            for _ in range(len(self._waiting)):
                topic, seconds, given = self._waiting.popleft()
                record = given() if callable(given) else given
                stamp = self._origin_ns + round(seconds * 1e9)
                # JSON has no word for infinity, and viewers refuse a message with Python's.
                data = to_json(record, inf_nan_mode="null")
                self._writer.add_message(self._channel(topic, record), stamp, data, stamp)
            self._flush()

    def _flush(self) -> None:
        """Leaves a footer for the next messages to replace, so that any reader opens the file."""
        ending = RecordBuilder()
        DataEnd(data_section_crc=0).write(ending)
        Footer(summary_start=0, summary_offset_start=0, summary_crc=0).write(ending)
        written = self._file.write(ending.end() + MCAP0_MAGIC)
        self._file.flush()
        self._file.seek(-written, io.SEEK_CUR)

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
            return path, path.open("xb", BUFFER_BYTES)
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
    run, episodes = stream_log(path)
    with ExitStack() as afterwards:
        # The collector would go over the messages again and again, and they hold no cycles.
        if gc.isenabled():
            gc.disable()
            afterwards.callback(gc.enable)
        return Log(run, list(episodes))


def stream_log(path: Path) -> tuple[Record, Iterator[LoggedEpisode]]:
    """The same, with one episode in memory at a time."""
    records = _records(path)
    for record in records:
        if isinstance(record, Metadata) and record.name == "twinloop":
            with noticing_damage(path):
                return _run_of(record.metadata, path), _episodes(records, path)
    raise InputError(f"{path} is not a twinloop episode log.")


@contextmanager
def noticing_damage(path: Path) -> Iterator[None]:
    """For code that takes a log's records apart."""
    try:
        yield
    except InputError:
        raise
    except (ValueError, LookupError, TypeError, AttributeError) as error:
        raise InputError(f"The episode log {path} is damaged: {error!r:.200}.") from error


def _episodes(records: Iterator[McapRecord], path: Path) -> Iterator[LoggedEpisode]:
    topics: dict[int, str] = {}
    begun: list[LoggedEpisode] = []
    with noticing_damage(path):
        for record in records:
            if isinstance(record, Channel):
                topics[record.id] = record.topic
            elif isinstance(record, Message):
                topic, message = topics[record.channel_id], from_json(record.data)
                if topic == START:
                    yield from begun
                    begun = [LoggedEpisode(message)]
                elif topic == STEP:
                    begun[0].steps.append(message)
                elif topic == END:
                    begun[0].end = message
    yield from begun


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
    return from_json(about["run"])
