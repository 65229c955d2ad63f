"""The arm's learners: PPO or SAC through touch, grasp and place, or DAgger from its expert."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

from twinloop.core.errors import InputError
from twinloop.core.schema import Schema
from twinloop.envs.arm.entries import ENTRIES
from twinloop.envs.catalogue import find_task
from twinloop.envs.entry import resolve
from twinloop.learn.job import Job, Trained
from twinloop.learn.off_policy.experience import Experience
from twinloop.learn.off_policy.tuning import ReplaySettings, Tuning, TwinRecipe
from twinloop.learn.ppo import training as ppo
from twinloop.learn.ppo.tuning import PpoTuning
from twinloop.learn.sitting import BatchSitting
from twinloop.learn.stages import Course, train_in_stages
from twinloop.tasks.arm.hindsight import retell
from twinloop.tasks.arm.rewards import require_no_shrinking

STAGES = [entry.name for entry in ENTRIES]
# Training sees more than the reference's start, which is what `run` uses.
TRAINING_STARTS = {"layout": "varied", "head_starts": 0.45, "linger": 0.8}
PPO = PpoTuning(
    steps_in_a_rollout=3072,
    batches=6,
    epochs=6,
    learning_rate=2e-3,
    final_learning_rate=3e-4,
    horizon=3.0,
    log_std=-0.8,
    final_log_std=-2.0,
    layers=(128, 128),
    fine_tuning_rate_scale=0.3,
    smallest_scale=0.5,
)
# A grasp that is learnt under much noise is firm enough to survive the next stage's.
TUNINGS = {STAGES[1]: replace(PPO, final_log_std=-1.1)}
SAC_FROM_SCRATCH = TwinRecipe(
    Tuning("sac", batch=256, capacity=200_000, cost_weight=0.02, target_entropy=-0.7),
    horizon=2.5,
    noise=0.6,
    critic_first=5000,
)
SAC_FROM_A_COPY = TwinRecipe(
    Tuning("sac", batch=256, capacity=200_000, cost_weight=0.5, actor_rate=3e-4),
    horizon=2.5,
    noise=0.2,
    critic_first=15_000,
)
# Of the experience that PPO takes.
SAC_SHARE = 0.3
HINDSIGHT_NEEDS = {"state": "relative", "rewards": "progress"}
DAGGER_MINUTES = 200


class CurriculumSettings(Schema):
    curriculum: bool = True


def train_with_ppo(job: Job) -> Trained:
    chosen, job = ppo.take_settings(job)
    staged, job = _take_choice(job)
    return _through_stages(
        job, staged, 1, lambda own: ppo.train(own, chosen.over(TUNINGS.get(own.task, PPO)))
    )


def train_with_sac(job: Job) -> Trained:
    settings, job = job.take(ReplaySettings)
    staged, job = _take_choice(job)
    setup, _ = job.set_up()
    fits = job.task == STAGES[-1] and HINDSIGHT_NEEDS.items() <= setup.recipe.items()
    if settings.hindsight and not fits:
        raise InputError(
            f"Hindsight moves the bin: it needs {STAGES[-1]}, and the default state and rewards."
        )

    def learn(own: Job) -> Trained:
        from twinloop.learn.off_policy.training import train

        retelling = settings.hindsight and own.task == STAGES[-1]
        hindsight = partial(_hindsight, setup.dt) if retelling else None
        return train(own, settings, (SAC_FROM_SCRATCH, SAC_FROM_A_COPY), hindsight)

    # Demonstrations show the whole task, and so take the place of the earlier stages.
    staged &= not (settings.demonstrations or job.logs)
    return _through_stages(job, staged, SAC_SHARE, learn)


def train_with_dagger(job: Job) -> Trained:
    if job.logs:
        raise InputError("DAgger learns from 'expert', so it takes no --logs.")
    job = replace(job, settings={"layout": "varied", **job.settings})
    setup, start = job.set_up()
    if start is not None and start.header.squash != "clip":
        raise InputError("DAgger cannot start from a policy that SAC or CrossQ began.")
    sitting = BatchSitting(job, setup, start, job.provenance(setup), DAGGER_MINUTES)
    if not sitting.finished:
        from twinloop.learn.dagger import imitate

        imitate(sitting, "expert")
    return sitting.trained()


def _take_choice(job: Job) -> tuple[bool, Job]:
    """Whether the earlier stages are wanted. A policy to start from takes their place."""
    chosen, job = job.take(CurriculumSettings)
    return chosen.curriculum and job.start_from is None and job.task in STAGES[1:], job


def _through_stages(
    job: Job, staged: bool, default_share: float, learn: Callable[[Job], Trained]
) -> Trained:
    tasks = STAGES[: STAGES.index(job.task) + 1] if staged else [job.task]
    setup, _ = job.set_up()
    if staged:
        paid = setup.recipe["rewards"]
        require_no_shrinking({t: resolve(find_task(t).implementation).weights[paid] for t in tasks})
    courses = [Course(t, t, default_share * find_task(t).robot_minutes) for t in tasks]
    practice = replace(job, settings={**TRAINING_STARTS, **job.settings})
    return train_in_stages(practice, courses, job.provenance(setup, with_workers=True), learn)


def _hindsight(dt: float, episode: Experience) -> list[Experience]:
    if (story := retell(episode.observations, episode.rewards, dt)) is None:
        return []
    observations, rewards, success = story
    return [Experience(observations, episode.actions[: len(rewards)], rewards, success)]
