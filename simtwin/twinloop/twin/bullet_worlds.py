"""PyBullet's worlds, each of which holds a few robots of a batch."""

import ctypes
import os
import weakref
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TypeVar

import numpy as np

from twinloop.core.arrays import Floats
from twinloop.core.errors import TwinloopError
from twinloop.twin.engine import GRAVITY, Stepping


@contextmanager
def _silenced(descriptor: int) -> Iterator[None]:
    """PyBullet prints from C, below `sys.stdout`: its build date, and all about its window."""
    saved = os.dup(descriptor)
    with Path(os.devnull).open("w") as nowhere:
        os.dup2(nowhere.fileno(), descriptor)
    try:
        yield
    finally:
        if os.name == "posix":
            ctypes.CDLL(None).fflush(None)
        os.dup2(saved, descriptor)
        os.close(saved)


STDOUT, STDERR = 1, 2

with _silenced(STDERR):
    import pybullet

__all__ = ["FIXED_GROUP", "MOVING_GROUP", "Worlds", "pybullet", "reporting_closure"]

# Parts of Bullet's step are quadratic in the number of bodies, and each world has a fixed cost.
ROBOTS_IN_A_WORLD = 16
# A larger batch has worlds twice as full: its memory then matters more.
LARGE_BATCH = 128
# Bullet's own collision groups.
MOVING_GROUP, FIXED_GROUP = 1, 2

T = TypeVar("T")


class Worlds:
    def __init__(self, size: int, spacing: float, stepping: Stepping, window: bool) -> None:
        """Robots stand `spacing` metres apart, so that the broad phase never pairs two."""
        in_each = ROBOTS_IN_A_WORLD * (2 if size > LARGE_BATCH else 1)
        numbers, seats = np.divmod(np.arange(size), in_each)
        self.origins = spacing * np.column_stack([*np.divmod(seats, 4), np.zeros(size)])
        self.ids = [_connect(window and n == 0) for n in range(numbers[-1] + 1)]
        self.of_robot = [self.ids[number] for number in numbers]
        self._stepping = stepping
        # A world takes about 35 MB, which an env that is never closed must still give back.
        self.close = weakref.finalize(self, _disconnect, self.ids)

    def refill(self, urdf: str, lay_out: Callable[[Path, Floats, int], T]) -> list[T]:
        """Empties them, and calls `lay_out` with the model's file, each origin and its world."""
        self.empty()
        with TemporaryDirectory() as folder:
            path = Path(folder, "robot.urdf")
            path.write_text(urdf, encoding="utf-8")
            return [lay_out(path, *seat) for seat in zip(self.origins, self.of_robot, strict=True)]

    def empty(self) -> None:
        """Resetting poses alone would keep contact caches and pair order."""
        for world in self.ids:
            pybullet.resetSimulation(physicsClientId=world)
            pybullet.setGravity(0, 0, -GRAVITY, world)
            pybullet.setPhysicsEngineParameter(
                fixedTimeStep=self._stepping.duration,
                numSubSteps=self._stepping.substeps,
                numSolverIterations=self._stepping.solver_iterations,
                deterministicOverlappingPairs=1,
                # Solve the whole world at once: each further island scans all constraints again.
                minimumSolverIslandSize=1024,
                physicsClientId=world,
            )

    def step(self) -> None:
        for world in self.ids:
            pybullet.stepSimulation(world)


@contextmanager
def reporting_closure() -> Iterator[None]:
    try:
        yield
    except pybullet.error as error:
        raise TwinloopError("The simulation, or its window, has been closed.") from error


def _connect(window: bool) -> int:
    if not window:
        return int(pybullet.connect(pybullet.DIRECT))
    with _silenced(STDOUT):
        world: int = pybullet.connect(pybullet.GUI)
        pybullet.configureDebugVisualizer(pybullet.COV_ENABLE_GUI, 0, physicsClientId=world)
        # The first shadow prints the graphics driver's name, whenever it comes to be drawn.
        pybullet.configureDebugVisualizer(pybullet.COV_ENABLE_SHADOWS, 0, physicsClientId=world)
        pybullet.resetDebugVisualizerCamera(0.6, 0, -45, (0.28, 0.24, 0), world)
        # Waits for the window's first frame, which prints too.
        pybullet.getCameraImage(1, 1, physicsClientId=world)
    return world


def _disconnect(worlds: list[int]) -> None:
    for world in filter(pybullet.isConnected, worlds):
        with _silenced(STDOUT):
            pybullet.disconnect(world)
