"""PPO for a residual on a plan, or with no plan at all."""

from dataclasses import replace

from twinloop.envs.assembly import family_of
from twinloop.envs.residual.entries import GRASP, PICK_PLACE
from twinloop.learn.job import Job, Stage, Trained
from twinloop.learn.ppo import training as ppo
from twinloop.learn.ppo.tuning import PpoTuning

PPO = PpoTuning(
    steps_in_a_rollout=4096,
    batches=4,
    epochs=8,
    horizon=1.5,
    gae=0.8,
    log_std=-0.7,
    final_log_std=-1.8,
    fine_tuning_rate_scale=0.3,
    smallest_scale=0.5,
)
# With no plan, the arm must find its own way from home, and may try as often as it likes.
ALONE = {"head_start": False, "one_attempt": False, "max_seconds": 4}


def train_with_ppo(job: Job) -> Trained:
    chosen, job = ppo.take_settings(job)
    setup, _ = job.set_up()
    stage = Stage(job.provenance(setup, with_workers=True))
    defaults, task = dict(family_of(job.task).training_defaults), job.task
    if setup.recipe["actions"] == "joints":
        defaults |= ALONE
    elif task == PICK_PLACE.name:
        # A residual has no part in anything after the lift.
        task = GRASP.name
    practice = replace(job, task=task, settings={**defaults, **job.settings}, stage=stage)
    return ppo.train(practice, chosen.over(PPO))
