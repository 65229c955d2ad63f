"""SAC in the batched twin, with demonstrations and hindsight if they are given."""

from collections.abc import Callable, Iterator
from contextlib import closing
from dataclasses import replace

import numpy as np

from twinloop.core.arrays import Floats
from twinloop.core.errors import InputError
from twinloop.core.log_files import log_files
from twinloop.core.tensor_file import Tensors
from twinloop.envs.assembly import Setup
from twinloop.envs.policies import Scripted
from twinloop.envs.results import Episode
from twinloop.learn.behaviour import Behaviour
from twinloop.learn.job import Job, Trained
from twinloop.learn.networks import Actor, prepare_torch
from twinloop.learn.off_policy.agent import Agent
from twinloop.learn.off_policy.experience import Experience
from twinloop.learn.off_policy.logged import read_experience
from twinloop.learn.off_policy.pretraining import pretrain
from twinloop.learn.off_policy.tuning import ReplaySettings, TwinRecipe
from twinloop.learn.shard import Shard, Transitions
from twinloop.learn.sitting import SAVE_SELDOM, BatchSitting
from twinloop.learn.torch_state import load_state, state_of
from twinloop.learn.workers import Workers

ROBOTS = 48
# Each robot's steps between two bursts of updates, and the bursts for each point of the curve.
STEPS_IN_A_BURST, BURSTS_IN_A_POINT = 4, 16
LAYERS = (128, 128)
# It makes the demonstrations show the way back from small mistakes.
DEMONSTRATION_NOISE = 0.1

# From an episode to others that it could have been, had its goal been elsewhere.
Hindsight = Callable[[Experience], list[Experience]]


class _Stitcher:
    """Joins a batch's steps into whole episodes."""

    def __init__(self, observation: Floats) -> None:
        self.observation = observation
        self._steps: list[list[tuple[Floats, Floats, float]]] = [[] for _ in observation]

    def add(self, actions: Floats, step: Transitions) -> Iterator[Experience]:
        for own, *taken in zip(self._steps, self.observation, actions, step.reward, strict=True):
            own.append((taken[0], taken[1], taken[2]))
        self.observation = step.observation
        ends = zip(step.done.nonzero()[0], step.final_observations, step.truncated, strict=True)
        for row, final, cut in ends:
            seen, done, paid = zip(*self._steps[row], strict=True)
            self._steps[row] = []
            yield Experience(np.array([*seen, final]), np.array(done), np.array(paid), not cut)


def train(
    job: Job,
    settings: ReplaySettings,
    recipes: tuple[TwinRecipe, TwinRecipe],
    hindsight: Hindsight | None = None,
) -> Trained:
    """`recipes` are for learning from scratch, and for improving on a copy or a trained policy."""
    setup, start = job.set_up()
    sitting = BatchSitting(job, setup, start, job.provenance(setup, with_workers=True))
    if sitting.finished:
        return sitting.trained()
    logs, earlier = log_files(job.logs), job.inheritance()
    head_start = earlier is None and bool(start or logs or settings.demonstrations)
    recipe = recipes[head_start]
    prepare_torch(sitting.seed)
    # An actor that copies actions must be able to reach their limits.
    actor = Actor.starting(
        start, setup.interface, LAYERS, "relu", "clip" if head_start else "tanh", recipe.noise
    )
    tuning = replace(recipe.tuning, gamma=1 - min(setup.dt / recipe.horizon, 0.5))
    agent = Agent(actor, tuning, sitting.seed)

    def snapshot() -> tuple[Behaviour, Tensors]:
        return actor.behaviour(), {**state_of(agent.parts), **agent.replay.tensors()}

    def views(episode: Experience) -> list[Experience]:
        return [episode, *(hindsight(episode) if hindsight else ())]

    if sitting.resume_from is None:
        shown = [episode for path in logs for episode, _ in read_experience(path, setup)]
        shown += _demonstrate(setup, settings.demonstrations, sitting.seed)
        if logs or shown:
            pretrain(agent, shown, lambda episode: [episode], start is None, sitting.seed)
        for episode in shown:
            agent.add(episode)
        if earlier is not None:
            # Its replay buffer was paid under other rewards, and stays behind.
            spread = {"networks.actor.log_std": actor.log_std.detach().numpy().copy()}
            load_state({"networks": agent.parts["networks"]}, {**earlier, **spread})
    if head_start:
        actor.drop_anchor()
    if sitting.resume_from is not None:
        load_state(agent.parts, sitting.resume_from)
        agent.replay.restore(sitting.resume_from)
    with (
        closing(Workers(setup, job.workers, sitting.seed, ROBOTS)) as workers,
        sitting.saving(snapshot, SAVE_SELDOM),
    ):
        stitcher, rng = _Stitcher(workers.first_observation()), np.random.default_rng(sitting.seed)
        updates = max(1, round(settings.updates_per_step * STEPS_IN_A_BURST * workers.size))
        while sitting.done < 1:
            episodes: list[Episode] = []
            for _ in range(BURSTS_IN_A_POINT):
                network, std = actor.behaviour().network(), actor.std()
                for noise in rng.normal(0, std, (STEPS_IN_A_BURST, workers.size, len(std))):
                    actions = network.act(stitcher.observation, noise)
                    step = workers.step(actions)
                    episodes += step.episodes
                    for episode in stitcher.add(actions, step):
                        for view in views(episode):
                            agent.add(view)
                sitting.steps += STEPS_IN_A_BURST * workers.size
                losses = agent.update(updates, critic_only=sitting.steps < recipe.critic_first)
            sitting.note(episodes, losses)
            sitting.save_if_due()
    return sitting.trained()


def _demonstrate(setup: Setup, count: int, seed: int) -> list[Experience]:
    """The first `count` episodes to succeed."""
    shown: list[Experience] = []
    if count == 0:
        return shown
    rng, size, tried = np.random.default_rng(seed), min(count, ROBOTS), 0
    with closing(Shard(setup, size, seed)) as shard:
        expert = Scripted(setup.controller("expert")(size), shard.loop)
        stitcher = _Stitcher(shard.observation)
        while len(shown) < count:
            actions = rng.normal(expert.act(shard.observation), DEMONSTRATION_NOISE).clip(-1, 1)
            step = shard.step(actions)
            expert.reset(step.done.nonzero()[0])
            ended = zip(list(stitcher.add(actions, step)), step.episodes, strict=True)
            shown += [experience for experience, episode in ended if episode.success]
            tried += len(step.episodes)
            if tried > 10 * max(len(shown), ROBOTS):
                raise InputError("The expert hardly ever succeeds with these settings.")
    return shown[:count]
