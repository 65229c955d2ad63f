"""PPO for the conveyor, with or without memory."""

from dataclasses import replace

from twinloop.envs.conveyor.entries import SO100
from twinloop.learn.job import Job, Trained
from twinloop.learn.ppo import training as ppo
from twinloop.learn.ppo.tuning import PpoTuning

PPO = PpoTuning(
    steps_in_a_rollout=4096,
    batches=8,
    epochs=6,
    learning_rate=2e-3,
    horizon=0.4,
    gae=0.7,
    log_std=-0.7,
    final_log_std=-1.8,
    fine_tuning_rate_scale=0.3,
    smallest_scale=0.5,
)
# A slower arm must look further ahead, or it snatches at the cube's leading edge.
TUNINGS = {SO100.name: replace(PPO, horizon=1.5)}


def train_with_ppo(job: Job, memory: bool = False) -> Trained:
    chosen, job = ppo.take_settings(job)
    return ppo.train(job, chosen.over(replace(TUNINGS.get(job.task, PPO), memory=memory)))


def train_with_memory(job: Job) -> Trained:
    return train_with_ppo(job, memory=True)
