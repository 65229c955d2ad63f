"""What a calibration works with: the same port, camera and clock, real or emulated."""

from collections.abc import Callable, Iterator
from concurrent.futures import Executor, ThreadPoolExecutor
from contextlib import closing, contextmanager
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Literal

from twinloop.core.arena import Arena
from twinloop.core.clock import Clock, WallClock
from twinloop.core.errors import InputError
from twinloop.core.rig import Rig, SupplySection
from twinloop.envs.ant.setup import AntSetup
from twinloop.hardware.calibrations import Calibrations, read_calibrations
from twinloop.hardware.connect import Parts, open_webcam
from twinloop.hardware.ports import SerialPort, open_serial
from twinloop.robots.description import Robot
from twinloop.vision.frames import FrameSource

if TYPE_CHECKING:
    from twinloop.emulator.world import World

Remeasured = Literal["servos", "arena"] | None


@dataclass(frozen=True)
class Bench:
    """`world` is for the emulator's stand-in for the user's hands, and is None on a device."""

    robot: Robot
    arena: Arena
    frame_time: float
    clock: Clock
    open_port: Callable[[], SerialPort]
    open_camera: Callable[[], FrameSource]
    foot_switches: bool
    world: "World | None"
    source: Rig | Calibrations
    supply: SupplySection | None = None
    new_worker: Callable[[int], Executor] = ThreadPoolExecutor

    @property
    def emulated(self) -> bool:
        return self.world is not None

    def calibrations(self, ignoring: Remeasured = None) -> Calibrations:
        """The rig's, or a careful user's on an emulator with no rig.

        The file of the kind in `ignoring` counts as not named, so that a damaged one cannot stand
        in the way of its repair. So does an arena file that does not exist yet: it comes later.
        """
        if isinstance(self.source, Calibrations):
            return self.source
        board, arena = self.source.board, self.source.arena
        if ignoring == "servos":
            board = board.model_copy(update={"servo_calibration": None})
        if ignoring == "arena" or not (arena.calibration and arena.calibration.exists()):
            arena = arena.model_copy(update={"calibration": None})
        rig = self.source.model_copy(update={"board": board, "arena": arena})
        found = read_calibrations(rig, self.robot)
        return found if self.emulated else found.for_a_device()

    def parts(self, calibrations: Calibrations) -> Parts:
        """For `connect`."""
        return Parts(
            self.open_port,
            self.open_camera,
            self.clock,
            calibrations,
            self.foot_switches,
            self.supply,
            self.new_worker,
            self.emulated,
        )


@contextmanager
def open_bench(setup: AntSetup, seed: int = 0) -> Iterator[Bench]:
    """Reads no calibration and opens no port or camera. Whoever opens one closes it."""
    robot, arena, rig, frame_time = setup.robot, setup.arena, setup.rig, setup.frame_time
    bench = partial(Bench, robot, arena, frame_time)
    if setup.on == "twin":
        raise InputError("The twin has nothing to measure. Use --on device or --on emulator.")
    if setup.on == "device":
        assert rig is not None
        clock = WallClock()
        webcam = partial(open_webcam, rig.camera, clock)
        port = partial(open_serial, rig.board.port)
        yield bench(clock, port, webcam, rig.board.foot_switches, None, rig, rig.supply)
        return
    # Imported late, so that a device needs no physics engine.
    from twinloop.emulator.backend import emulated_parts, emulated_supply
    from twinloop.emulator.world import World

    unit = setup.emulated_unit()
    with closing(World(robot, arena, unit.hidden, frame_time, seed)) as world:
        parts = emulated_parts(world, unit)
        switches = rig.board.foot_switches if rig else parts.foot_switches
        source = rig or parts.calibrations
        supply = emulated_supply(world, rig.supply if rig else None, setup.settings.emulator.supply)
        yield bench(
            world,
            parts.open_port,
            parts.open_camera,
            switches,
            world,
            source,
            supply,
            parts.new_worker,
        )
