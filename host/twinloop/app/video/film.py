"""Films a run's episodes, in robot time and without the resets between them."""

import logging
import math
from collections import defaultdict, deque
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from twinloop.app.video.display import SIZE, Display, Status
from twinloop.app.video.encoder import Encoder, options_for
from twinloop.core.arrays import Floats, Image
from twinloop.core.files import new_file
from twinloop.core.sideline import Sideline
from twinloop.envs.loop import Loop, Step
from twinloop.envs.policies import Plan
from twinloop.envs.results import Episode

# Frames a second. A faster loop has only some of its steps filmed.
HIGHEST_RATE = 34
ENDING_SECONDS = 0.7
# Frames that may wait for the encoder. A device never waits, so past this they are dropped.
LONGEST_QUEUE = 30

log = logging.getLogger(__name__)


@contextmanager
def filming(path: Path, plan: Plan, episodes: int) -> Iterator[Callable[[Loop], "Film"]]:
    """Yields the runner's `observer_for`. A run that is cut short keeps its video so far."""
    setup, options = plan.setup, options_for(path)
    display = Display(setup.entry.name, plan.policy_name, setup.label, episodes)
    stride = math.ceil(1 / setup.dt / HIGHEST_RATE)
    cut_short = None
    with (
        new_file(path) as partial,
        closing(Encoder(partial, options, SIZE, 1 / setup.dt / stride)) as encoder,
    ):
        with closing(Reel(display, encoder, live=setup.on == "device")) as reel:
            try:
                yield lambda loop: Film(loop, reel, stride)
            except BaseException as error:
                cut_short = error
        if cut_short and not encoder.frames:
            raise cut_short
    if reel.dropped:
        log.warning("The video lacks %d frames: the computer could not keep up.", reel.dropped)
    if cut_short:
        log.warning("The video so far is in %s.", path)
        raise cut_short


class Reel:
    """Draws and encodes frames beside the control loop."""

    def __init__(self, display: Display, encoder: Encoder, live: bool) -> None:
        self._display, self._encoder, self._live = display, encoder, live
        self._queue: deque[tuple[Image, Status, int]] = deque()
        self._sideline = Sideline()
        self.dropped = 0

    def add(self, image: Image, status: Status, frames: int) -> None:
        if len(self._queue) < LONGEST_QUEUE:
            self._queue.append((image, status, frames))
        else:
            self.dropped += frames
        if not (self._live and self._sideline.busy):
            self._sideline.start(self._develop)

    def close(self) -> None:
        self._sideline.close()
        self._develop()

    def _develop(self) -> None:
        for _ in range(len(self._queue)):
            image, status, frames = self._queue.popleft()
            self._encoder.add(self._display.frame(image, status).tobytes(), frames)


class Film:
    """An Observer of one robot."""

    def __init__(self, loop: Loop, reel: Reel, stride: int) -> None:
        self._loop, self._reel, self._stride = loop, reel, stride
        self._number = self._successes = self._steps = self._valid_steps = 0
        self._terms: defaultdict[str, float] = defaultdict(float)
        self._metrics: defaultdict[str, float] = defaultdict(float)
        self._action: list[float] = []

    def started(self, rows: list[int], observation: Floats) -> None:
        self._number += 1
        self._steps = self._valid_steps = 0
        for totals in (self._terms, self._metrics):
            totals.update(dict.fromkeys(totals, 0.0))

    def stepped(self, rows: list[int], action: Floats, step: Step) -> None:
        self._steps += 1
        self._action = action[0].clip(-1, 1).tolist()
        if not step.faults:
            self._valid_steps += 1
            for name, values in step.score.terms.items():
                self._terms[name] += values.item(0)
            for name, values in step.score.metrics.items():
                self._metrics[name] += values.item(0)
        if self._steps % self._stride == 0 and not len(step.finished):
            self._shoot(1)

    def ended(self, row: int, episode: Episode) -> None:
        self._successes += episode.success
        self._shoot(math.ceil(ENDING_SECONDS / self._loop.dt / self._stride), episode)

    def _shoot(self, frames: int, ended: Episode | None = None) -> None:
        status = Status(
            number=self._number,
            seconds=self._steps * self._loop.dt,
            metrics={k: total / max(self._valid_steps, 1) for k, total in self._metrics.items()},
            terms=dict(self._terms),
            action=self._action,
            health=self._loop.reading.health,
            successes=self._successes,
            ended=ended,
        )
        self._reel.add(self._loop.render(), status, frames)
