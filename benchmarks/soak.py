"""A night's run on the emulator: episodes with homing and random faults, and nobody to help.

python benchmarks/soak.py [--episodes 1000] [--policy gait] [--seed 0] [--unit 0]
"""

import argparse
import logging
import mmap
import random
import tempfile
import time
from collections import Counter
from contextlib import closing
from pathlib import Path

from measure import report

from twinloop.app.console import progress
from twinloop.core.episode_log import read_log
from twinloop.core.errors import OperatorNeeded
from twinloop.emulator.backend import EmulatedBackend
from twinloop.emulator.faults import FAULTS
from twinloop.emulator.world import World
from twinloop.envs import runner
from twinloop.envs.loop import Loop
from twinloop.envs.policies import plan

# Seconds of robot time.
MEAN_CALM, SHORTEST_FAULT, LONGEST_FAULT = 10.0, 0.1, 2.0
# Caches fill during this first share of the episodes.
WARM_UP = 0.2
FLAT_MEGABYTES = 5.0


class Gremlin:
    """Strikes at any moment: in an episode, on the way home, or during a recovery."""

    def __init__(self, seed: int) -> None:
        self.struck: Counter[str] = Counter()
        self.world: World | None = None
        self._rng = random.Random(seed)

    def watch(self, loop: Loop) -> None:
        if self.world is None:
            assert isinstance(loop.backend, EmulatedBackend)
            self.world = loop.backend.world
            self._tripod = self.world.camera.renderer.optics
            self._lie_in_wait(self.world, 0)

    def _lie_in_wait(self, world: World, seconds: float) -> None:
        world.after(seconds + self._rng.expovariate(1 / MEAN_CALM), lambda: self._strike(world))

    def _strike(self, world: World) -> None:
        name = self._rng.choice(list(FAULTS))
        seconds = self._rng.uniform(SHORTEST_FAULT, LONGEST_FAULT)
        if name == "bumped camera":
            # Knocks that added up would in the end point the camera away from the arena.
            world.camera.renderer.optics = self._tripod
        FAULTS[name](world, seconds)
        self.struck[name] += 1
        self._lie_in_wait(world, seconds)


def resident_megabytes() -> float:
    return int(Path("/proc/self/statm").read_text().split()[1]) * mmap.PAGESIZE / 1e6


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--episodes", type=int, default=1000)
    parser.add_argument("--policy", default="gait")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--unit", type=int, default=0)
    options = parser.parse_args()
    logging.getLogger("twinloop").setLevel(logging.ERROR)
    settings = {"unit": options.unit, "supply": "RD6006"}
    chosen, gremlin = plan("ant/cross", options.policy, "emulator", settings), Gremlin(options.seed)
    endings, memory, operator, began = [], [], "", time.perf_counter()
    with tempfile.TemporaryDirectory() as folder:
        run = runner.run(chosen, options.episodes, options.seed, Path(folder), watch=gremlin.watch)
        try:
            with progress() as bar, closing(run):
                for episode in bar.track(run, total=options.episodes, description="Soaking"):
                    endings.append(episode.ending)
                    memory.append(resident_megabytes())
        except OperatorNeeded as error:
            operator = str(error)
        logged = [
            e.end["ending"] for e in read_log(Path(folder, "episodes.mcap")).episodes if e.end
        ]
    assert gremlin.world is not None and memory, operator
    minutes = f"{gremlin.world.now() / 60:.1f} robot minutes"
    print(f"{chosen.setup.label}: {minutes} in {time.perf_counter() - began:.0f} s")
    print(f"Endings: {dict(Counter(endings))}")
    print(f"{gremlin.struck.total()} faults: {dict(gremlin.struck)}")
    report("Calls for the operator", operator or "none", "none", not operator)
    whole = logged == endings and len(logged) == options.episodes
    report("Episodes in the log", str(len(logged)), str(options.episodes), whole)
    warm = memory[int(WARM_UP * len(memory)) :]
    growth = max(warm) - warm[0]
    figure = f"{growth:.1f} MB, from {warm[0]:.0f}"
    report("Memory growth once warm", figure, f"{FLAT_MEGABYTES:g} MB", growth < FLAT_MEGABYTES)


if __name__ == "__main__":
    main()
