"""One sitting of a run in the twin: where it resumes, its curve, and its checkpoints."""

import math
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

from twinloop.core.errors import InputError
from twinloop.core.policy_file import PolicyFile, Provenance
from twinloop.core.tensor_file import Tensors
from twinloop.envs.assembly import Setup
from twinloop.envs.results import Episode, summarise
from twinloop.learn.behaviour import Behaviour
from twinloop.learn.job import Job, Trained
from twinloop.learn.run_folder import CurvePoint, RunFolder

# In seconds. A checkpoint that holds stored steps is tens of megabytes.
SAVE_OFTEN, SAVE_SELDOM = 10.0, 30.0

# What the actor does now, and all else that the learner needs to carry on.
Snapshot = Callable[[], tuple[Behaviour, Tensors]]


class Sitting(ABC):
    """The learner keeps `steps` up to date."""

    def __init__(
        self, job: Job, setup: Setup, start: PolicyFile | None, provenance: Provenance
    ) -> None:
        self.job, self.setup, self.start, self._provenance = job, setup, start, provenance
        self.folder = RunFolder(job.out)
        self._stamp = self.folder.stamp()
        self.state, self.resume_from = job.earlier_work(setup, start)
        self.steps = self.state.steps
        self._began = time.monotonic() - self.state.seconds
        # A resumed run must not meet the same episodes again.
        self.seed = (job.seed + self.steps) % 2**32

    @property
    def seconds(self) -> float:
        """On the wall clock, earlier sittings included."""
        return time.monotonic() - self._began

    @property
    @abstractmethod
    def robot_seconds(self) -> float:
        """The experience so far."""

    @contextmanager
    def saving(self, snapshot: Snapshot, interval: float = SAVE_OFTEN) -> Iterator[None]:
        """`save_if_due` belongs inside this. However it is left, the run can resume."""
        self._snapshot, self._interval, self._saved_at = snapshot, interval, self.seconds
        try:
            yield
        finally:
            self._save()

    def save_if_due(self) -> None:
        if self.seconds - self._saved_at > self._interval:
            self._save()

    def add(self, point: CurvePoint) -> None:
        self.state = self.state.with_point(point)
        self.job.report(point)

    def _save(self) -> None:
        behaviour, tensors = self._snapshot()
        if self.folder.stamp() != self._stamp:
            raise InputError(
                f"Another training is writing to {self.folder.path}, so this one has stopped. "
                "Give each its own --out."
            )
        self._saved_at = self.seconds
        self.state = self.state.model_copy(update={"steps": self.steps, "seconds": self.seconds})
        policy = behaviour.policy(self.state.interface, self._provenance, self.robot_seconds)
        try:
            self.folder.save(self.state, tensors, policy)
        finally:
            self._stamp = self.folder.stamp()


class BatchSitting(Sitting):
    """Of a learner that counts the steps of a batch of robots. It also writes for TensorBoard."""

    def __init__(
        self,
        job: Job,
        setup: Setup,
        start: PolicyFile | None,
        provenance: Provenance,
        default_minutes: float | None = None,
    ) -> None:
        super().__init__(job, setup, start, provenance)
        minutes = job.robot_minutes or default_minutes or setup.entry.robot_minutes
        self.dt = setup.dt
        self.total_steps = math.ceil(minutes * 60 / self.dt)

    @property
    def robot_seconds(self) -> float:
        return self.steps * self.dt

    @property
    def done(self) -> float:
        """The share of the run, from 0 to 1."""
        return min(self.steps / self.total_steps, 1)

    @property
    def finished(self) -> bool:
        passed_on = self.job.stage is not None and self.job.stage.passed_on
        return (self.done == 1 or passed_on) and self.folder.policy.exists()

    @contextmanager
    def saving(self, snapshot: Snapshot, interval: float = SAVE_OFTEN) -> Iterator[None]:
        from stable_baselines3.common.logger import configure

        with self._reporting_failure():
            self.board = configure(str(self.folder.path / "tensorboard"), ["tensorboard"])
        try:
            with super().saving(snapshot, interval):
                yield
        finally:
            with self._reporting_failure():
                self.board.close()

    def note(self, episodes: Sequence[Episode], losses: dict[str, float]) -> None:
        """Adds a point to the curve, if any of these episodes counts."""
        if not (episodes := [episode for episode in episodes if not episode.fault]):
            return
        summary = summarise(episodes)
        figures = {k: summary.get(k) for k in ("mean_return", "success_rate", "mean_speed")}
        for group, values in (("episodes", figures), ("train", losses)):
            for key, value in values.items():
                if value is not None:
                    self.board.record(f"{group}/{key}", value)
        with self._reporting_failure():
            self.board.dump(self.steps)
        clocks = {"seconds": self.seconds, "robot_seconds": self.robot_seconds, "done": self.done}
        self.add(CurvePoint.model_validate({**clocks, **figures, "losses": losses}))

    def trained(self) -> Trained:
        state, resumed = self.state, self.resume_from is not None
        label = self._provenance.trained_on
        return Trained(
            self.folder.policy, label, state.seconds, self.robot_seconds, state.curve, resumed
        )

    @contextmanager
    def _reporting_failure(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise InputError(f"Cannot write in {self.folder.path}: {error.strerror}.") from error
