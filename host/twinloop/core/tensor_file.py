"""Arrays with a typed description, in one safetensors file. No pickle, and damage is noticed."""

import hashlib
import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
import safetensors
import safetensors.numpy
from numpy.typing import NDArray

from twinloop.core.errors import InputError
from twinloop.core.files import write_atomically
from twinloop.core.schema import Schema, validate

MAX_TENSOR_FILE_BYTES = 256 << 20

S = TypeVar("S", bound=Schema)
Tensors = Mapping[str, NDArray[Any]]


def write_tensors(path: Path, kind: str, header: Schema, tensors: Tensors) -> None:
    tensors = {name: np.asarray(array, order="C") for name, array in tensors.items()}
    text = header.model_dump_json()
    metadata = {"twinloop": kind, "header": text, "sha256": _digest(text, tensors)}
    write_atomically(path, safetensors.numpy.save(tensors, metadata))


def read_tensors(path: Path, kind: str, schema: type[S]) -> tuple[S, Tensors]:
    source = f"The {kind} file {path}"
    if not path.is_file():
        raise InputError(f"{source} does not exist.")
    if path.stat().st_size > MAX_TENSOR_FILE_BYTES:
        raise InputError(f"{source} is over the limit of {MAX_TENSOR_FILE_BYTES >> 20} MiB.")
    try:
        with safetensors.safe_open(path, "numpy") as file:
            metadata = file.metadata() or {}
            if metadata.get("twinloop") != kind:
                raise InputError(f"{path} is a safetensors file, but not a twinloop {kind}.")
            tensors = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
    except (safetensors.SafetensorError, OSError, TypeError) as error:
        raise InputError(f"{source} is damaged, or is not a safetensors file: {error}.") from error
    text = metadata.get("header", "")
    if metadata.get("sha256") != _digest(text, tensors):
        raise InputError(f"{source} is damaged: its contents do not match its checksum.")
    return validate(schema, json.loads(text), source), tensors


def _digest(header: str, tensors: Tensors) -> str:
    digest = hashlib.sha256(header.encode())
    for name in sorted(tensors):
        array = tensors[name]
        digest.update(f"{name}{array.dtype.str}{array.shape}".encode() + array.tobytes())
    return digest.hexdigest()
