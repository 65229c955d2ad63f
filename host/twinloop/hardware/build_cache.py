"""Compiles with the system's tools, once for each content, into the user's cache folder."""

import hashlib
import os
import shutil
import subprocess
import tempfile
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from twinloop.core.errors import MissingTool, TwinloopError


def missing_packages(provides: Mapping[str, str | Path]) -> list[str]:
    """The Debian packages whose program (a name) or file (a path) is absent."""
    return [
        package
        for package, proof in provides.items()
        if not (proof.exists() if isinstance(proof, Path) else shutil.which(proof))
    ]


def require_packages(purpose: str, provides: Mapping[str, str | Path]) -> None:
    if missing := missing_packages(provides):
        raise MissingTool(
            f"{purpose} needs system packages that are missing: {', '.join(missing)}. "
            f"On Debian or Ubuntu, run: sudo apt-get install {' '.join(missing)}"
        )


def cache_folder() -> Path:
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache").absolute() / "twinloop"


def cached_build(product: str, commands: Sequence[Sequence[str]], inputs: Iterable[Path]) -> Path:
    """The file named `product` that `commands` make in an empty folder, from the files `inputs`.

    Processes may race: each builds in a folder of its own, and moves the result in atomically.
    """
    target = cache_folder() / f"{_fingerprint(commands, inputs)}-{product}"
    if target.exists():
        return target
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=target.parent, prefix="building-") as folder:
            for command in commands:
                result = subprocess.run(command, cwd=folder, capture_output=True, text=True)
                if result.returncode:
                    raise TwinloopError(f"{command[0]} could not build {product}:\n{result.stderr}")
            Path(folder, product).replace(target)
    except OSError as error:
        raise TwinloopError(
            f"Cannot build {product} in {target.parent}: {error.strerror}. "
            "Set XDG_CACHE_HOME to a folder that you can write to."
        ) from error
    return target


def _fingerprint(commands: Sequence[Sequence[str]], inputs: Iterable[Path]) -> str:
    digest = hashlib.sha256(repr(commands).encode())
    for command in commands:
        # An upgraded compiler makes a new build.
        if tool := shutil.which(command[0]):
            digest.update(str(Path(tool).stat().st_mtime_ns).encode())
    for path in sorted(inputs):
        digest.update(hashlib.sha256(path.read_bytes()).digest())
    return digest.hexdigest()[:16]
