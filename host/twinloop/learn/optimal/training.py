"""`--algo optimal`: solve, imitate, refine and evaluate. The same command again resumes it."""

from contextlib import closing
from dataclasses import replace
from itertools import chain

import numpy as np

from twinloop.core.errors import InputError
from twinloop.core.files import write_atomically
from twinloop.core.policy_file import PolicyFile, read_policy
from twinloop.core.schema import validate
from twinloop.envs.optimal.setup import LABEL, SystemSetup
from twinloop.learn.job import Job, Trained
from twinloop.learn.optimal.crew import Crew
from twinloop.learn.optimal.dataset import DATASET_NAME, Dataset
from twinloop.learn.optimal.evaluation import HOLD, Evaluation, best_found, summarise, try_out
from twinloop.learn.optimal.fingerprint import fingerprint
from twinloop.learn.optimal.generation import generate
from twinloop.learn.optimal.settings import OptimalSettings
from twinloop.learn.optimal.streams import Stream, stream
from twinloop.learn.run_folder import CurvePoint
from twinloop.learn.sitting import Sitting

EVALUATION_NAME, PICTURE_NAME = "evaluation.json", "paths.png"
# The share of the run that is done after solving, imitating and refining.
SOLVED, IMITATED, REFINED = 0.3, 0.35, 0.9
POINTS_IN_A_CURVE = 50


def train(job: Job) -> Trained:
    if job.start_from is not None or job.logs:
        raise InputError(
            "This learner starts from the solver, so it takes no --start-from or --logs."
        )
    _, job = job.take(OptimalSettings, may_change=True)
    setup, _ = job.set_up()
    assert isinstance(setup, SystemSetup)
    settings = validate(
        OptimalSettings, {**setup.system.tuning, **job.taken}, "The system's tuning"
    )
    run = _Run(job, setup, settings)
    dataset = generate(
        setup, settings, settings.dataset or job.out / DATASET_NAME, job.workers, run.solving
    )
    policy = run.fit(dataset)
    evaluation = _evaluate(job, setup, settings, dataset, policy)
    parameters = sum(matrix.size + bias.size for matrix, bias in policy.weights.layers)
    figures = {
        "trajectories": len(dataset),
        "failed_solves": dataset.header.failures,
        "parameters": parameters,
        "imitation_error": run.state.pretraining,
        **evaluation.model_dump(exclude={"format_version"}),
    }
    remarks = (*_remarks(dataset, evaluation), f"Paths: {job.out / PICTURE_NAME}")
    robot_seconds = policy.header.provenance.robot_seconds
    return Trained(
        run.folder.policy,
        LABEL,
        run.seconds,
        robot_seconds,
        run.state.curve,
        run.resume_from is not None,
        figures,
        remarks,
    )


class _Run(Sitting):
    """Its steps are the network's updates."""

    def __init__(self, job: Job, setup: SystemSetup, settings: OptimalSettings) -> None:
        kept = settings.model_dump(exclude={"dataset", "tests", "compared"})
        kept["system"] = fingerprint(setup.system, for_policy=True)
        provenance = job.provenance(setup).model_copy(update={"trained_on": LABEL})
        super().__init__(replace(job, kept=kept), setup, None, provenance)
        self._setup, self._settings = setup, settings

    @property
    def robot_seconds(self) -> float:
        return self._fitting.robot_seconds

    def solving(self, share: float) -> None:
        self._report(SOLVED * share)

    def fit(self, dataset: Dataset) -> PolicyFile:
        # Imported late, so that a flaw in the problem is reported without waiting for torch.
        from twinloop.learn.optimal.fitting import Fitting, small_arithmetic

        job, setup, settings = self.job, self._setup, self._settings
        minutes = job.robot_minutes or setup.entry.robot_minutes
        fitting = self._fitting = Fitting(setup.system, dataset, settings, minutes, job.seed)
        if self.resume_from is not None:
            fitting.resume(self.resume_from, self.steps)
        imitating = settings.imitation_updates
        refining = fitting.total - imitating
        crew = Crew(setup, settings.intervals, job.workers)
        with small_arithmetic(), closing(crew), self.saving(fitting.snapshot):
            for _ in chain(fitting.imitate(crew), fitting.refine()):
                self.steps = done = fitting.done
                if done == imitating:
                    self.state = self.state.model_copy(update={"pretraining": fitting.errors()})
                if done <= imitating:
                    if done % 100 == 0:
                        self._report(SOLVED + (IMITATED - SOLVED) * done / imitating)
                elif (fitting.total - done) % max(refining // POINTS_IN_A_CURVE, 1) == 0:
                    self._add_point((done - imitating) / refining)
                self.save_if_due()
        return read_policy(self.folder.policy)

    def _add_point(self, share: float) -> None:
        recent = self._fitting.recent
        point = CurvePoint(
            seconds=self.seconds,
            robot_seconds=self.robot_seconds,
            mean_return=-np.concatenate([batch.costs for batch in recent]).mean(),
            success_rate=np.concatenate([batch.arrived for batch in recent]).mean(),
            done=IMITATED + (REFINED - IMITATED) * share,
        )
        self.add(point)

    def _report(self, done: float) -> None:
        """Progress before any episode has been played."""
        none = {"robot_seconds": 0, "mean_return": 0, "success_rate": 0}
        self.job.report(CurvePoint.model_validate({"seconds": self.seconds, "done": done, **none}))


def _evaluate(
    job: Job, setup: SystemSetup, settings: OptimalSettings, dataset: Dataset, policy: PolicyFile
) -> Evaluation:
    from twinloop.learn.optimal.picture import paths_picture

    system, network, rng = setup.system, policy.network(), stream(Stream.EVALUATION, job.seed)
    trials = try_out(system, network, settings.tests, settings.compared, rng)
    best = best_found(setup, dataset, trials, job.workers)
    evaluation = summarise(system, network, dataset, trials, best)
    write_atomically(job.out / EVALUATION_NAME, evaluation.model_dump_json(indent=2).encode())
    write_atomically(job.out / PICTURE_NAME, paths_picture(system, trials, best))
    return evaluation


def _remarks(dataset: Dataset, found: Evaluation) -> tuple[str, ...]:
    failures = "".join(f"; {count} {how}" for how, count in dataset.header.failures.items())
    held = "" if found.held_rate is None else f", and {found.held_rate:.1%} held it for {HOLD:g} s"
    remarks = [
        f"Solved {len(dataset):,} of {dataset.tasks:,} tasks{failures}.",
        f"Of {found.tests:,} fresh tasks, {found.success_rate:.1%} reached the goal{held}.",
    ]
    if found.strayed_rate:
        remarks.append(f"On the way, {found.strayed_rate:.1%} passed a bound.")
    if found.excess_cost is not None:
        remarks.append(
            f"Cost: {found.excess_cost:+.1%} against the best solution found, "
            f"over {found.compared:,} of them."
        )
    remarks.append(
        f"A policy call takes {1e6 * found.policy_call:.0f} us, "
        f"and a solve {1e3 * found.solve:.1f} ms."
    )
    return tuple(remarks)
