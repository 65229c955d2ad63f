"""A training run's folder, and whether a command may carry on in it."""

from dataclasses import dataclass
from pathlib import Path
from typing import Self

from pydantic import Field, JsonValue

from twinloop.core.errors import InputError
from twinloop.core.log_files import in_order
from twinloop.core.policy_file import POLICY_NAME, Interface, PolicyFile
from twinloop.core.schema import FormatVersion1, Schema
from twinloop.core.tensor_file import Tensors, read_tensors, write_tensors

CHECKPOINT_KIND = "checkpoint"


class CurvePoint(Schema):
    """The training episodes, exploration included, that ended since the point before."""

    seconds: float
    robot_seconds: float
    mean_return: float
    success_rate: float
    mean_speed: float | None = None
    # The share of the run that was done, from 0 to 1.
    done: float = 0
    # In a curriculum, the earlier task that these episodes were of.
    stage: str | None = None
    # Where one robot learns: its experience, with the resets, rests and waits for the learner.
    total_seconds: float | None = None
    waited_seconds: float | None = None
    losses: dict[str, float] = Field(default_factory=dict)


class Checkpoint(Schema):
    format_version: FormatVersion1 = 1
    interface: Interface
    # The task, the seed and every setting. A run resumes only with the same.
    recipe: dict[str, JsonValue]
    steps: int = 0
    seconds: float = 0
    curve: tuple[CurvePoint, ...] = ()
    # RMS errors by network and split, once a learner has been pretrained on logged episodes.
    pretraining: dict[str, float] = Field(default_factory=dict)

    def with_point(self, point: CurvePoint) -> Self:
        return self.model_copy(update={"curve": (*self.curve, point)})


@dataclass(frozen=True)
class RunFolder:
    path: Path

    @property
    def policy(self) -> Path:
        return self.path / POLICY_NAME

    @property
    def checkpoint(self) -> Path:
        return self.path / "checkpoint.safetensors"

    def snapshot(self, robot_seconds: float) -> Path:
        return self.path / "snapshots" / f"{robot_seconds:05.0f}s.safetensors"

    def logs(self) -> list[Path]:
        """A kill can leave a log that is still empty."""
        return in_order(path for path in self.path.glob("*.mcap") if path.stat().st_size)

    def read(self) -> tuple[Checkpoint, Tensors]:
        return read_tensors(self.checkpoint, CHECKPOINT_KIND, Checkpoint)

    def save(self, state: Checkpoint, tensors: Tensors, policy: PolicyFile | None) -> None:
        """In an order that lets the run resume, should only the first file get written.

        A policy with no checkpoint would be refused, and one that is older than its checkpoint
        could pass for the finished run's.
        """
        begun = self.checkpoint.exists()
        if policy and begun:
            policy.save(self.policy)
        write_tensors(self.checkpoint, CHECKPOINT_KIND, state, tensors)
        if policy and not begun:
            policy.save(self.policy)

    def stamp(self) -> int | None:
        """Changes whenever the checkpoint is written."""
        return self.checkpoint.stat().st_mtime_ns if self.checkpoint.exists() else None

    def earlier_work(self, wanted: Checkpoint) -> tuple[Checkpoint, Tensors | None]:
        """What to resume from, or else `wanted`. Refuses a folder that holds something else."""
        if self.path.exists() and not self.path.is_dir():
            raise InputError(f"{self.path} is a file. --out names a folder.")
        if not self.checkpoint.exists():
            if self.policy.exists():
                raise InputError(f"{self.policy} exists already. Choose another --out.")
            return wanted, None
        found, tensors = self.read()
        for key in found.recipe | wanted.recipe:
            before, now = found.recipe.get(key), wanted.recipe.get(key)
            if before != now:
                raise InputError(
                    f"{self.path} holds a run with {key}={_in_words(before)}, not "
                    f"{_in_words(now)}. Repeat that run's command to resume it, or choose "
                    "another --out."
                )
        found.interface.require(wanted.interface, f"The checkpoint {self.checkpoint}")
        return found, tensors


def _in_words(value: JsonValue) -> str:
    if isinstance(value, bool):
        return str(value).lower()
    return "its default" if value is None else str(value)
