"""A system's methods as CasADi functions, compiled where there is a C compiler."""

import hashlib
import shutil
import warnings
from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

from twinloop.core.errors import missing_extra
from twinloop.core.files import write_atomically
from twinloop.hardware.build_cache import cache_folder, cached_build
from twinloop.tasks.optimal.system import Vector

try:
    import casadi
except ModuleNotFoundError as missing:
    raise missing_extra("Solving for optimal trajectories", "optimal") from missing

# CasADi's overloads are too loosely typed to check against.
ca: Any = casadi
Function: TypeAlias = Any

COMPILER = "cc"
# Higher levels take several times as long to compile, and run no faster.
FLAGS = ("-O1", "-fno-math-errno", "-shared", "-fPIC")


def trace(name: str, body: Callable[..., Sequence[Vector]], *sizes: int) -> Function:
    """`body` takes a list of symbols for each size, and returns lists of values."""
    inputs = [ca.SX.sym(f"input{index}", size) for index, size in enumerate(sizes)]
    with warnings.catch_warnings():
        # CasADi 3.8 announces a new way to mix with numpy. Both treat scalars alike.
        warnings.simplefilter("ignore", FutureWarning)
        outputs = body(*map(ca.vertsplit, inputs))
    return function(name, inputs, [ca.densify(ca.SX(ca.vertcat(*each))) for each in outputs])


def function(name: str, inputs: Sequence[Any], outputs: Sequence[Any]) -> Function:
    return ca.Function(name, list(inputs), list(outputs), {"cse": True})


def has_compiler() -> bool:
    return shutil.which(COMPILER) is not None


def compiled(functions: Sequence[Function]) -> list[Function]:
    """The same functions, as machine code if possible. A build is kept for later runs."""
    if not has_compiler():
        return list(functions)
    generator = ca.CodeGenerator("system")
    for each in functions:
        generator.add(each)
    code = generator.dump().encode()
    source = cache_folder() / f"{hashlib.sha256(code).hexdigest()[:16]}-system.c"
    if not source.exists():
        write_atomically(source, code)
    command = [COMPILER, *FLAGS, str(source), "-o", "system.so", "-lm"]
    library = cached_build("system.so", [command], [source])
    return [ca.external(each.name(), str(library)) for each in functions]


class Batched:
    """Calls a function for each row of some arrays, and writes into others without copying."""

    def __init__(self, each: Function, rows: int) -> None:
        self._function = each.map(rows)
        self._buffer, self._run = self._function.buffer()

    def __call__(self, inputs: Sequence[Any], outputs: Sequence[Any]) -> None:
        """Every array holds doubles, in C order."""
        for index, array in enumerate(inputs):
            self._buffer.set_arg(index, array.data)
        for index, array in enumerate(outputs):
            self._buffer.set_res(index, array.data)
        self._run()
