"""DAgger (Ross et al. 2011): the network drives, and a script says what it should have done."""

from contextlib import closing

import numpy as np
import torch

from twinloop.core.arrays import Floats
from twinloop.core.seams import Policy
from twinloop.core.tensor_file import Tensors
from twinloop.envs.policies import Scripted
from twinloop.envs.results import Episode
from twinloop.learn.behaviour import Behaviour
from twinloop.learn.networks import Actor, descend, prepare_torch
from twinloop.learn.shard import Shard
from twinloop.learn.sitting import SAVE_SELDOM, BatchSitting
from twinloop.learn.torch_state import Parts, load_state, state_of

LAYERS = (128, 128, 128)
# Each robot takes this many steps between two fits.
ROBOTS, ROUND_STEPS = 64, 64
BATCH, UPDATES_PER_STEP, LEARNING_RATE = 256, 0.2, 2e-3
# The teacher's share of the driving falls to nothing over this share of the run.
HANDOVER = 0.25
# Added to the actions, so that the network also learns the way back from a mistake.
NOISE = 0.2
# The newest steps that are kept.
CAPACITY = 500_000


class _Pupil:
    def __init__(self, actor: Actor, seed: int) -> None:
        self._actor, self._rng = actor, np.random.default_rng(seed)
        self._adam = torch.optim.Adam(actor.layers.parameters(), fused=True)
        self._parts: Parts = {"actor": actor, "adam": self._adam}
        # Each row is an observation, and then the teacher's action.
        self._lessons = np.zeros((0, len(actor.mean) + len(actor.log_std)), np.float32)

    def snapshot(self) -> tuple[Behaviour, Tensors]:
        return self._actor.behaviour(), {**state_of(self._parts), "lessons": self._lessons}

    def restore(self, tensors: Tensors) -> None:
        load_state(self._parts, tensors)
        self._lessons = tensors["lessons"]

    def practise(self, shard: Shard, teacher: Policy, done: float) -> tuple[Floats, list[Episode]]:
        network, rng = self._actor.behaviour().network(), self._rng
        led = rng.random((ROBOTS, 1)) < 1 - done / HANDOVER
        noise = rng.uniform(0, 2 * NOISE, led.shape) * (1 - done)
        lessons, episodes = [], []
        for _ in range(ROUND_STEPS):
            observation = shard.observation
            advice = teacher.act(observation)
            lessons.append(np.hstack([observation, advice]))
            action = np.where(led, advice, network.act(observation))
            step = shard.step(action + noise * rng.standard_normal(action.shape))
            teacher.reset(step.done.nonzero()[0])
            episodes += step.episodes
        return np.vstack(lessons, dtype=np.float32), episodes

    def study(self, lessons: Floats, done: float) -> float:
        """Returns the mean loss."""
        self._lessons = np.vstack([self._lessons, lessons])[-CAPACITY:]
        self._adam.param_groups[0]["lr"] = LEARNING_RATE * max(1 - done, 0.02)
        updates, total = round(UPDATES_PER_STEP * len(lessons)), 0.0
        for rows in self._rng.integers(len(self._lessons), size=(updates, BATCH)):
            batch = torch.from_numpy(self._lessons[rows])
            observations, advice = batch.tensor_split([len(self._actor.mean)], dim=1)
            means = self._actor(observations)
            # Going past a limit is no error where the teacher is at that limit.
            means = torch.where(means * advice.sign() * (advice.abs() > 0.999) > 1, advice, means)
            # Where the teacher switches, this follows the commoner choice and not their mean.
            loss = torch.nn.functional.smooth_l1_loss(means, advice, beta=0.1)
            total += descend(self._adam, loss)
        return total / updates


def imitate(sitting: BatchSitting, teacher_name: str) -> None:
    """In one process, which is all that so little experience needs."""
    setup = sitting.setup
    prepare_torch(sitting.seed)
    actor = Actor.starting(sitting.start, setup.interface, LAYERS, "swish", "clip", 1)
    pupil = _Pupil(actor, sitting.seed)
    if sitting.resume_from is not None:
        pupil.restore(sitting.resume_from)
    with (
        closing(Shard(setup, ROBOTS, sitting.seed)) as shard,
        sitting.saving(pupil.snapshot, SAVE_SELDOM),
    ):
        teacher = Scripted(setup.controller(teacher_name)(ROBOTS), shard.loop)
        teacher.reset(np.arange(ROBOTS))
        while sitting.done < 1:
            lessons, episodes = pupil.practise(shard, teacher, sitting.done)
            loss = pupil.study(lessons, sitting.done)
            sitting.steps += len(lessons)
            sitting.note(episodes, {"imitation_loss": loss})
            sitting.save_if_due()
