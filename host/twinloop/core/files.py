"""Bounded reads, atomic writes, and checked TOML."""

import os
import tomllib
from pathlib import Path
from typing import TypeVar

from twinloop.core.errors import InputError
from twinloop.core.schema import Schema, validate

MAX_TEXT_BYTES = 1 << 20

S = TypeVar("S", bound=Schema)


def read_bytes(path: Path, kind: str, limit: int) -> bytes:
    """The whole file. `kind` names it in errors, as in "rig file"."""
    try:
        with path.open("rb") as file:
            data = file.read(limit + 1)
    except OSError as error:
        raise InputError(f"Cannot read the {kind} {path}: {error.strerror}.") from error
    if len(data) > limit:
        raise InputError(f"The {kind} {path} is over the limit of {limit >> 10} KiB.")
    return data


def read_text(path: Path, kind: str, limit: int = MAX_TEXT_BYTES) -> str:
    try:
        return read_bytes(path, kind, limit).decode("utf-8-sig")
    except UnicodeDecodeError as error:
        raise InputError(f"The {kind} {path} is not UTF-8 text. Save it as UTF-8.") from error


def read_toml(path: Path, kind: str, schema: type[S]) -> S:
    try:
        table = tomllib.loads(read_text(path, kind))
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"The {kind} {path} is not valid TOML: {error}.") from error
    except RecursionError as error:
        raise InputError(f"The {kind} {path} is nested too deeply.") from error
    return validate(schema, table, f"The {kind} {path}")


def write_atomically(path: Path, data: bytes) -> None:
    """Leave either the old file or the whole new one, whenever the process dies."""
    partial = path.with_name(f".{path.name}.{os.getpid()}.partial")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            with partial.open("wb") as file:
                file.write(data)
                file.flush()
                os.fsync(file.fileno())
            partial.replace(path)
        finally:
            partial.unlink(missing_ok=True)
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror}.") from error
