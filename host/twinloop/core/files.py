"""Bounded reads, atomic writes, and checked TOML."""

import os
import re
import tomllib
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import TypeVar

from twinloop.core.errors import InputError
from twinloop.core.schema import Schema, validate

MAX_TEXT_BYTES = 1 << 20
MAX_KEY_DEPTH = 32
# tomllib's time and memory grow with the square of a dotted key's length.
_KEY_PART = r"""[\w-]++|"(?:[^"\\\n]|\\.)*+"|'[^'\n]*+'"""
_DEEP_KEY = re.compile(rf"(?:\.[ \t]*+(?:{_KEY_PART})[ \t]*+){{{MAX_KEY_DEPTH}}}")

S = TypeVar("S", bound=Schema)


def read_bytes(path: Path, kind: str, limit: int) -> bytes:
    """The whole file. `kind` names it in errors, as in "rig file"."""
    try:
        with path.open("rb") as file:
            data = file.read(limit + 1)
    except OSError as error:
        raise InputError(f"Cannot read the {kind} {path}: {error.strerror}.") from error
    except ValueError as error:
        raise InputError(f"Cannot read the {kind} {str(path)!r}: {error}.") from error
    if len(data) > limit:
        raise InputError(f"The {kind} {path} is over the limit of {limit >> 10} KiB.")
    return data


def read_text(path: Path, kind: str, limit: int = MAX_TEXT_BYTES) -> str:
    try:
        return read_bytes(path, kind, limit).decode("utf-8-sig")
    except UnicodeDecodeError as error:
        raise InputError(f"The {kind} {path} is not UTF-8 text. Save it as UTF-8.") from error


def read_toml(path: Path, kind: str, schema: type[S]) -> S:
    text = read_text(path, kind)
    if _DEEP_KEY.search(text):
        raise InputError(f"The {kind} {path} is nested too deeply: over {MAX_KEY_DEPTH} levels.")
    try:
        table = tomllib.loads(text)
    except ValueError as error:
        # Quoted, so that what cannot be seen, such as a no-break space, is spelt out.
        at = re.search(r"at line (\d+)", str(error))
        line = at and text.split("\n")[int(at[1]) - 1]
        shown = f" That line is {line[:80]!r}." if line else ""
        raise InputError(f"The {kind} {path} is not valid TOML: {error}.{shown}") from error
    except RecursionError as error:
        raise InputError(f"The {kind} {path} is nested too deeply.") from error
    return validate(schema, table, f"The {kind} {path}")


def beside(folder: Path, name: str | Path) -> Path:
    """Where a file is that another file, in `folder`, names."""
    # Path.expanduser raises on a name such as "~draft.toml".
    return folder / os.path.expanduser(name)  # noqa: PTH111


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yields the path to write to. However the process dies, `path` is the old file or the new."""
    partial = path.with_name(f".{path.name}.{os.getpid()}.partial")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        # A name that cannot be used is refused before the work starts.
        partial.touch()
        try:
            yield partial
            with partial.open("r+b") as file:
                os.fsync(file.fileno())
            partial.replace(path)
        finally:
            partial.unlink(missing_ok=True)
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror or error}.") from error


def new_file(path: Path) -> AbstractContextManager[Path]:
    """The same, but never over another file."""
    if os.path.lexists(path):
        raise InputError(f"{path} exists already. Choose another name, or delete it.")
    return replacing(path)


def write_atomically(path: Path, data: bytes) -> None:
    with replacing(path) as partial:
        partial.write_bytes(data)
