"""The learner's process: it takes episodes, gives advice, and keeps the run's files."""

import copy
import os
import time
from dataclasses import replace
from multiprocessing.connection import Connection

import numpy as np
import torch

from twinloop.core.errors import TwinloopError
from twinloop.core.policy_file import PolicyFile
from twinloop.core.seams import Symmetric
from twinloop.learn.networks import approach, prepare_torch
from twinloop.learn.off_policy.experience import Experience
from twinloop.learn.off_policy.pretraining import pretrain
from twinloop.learn.on_robot.messages import GAIT_EPISODES, Advice, Brief, Lesson
from twinloop.learn.on_robot.recipes import make_learner
from twinloop.learn.torch_state import Parts, load_state, state_of

# This many updates fit into a short walk home. Any more are made during the next episode.
PROMPT_UPDATES = 200
SECONDS_BETWEEN_SNAPSHOTS = 15
# The gait is only shaken enough to show how it recovers.
GAIT_NOISE = 0.1
NICENESS = 10


class Coach:
    def __init__(self, brief: Brief) -> None:
        prepare_torch(brief.provenance.seed + brief.state.steps)
        torch.set_flush_denormal(True)
        if brief.setup.on == "device" and hasattr(os, "nice"):
            os.nice(NICENESS)
        self._brief, self._state, self._dt = brief, brief.state, brief.setup.dt
        self._adapter = brief.setup.adapter(1)
        self._learner, self._recipe = make_learner(brief)
        self._saved_actor = copy.deepcopy(self._learner.actor)
        self._owed = 0
        self._losses: dict[str, float] = {}
        learnt = len(self._state.curve)
        self._unlearnt = brief.earlier[learnt:]
        self._copied = [*brief.demonstrations, *(e.experience for e in brief.earlier[:learnt])]
        for episode in self._copied:
            self._remember(episode)
        if brief.folder.checkpoint.exists():
            load_state(self._parts, brief.folder.read()[1])
        elif brief.demonstrations and not brief.from_gait:
            self._pretrain()

    def serve(self, pipe: Connection) -> None:
        for lesson in self._unlearnt:
            self._begin(lesson)
            self._conclude(lesson)
        self._save()
        pipe.send(self._advice(0, 0))
        spent = 0.0
        while (lesson := pipe.recv()) is not None:
            began = time.monotonic()
            self._begin(lesson)
            advised = time.monotonic()
            pipe.send(self._advice(advised - began, spent))
            self._conclude(lesson)
            self._save()
            spent = time.monotonic() - advised
        pipe.send(self._state)

    @property
    def _parts(self) -> Parts:
        return {**self._learner.parts, "saved_actor": self._saved_actor}

    @property
    def _gait_walks(self) -> bool:
        return self._brief.from_gait and not self._state.pretraining

    def _begin(self, lesson: Lesson) -> None:
        episode = lesson.experience
        self._remember(episode)
        self._state = self._state.model_copy(update={"steps": self._state.steps + len(episode)})
        self._owed += round(self._recipe.updates_per_step * len(episode))
        if self._gait_walks:
            self._copied.append(episode)
            walked = self._copied[len(self._brief.demonstrations) :]
            if sum(len(each) > 0 for each in walked) < GAIT_EPISODES:
                return
            self._pretrain()
        self._losses = self._update(min(self._owed, PROMPT_UPDATES))

    def _conclude(self, lesson: Lesson) -> None:
        seconds = len(lesson.experience) * self._dt
        if not self._gait_walks:
            self._update(self._owed)
            actor, recipe = self._learner.actor, self._recipe
            approach(self._saved_actor, actor, 1 - (1 - recipe.smoothing) ** seconds)
            if actor.anchor is not None:
                approach(actor.anchor, actor.layers, 1 - (1 - recipe.anchor_drag) ** seconds)
        point = lesson.point.model_copy(update={"losses": self._losses})
        self._state = self._state.with_point(point).model_copy(update={"seconds": point.seconds})
        before, after = (
            round(each, 6) // SECONDS_BETWEEN_SNAPSHOTS
            for each in (point.robot_seconds - seconds, point.robot_seconds)
        )
        if after > before and not self._gait_walks:
            self._policy().save(self._brief.folder.snapshot(point.robot_seconds))

    def _update(self, steps: int) -> dict[str, float]:
        self._owed -= steps
        critic_only = self._state.steps < self._recipe.critic_first
        losses = self._learner.update(steps, critic_only)
        if not np.isfinite(list(losses.values())).all():
            raise TwinloopError("Training has diverged. What was last saved is still sound.")
        return losses

    def _pretrain(self) -> None:
        brief, actor = self._brief, self._learner.actor
        errors = pretrain(
            self._learner, self._copied, self._views, brief.start is None, brief.provenance.seed
        )
        self._state = self._state.model_copy(update={"pretraining": errors})
        approach(self._saved_actor, actor, 1)
        if actor.anchor is not None:
            approach(actor.anchor, actor.layers, 1)

    def _remember(self, episode: Experience) -> None:
        for view in self._views(episode):
            self._learner.add(view)

    def _views(self, episode: Experience) -> list[Experience]:
        if not (self._brief.settings.mirror and isinstance(self._adapter, Symmetric)):
            return [episode]
        image = self._adapter.mirror_image(episode.observations, episode.actions)
        if image is None:
            return [episode]
        return [episode, replace(episode, observations=image[0], actions=image[1])]

    def _advice(self, seconds: float, seconds_before: float) -> Advice:
        actor = self._learner.actor
        if self._gait_walks:
            std = np.full_like(actor.std(), GAIT_NOISE)
            return Advice(None, std, True, {}, seconds, seconds_before)
        behaviour, white = actor.behaviour(), self._recipe.white_noise
        return Advice(behaviour, actor.std(), white, self._losses, seconds, seconds_before)

    def _policy(self) -> PolicyFile:
        state, behaviour = self._state, self._saved_actor.behaviour()
        return behaviour.policy(state.interface, self._brief.provenance, state.steps * self._dt)

    def _save(self) -> None:
        """The replay buffer is not saved here: the episode logs hold it."""
        policy = None if self._gait_walks else self._policy()
        self._brief.folder.save(self._state, state_of(self._parts), policy)
