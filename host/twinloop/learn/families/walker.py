"""A walker's PPO. In a fitted twin, it first learns in the stock one.

Slow servos smooth away PPO's noise, so that from scratch it settles on a poor gait.
"""

from dataclasses import replace

from twinloop.envs.ant.settings import STOCK_TWIN
from twinloop.envs.ant.setup import AntSetup
from twinloop.learn.job import Job, Trained
from twinloop.learn.ppo import training as ppo
from twinloop.learn.ppo.tuning import PpoTuning
from twinloop.learn.stages import Course, train_in_stages

PPO = PpoTuning()
ADAPTING = replace(PPO, learning_rate=1e-3, log_std=PPO.fine_tuning_log_std)
# Of the stock twin's experience.
ADAPTING_SHARE = 0.5


def train_with_ppo(job: Job) -> Trained:
    chosen, job = ppo.take_settings(job)

    def learn(own: Job) -> Trained:
        return ppo.train(own, chosen.over(ADAPTING if own.inherits else PPO))

    setup, start = job.set_up()
    assert isinstance(setup, AntSetup)
    if setup.fit is None or start is not None:
        return learn(job)
    minutes = setup.entry.robot_minutes
    courses = [
        Course(STOCK_TWIN, job.task, minutes, {"fit": STOCK_TWIN}),
        Course("fitted", job.task, ADAPTING_SHARE * minutes),
    ]
    return train_in_stages(job, courses, job.provenance(setup, with_workers=True), learn)
