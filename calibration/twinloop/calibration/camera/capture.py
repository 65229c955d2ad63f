"""Gathers distinct views of a board, from photos, a video or a live camera."""

import math
from collections import Counter
from collections.abc import Callable, Iterable
from contextlib import suppress

import numpy as np

from twinloop.calibration.camera.boards import Board, View
from twinloop.calibration.camera.coverage import Advice, advise
from twinloop.calibration.store import CalibrationRefused
from twinloop.calibration.watching import watch
from twinloop.core.clock import Clock
from twinloop.vision.footage import Still, of_one_size
from twinloop.vision.frames import FrameSource

# In shares of the frame's diagonal. Repeats of a view would feign certainty, and a rolling
# shutter bends a board that moves.
DISTINCT, STILL = 0.02, 0.002
LOOK_INTERVAL = 0.15
SIZE_CHECKS = 3  # of the first views: the detector also accepts a part of a larger board
MISSES_PER_CHECK = 10


class Views:
    """`kept` are the distinct views so far. `missed` and `repeats` name the other pictures."""

    def __init__(self, board: Board) -> None:
        self.board = board
        self.kept: list[View] = []
        self.missed: list[str] = []
        self.repeats: list[str] = []
        self.size = (0, 0)
        self._found = 0
        self._doubts_when_found: Counter[str] = Counter()
        self._doubts_when_missed: Counter[str] = Counter()

    @property
    def doubt(self) -> str:
        """Why no board is found, if the pictures tell."""
        doubts = [doubt for doubt, _ in self._doubts_when_missed.most_common() if doubt]
        return doubts[0] if doubts and not self.kept else ""

    def find(self, still: Still) -> View | None:
        self.size = still.size
        view = self.board.find(still.name, still.image)
        if view is None:
            misses = len(self.missed)
            if not self.kept and (misses < SIZE_CHECKS or misses % MISSES_PER_CHECK == 0):
                self._doubts_when_missed[self.board.mismatch(still.image)] += 1
            self.missed.append(still.name)
            return None
        self._found += 1
        if self._found <= SIZE_CHECKS and (doubt := self.board.mismatch(still.image)):
            self._doubts_when_found[doubt] += 1
            if self._doubts_when_found[doubt] > SIZE_CHECKS / 2:
                raise CalibrationRefused(f"This is not a {self.board}. {doubt}")
        return view

    def keep_if_new(self, view: View) -> None:
        if all(self.apart(view, other) > DISTINCT for other in self.kept):
            self.kept.append(view)
        else:
            self.repeats.append(view.name)

    def apart(self, view: View, other: View) -> float:
        _, own, others = np.intersect1d(view.ids, other.ids, return_indices=True)
        if not own.size:
            return math.inf
        moves = np.linalg.norm(view.pixels[own] - other.pixels[others], axis=1)
        return float(moves.mean()) / math.hypot(*self.size)

    def checked(self) -> "Views":
        if not self.kept:
            advice = "Check its kind and size, and that it is in view, sharp and evenly lit."
            where = "the picture" if len(self.missed) == 1 else f"{len(self.missed)} pictures"
            raise CalibrationRefused(
                f"No {self.board} was found in {where}. {self.doubt or advice}"
            )
        return self


def from_stills(board: Board, stills: Iterable[Still]) -> Views:
    views = Views(board)
    for still in of_one_size(stills):
        if view := views.find(still):
            views.keep_if_new(view)
    return views.checked()


def from_camera(
    board: Board,
    camera: FrameSource,
    clock: Clock,
    seconds: float,
    guide: Callable[[Advice], None],
) -> Views:
    """Until the board has been everywhere, `seconds` are up, or the user presses Ctrl-C."""
    views, before, advice = Views(board), None, None
    with suppress(KeyboardInterrupt):
        for still in of_one_size(watch(camera, clock, seconds, LOOK_INTERVAL)):
            view = views.find(still)
            if view and before and views.apart(view, before) < STILL:
                views.keep_if_new(view)
            before = view
            if advice is None or advice.views != len(views.kept):
                advice = advise(views.kept, views.size)
            if advice.done:
                break
            unseen = views.doubt or f"No {board} is in view."
            guide(advice if view else advice._replace(words=f"{unseen} {advice.words}"))
    return views.checked()
