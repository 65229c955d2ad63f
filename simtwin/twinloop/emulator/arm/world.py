"""An arm's bus, physics and camera in lockstep. It is also the clock."""

from collections.abc import Callable
from functools import partial
from typing import Literal

import mujoco
import numpy as np

from twinloop.core.arrays import Floats
from twinloop.core.errors import DeviceError
from twinloop.core.rig import BeltSection, LimitsSection
from twinloop.core.rotations import from_yaw
from twinloop.emulator.arm.belt import USUAL_DRIVE, EmulatedBelt
from twinloop.emulator.arm.bus import EmulatedBus
from twinloop.emulator.arm.frames import TableRenderer
from twinloop.emulator.arm.motors import BusMotors
from twinloop.emulator.arm.scene import Scene
from twinloop.emulator.arm.unit import MARKED_AREA, MARKED_ORIGIN, Hidden
from twinloop.emulator.camera import EmulatedCamera, Exposure
from twinloop.emulator.lockstep import Lockstep
from twinloop.emulator.modbus_server import LockstepWorker
from twinloop.hardware.arm import registers as r
from twinloop.hardware.arm.connect import ArmParts
from twinloop.robots.arm.belt import Belt
from twinloop.robots.arm.description import Arm
from twinloop.robots.arm.table import START_BIN, START_CUBE, reference_start
from twinloop.twin.mujoco_engine import Window

STEP, SUBSTEPS = 1 / 240, 2
# Standard deviations of where a hand puts things: x, y and z in metres, and yaw in radians.
CUBE_ERROR, BIN_ERROR = (0.001, 0.001, 0, 0.05), (0.003, 0.003, 0, 0.03)

# What the servos have stored: nothing yet, their ids alone, or all that LeRobot leaves in them.
History = Literal["new", "numbered", "lerobot"]


class ArmWorld(Lockstep):
    """`holding` is what a person's hands are doing, and is called after each step."""

    def __init__(
        self,
        arm: Arm,
        hidden: Hidden,
        frame_time: float,
        seed: int | None,
        history: History = "lerobot",
        window: bool = False,
        belt: Belt | None = None,
    ) -> None:
        super().__init__(STEP)
        self.arm, self.hidden = arm, hidden
        self.holding: Callable[[], None] | None = None
        self._rng, self._time = np.random.default_rng(seed), 0.0
        self.scene = Scene(arm, hidden, STEP / SUBSTEPS, belt)
        self.belt: EmulatedBelt | None = None
        self._has_surface = belt is not None
        self.scene.angles[:] = arm.rest
        self.set_out(reference_start(arm, 1, self._rng)[0])
        self.motors = BusMotors(self.scene.model, self.scene.data, arm, hidden, STEP)
        self.servos = self.motors.servos
        self._remember(history)
        self.bus = EmulatedBus(self.servos, self, self._rng)
        noise_seed = int(self._rng.integers(2**32))
        self._renderer = TableRenderer(hidden.optics, MARKED_AREA, MARKED_ORIGIN, noise_seed)
        period = frame_time / hidden.frame_rate_scale
        self.camera = EmulatedCamera(self._renderer, period, hidden.camera_delay, self._rng)
        self._window = Window(self.scene.model) if window else None

    def now(self) -> float:
        """Finer than a step, since a packet takes less."""
        return self._time

    def sleep_until(self, deadline: float) -> None:
        super().sleep_until(deadline)
        self._time = max(self._time, deadline)

    def parts(self, limits: LimitsSection | None = None) -> ArmParts:
        limits, belt = limits or LimitsSection(), self.belt and self.belt.section
        return ArmParts(self.open_port, lambda: self.camera, self, limits, belt, LockstepWorker)

    def add_belt_drive(self, like: BeltSection | None = None) -> EmulatedBelt:
        self.belt = EmulatedBelt(like or USUAL_DRIVE)
        return self.belt

    def open_port(self, baud: int = r.BAUDS[0]) -> EmulatedBus:
        if not self.bus.plugged_in:
            raise DeviceError("Cannot open the emulated servo bus: it is unplugged.")
        self.bus.baud = baud
        return self.bus

    def set_out(self, start: Floats) -> None:
        """What a hand would do: put the cube, with any face up, and the bin."""
        cube = self._rng.normal(start[START_CUBE], CUBE_ERROR)
        self.scene.put_cube(cube[:3], from_yaw(cube[3:])[0], face_up=int(self._rng.integers(6)))
        self.scene.put_bin(self._rng.normal(start[START_BIN], BIN_ERROR))

    def close(self) -> None:
        if self.belt is not None:
            self.belt.close()
        if self._window is not None:
            self._window.close()

    def _remember(self, history: History) -> None:
        if history == "new":
            return
        for servo, joint in zip(self.servos, self.arm.joints, strict=True):
            servo.store(r.ID, joint.servo_id)
        if history == "numbered":
            return
        stops = self.hidden.zeros + self.hidden.stops * r.TICKS_PER_RAD
        for servo, (low, high) in zip(self.servos, stops.T.tolist(), strict=True):
            offset = r.storable_offset((low + high - r.TICKS) / 2)
            servo.store(r.OFFSET, offset)
            servo.store(r.LOWEST, round(low - offset) % r.TICKS)
            servo.store(r.HIGHEST, round(high - offset) % r.TICKS)
            servo.store(r.P_GAIN, 16)
        self.servos[-1].store(r.STORED_TORQUE_LIMIT, 500)
        self.servos[-1].store(r.OVERLOAD_LEVEL, 25)
        self.servos[-1].reboot()

    def _advance(self) -> None:
        scene = self.scene
        self._time = max(self._time, (self._steps - 1) * STEP)
        if self.belt is not None:
            self.belt.advance(STEP)
            if self._has_surface:
                scene.move_belt(self.belt.surface_speed)
        self.motors.advance()
        mujoco.mj_step(scene.model, scene.data, SUBSTEPS)
        if self.holding is not None:
            self.holding()
        self.camera.advance(self._time, self._expose)
        if self._window is not None and self._steps % 8 == 0:
            self._window.show(scene.data.qpos)

    def _expose(self) -> Exposure:
        boxes, cards = self.scene.snapshot()
        return partial(
            self._renderer.render, boxes, cards[: 1 if self.camera.marker_covered else None]
        )
