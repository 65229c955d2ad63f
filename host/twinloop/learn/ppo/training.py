"""PPO in the batched twin. The same seed and number of workers give the same policy."""

from contextlib import closing

from twinloop.core.errors import InputError
from twinloop.learn.job import Job, Trained
from twinloop.learn.ppo.tuning import PpoSettings, PpoTuning
from twinloop.learn.sitting import BatchSitting
from twinloop.learn.workers import Workers


def take_settings(job: Job) -> tuple[PpoSettings, Job]:
    """Every PPO learner begins with this."""
    if job.on != "twin":
        raise InputError("PPO needs hours of experience, so it trains in the twin. Omit --algo.")
    if job.logs:
        raise InputError("PPO learns from its own episodes alone, so it takes no --logs.")
    return job.take(PpoSettings)


def train(job: Job, tuning: PpoTuning) -> Trained:
    setup, start = job.set_up()
    if start is not None and tuning.memory:
        raise InputError("PPO with memory starts from nothing, so it takes no --start-from.")
    if start is not None and (start.header.recurrent or start.header.squash != "clip"):
        raise InputError(
            "PPO cannot start from a policy that has memory, or that SAC or CrossQ began."
        )
    sitting = BatchSitting(job, setup, start, job.provenance(setup, with_workers=True))
    if not sitting.finished:
        with closing(Workers(setup, job.workers, sitting.seed)) as workers:
            # The workers start up while this process imports torch.
            from twinloop.learn.ppo.learner import Learner
            from twinloop.learn.ppo.recurrent import RecurrentLearner

            (RecurrentLearner if tuning.memory else Learner)(sitting, workers, tuning).learn()
    return sitting.trained()
