"""Imitation and then refinement, as one run of updates that can stop and carry on."""

import math
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
import torch

from twinloop.core.tensor_file import Tensors
from twinloop.learn.behaviour import Behaviour
from twinloop.learn.optimal import imitation
from twinloop.learn.optimal.corrections import ROUNDS_AT, corrected
from twinloop.learn.optimal.crew import Crew
from twinloop.learn.optimal.dataset import Dataset
from twinloop.learn.optimal.pairs import split
from twinloop.learn.optimal.perceptron import Perceptron
from twinloop.learn.optimal.refinement import EPISODES, Batch, Episodes, episode_frames
from twinloop.learn.optimal.settings import OptimalSettings
from twinloop.learn.optimal.soap import Soap
from twinloop.learn.optimal.streams import Stream, stream
from twinloop.tasks.optimal.system import System

PROBES, BATCHES_AVERAGED = 10_000, 20


class Fitting:
    """`done` of `total` updates have been made, and `recent` has the last refining episodes."""

    def __init__(
        self,
        system: System,
        dataset: Dataset,
        settings: OptimalSettings,
        robot_minutes: float,
        seed: int,
    ) -> None:
        self._system, self._dataset, self._settings, self._seed = system, dataset, settings, seed
        self._pairs, held_out = split(system, dataset, settings.relabel)
        rng = stream(Stream.WEIGHTS, seed)
        self._probes = {
            "training": self._pairs.draw(PROBES, rng),
            "validation": held_out.draw(PROBES, rng),
        }
        sizes = [*[settings.width] * settings.depth, len(system.controls)]
        self.network = Perceptron.untrained(self._probes["training"][0], sizes, rng)
        self._seconds_each = EPISODES * episode_frames(system, dataset) / system.frame_rate
        refines = settings.refine and system.rests_at_goal
        refining = math.ceil(60 * robot_minutes / self._seconds_each) if refines else 0
        self.done, self.total = 0, settings.imitation_updates + refining
        self.recent: deque[Batch] = deque(maxlen=BATCHES_AVERAGED)

    @property
    def robot_seconds(self) -> float:
        refined = max(self.done - self._settings.imitation_updates, 0)
        return float(self._dataset.durations.sum()) + refined * self._seconds_each

    def snapshot(self) -> tuple[Behaviour, Tensors]:
        network = self.network
        layers = {f"layer{index}": layer.numpy() for index, layer in enumerate(network.layers)}
        return self._behaviour(), {"mean": network.mean, "scale": network.scale, **layers}

    def resume(self, tensors: Tensors, done: int) -> None:
        """The optimiser starts afresh, and warms up again."""
        network, self.done = self.network, done
        network.mean, network.scale = tensors["mean"], tensors["scale"]
        network.layers = [torch.tensor(tensors[f"layer{n}"]) for n in range(len(network.layers))]

    def imitate(self, crew: Crew) -> Iterator[None]:
        """Yields after each update."""
        count, optimiser = self._settings.imitation_updates, Soap(self.network.layers)
        pairs, rng = self._pairs, self._rng()
        rounds = [int(share * count) for share in ROUNDS_AT if self._settings.corrections]
        gradients = imitation.imitation_gradients(self.network, pairs, rng)
        while self.done < count:
            if self.done in rounds:
                policy = self._behaviour().network()
                more = corrected(self._system, crew, pairs.dataset, policy, self._settings, rng)
                pairs = pairs.extended_to(more)
                gradients = imitation.imitation_gradients(self.network, pairs, rng)
            optimiser.step(next(gradients), imitation.RATE * (1 - self.done / count))
            self.done += 1
            yield

    def refine(self) -> Iterator[None]:
        if self.done >= self.total:
            return
        count, optimiser = self.total - self._settings.imitation_updates, Soap(self.network.layers)
        episodes = Episodes(self._system, self._dataset, self.network)
        batches = episodes.batches(self._rng(), self._settings.urgency)
        while self.done < self.total:
            self.recent.append(next(batches))
            rate = self._settings.refine_rate * (self.total - self.done) / count
            optimiser.step(self.recent[-1].gradients, rate)
            self.done += 1
            yield

    def errors(self) -> dict[str, float]:
        """RMS, between the network's actions and the solver's."""
        network = self._behaviour().network()
        return {name: imitation.rms_error(network, *pairs) for name, pairs in self._probes.items()}

    def _behaviour(self) -> Behaviour:
        return Behaviour(self.network.weights(), "swish", "tanh")

    def _rng(self) -> np.random.Generator:
        return stream(Stream.TRAINING, self._seed, self.done)


@contextmanager
def small_arithmetic() -> Iterator[None]:
    """Threads cost more than they save at this size, and so do denormal numbers."""
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    torch.set_flush_denormal(True)
    try:
        yield
    finally:
        torch.set_flush_denormal(False)
        torch.set_num_threads(threads)
