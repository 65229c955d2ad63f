"""What every learner is given, and what it gives back."""

import hashlib
import shlex
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Self, TypeVar

from twinloop.core.log_files import log_files
from twinloop.core.policy_file import PolicyFile, Provenance
from twinloop.core.schema import Schema
from twinloop.core.seams import Backend
from twinloop.core.tensor_file import Tensors
from twinloop.envs.assembly import Setup, family_of
from twinloop.envs.loop import Loop
from twinloop.envs.policies import load_network
from twinloop.envs.settings import UnknownSetting, read_group
from twinloop.learn.run_folder import Checkpoint, CurvePoint, RunFolder

S = TypeVar("S", bound=Schema)


class Rehearsed(Exception):
    """Ends a rehearsal, once the learner has accepted its settings."""

    def __init__(self, setup: Setup) -> None:
        self.setup = setup


@dataclass(frozen=True)
class Stage:
    """A job's place in a curriculum."""

    # With the whole curriculum's command, and the experience of the stages before.
    provenance: Provenance
    earlier: RunFolder | None = None
    # Whether the next stage has started from this one, which then has no more to give.
    passed_on: bool = False


@dataclass(frozen=True)
class Job:
    task: str
    out: Path
    on: str
    algo: str
    seed: int
    # None asks for the learner's default.
    robot_minutes: float | None
    settings: Mapping[str, object]
    rig: Path | None
    start_from: str | Path | None
    # Episode logs, or folders of them, to learn from first.
    logs: tuple[Path, ...]
    workers: int
    report: Callable[[CurvePoint], None]
    # Where training drives one robot, this is called after each of its steps.
    watch: Callable[[Loop], None] | None
    wrap: Callable[[Backend], Backend] | None
    # Told why the robot needs a person, and returns once it may try again. Without it, a run ends.
    wait_for_operator: Callable[[str], None] | None
    # Only check the settings: `set_up` raises Rehearsed.
    rehearsal: bool = False
    stage: Stage | None = None
    # Of the learner's own settings: every name, those given, and those that a run must keep.
    own_names: tuple[str, ...] = ()
    taken: Mapping[str, object] = field(default_factory=dict)
    kept: Mapping[str, object] = field(default_factory=dict)

    def take(self, schema: type[S], may_change: bool = False) -> tuple[S, Self]:
        """A learner's own settings, and the job without them.

        A run resumes only with the same ones, unless they `may_change`.
        """
        own = {key: value for key, value in self.settings.items() if key in schema.model_fields}
        chosen = read_group(schema, own)
        return chosen, replace(
            self,
            settings={key: value for key, value in self.settings.items() if key not in own},
            own_names=(*self.own_names, *schema.model_fields),
            taken={**self.taken, **own},
            kept=self.kept if may_change else {**self.kept, **chosen.model_dump()},
        )

    def set_up(
        self, defaults: Mapping[str, object] | None = None
    ) -> tuple[Setup, PolicyFile | None]:
        """With the policy to start from, whose adapter settings the setup takes on."""
        try:
            if self.start_from is None:
                family, start = family_of(self.task), None
                defaults = family.training_defaults if defaults is None else defaults
                setup = family(self.task, self.on, self.settings, self.rig, defaults)
            else:
                setup, start = load_network(
                    self.task, self.start_from, self.on, self.settings, self.rig
                )
        except UnknownSetting as unknown:
            raise UnknownSetting(unknown.key, [*self.own_names, *unknown.known]) from None
        setup.require_learnable()
        if self.rehearsal:
            raise Rehearsed(setup)
        return setup, start

    @property
    def inherits(self) -> bool:
        """Whether an earlier stage hands over its critic and normalisation too."""
        return self.stage is not None and self.stage.earlier is not None

    def inheritance(self) -> Tensors | None:
        return self.stage.earlier.read()[1] if self.stage and self.stage.earlier else None

    def earlier_work(
        self, setup: Setup, start: PolicyFile | None
    ) -> tuple[Checkpoint, Tensors | None]:
        """Where the run stands. Only the same task, seed, start, logs and settings resume it."""
        recipe = {"task": self.task, "on": self.on, "algo": self.algo, "seed": self.seed}
        if start is not None and not self.inherits:
            recipe["start_from"] = _digest(matrix.tobytes() for matrix, _ in start.weights.layers)
        if self.logs:
            recipe["logs"] = _digest(path.read_bytes() for path in log_files(self.logs))
        fresh = {"interface": setup.interface, "recipe": {**recipe, **self.kept, **setup.recipe}}
        return RunFolder(self.out).earlier_work(Checkpoint.model_validate(fresh))

    def provenance(self, setup: Setup, with_workers: bool = False) -> Provenance:
        """Policies get shared, so files are named without their folders."""
        if self.stage:
            return self.stage.provenance
        task = Path(self.task).name if ":" in self.task else self.task
        words = ["twinloop", "train", task, "--on", self.on, "--algo", self.algo]
        words += ["--seed", str(self.seed)]
        if with_workers:
            words += ["--workers", str(self.workers)]
        if self.robot_minutes is not None:
            words += ["--robot-minutes", f"{self.robot_minutes:g}"]
        if self.start_from is not None:
            words += ["--start-from", Path(self.start_from).name]
        for path in self.logs:
            words += ["--logs", path.name]
        for key, value in {**setup.chosen, **self.taken}.items():
            words += ["--set", f"{key}={Path(str(value)).name}"]
        return Provenance(
            task=task,
            algorithm=self.algo,
            trained_on=setup.label,
            seed=self.seed,
            robot_seconds=0,
            command=shlex.join(words),
        )


@dataclass(frozen=True)
class Trained:
    policy: Path
    # Where it was trained, as `Setup.label` says it.
    label: str
    # Both count earlier sittings of a resumed run.
    seconds: float
    robot_seconds: float
    curve: tuple[CurvePoint, ...]
    resumed: bool
    # Further figures for `--json`, and sentences for people.
    figures: Mapping[str, object] = field(default_factory=dict)
    remarks: tuple[str, ...] = ()
    # How `twinloop run` takes the result, where that is not by `--policy`.
    options: tuple[str, ...] = ()


def _digest(parts: Iterable[bytes]) -> str:
    """In whatever order they come."""
    each = sorted(hashlib.sha256(part).digest() for part in parts)
    return f"{hashlib.sha256(b''.join(each)).hexdigest()[:12]} (a digest of the contents)"
