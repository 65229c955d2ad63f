"""The device backend, unchanged, plugged into an emulated world."""

from contextlib import ExitStack
from dataclasses import replace

from twinloop.core.arena import Arena
from twinloop.core.channels import Channel, require_channels
from twinloop.core.rig import SupplySection
from twinloop.emulator.modbus_server import LockstepWorker
from twinloop.emulator.rebuilt import Rebuilt
from twinloop.emulator.supply import ADDRESS
from twinloop.emulator.unit import Unit
from twinloop.emulator.world import World
from twinloop.hardware.calibrations import Calibrations
from twinloop.hardware.connect import Parts, connect
from twinloop.hardware.device import DeviceBackend, device_sensors
from twinloop.hardware.rig_check import can_have_foot_switches
from twinloop.hardware.supply_models import MODELS
from twinloop.robots.description import Robot

DEFAULT_SUPPLY = "RD6006"


def emulated_parts(
    world: World, unit: Unit, own: Parts | None = None, supply: str | None = None
) -> Parts:
    """With the calibrations of a rig's `own` parts, or else with those of a careful user.

    `supply` names a model to plug in. A rig that has a supply gets one anyway.
    """
    parts = _without_supply(world, unit, own)
    section = emulated_supply(world, parts.supply, supply)
    return replace(parts, supply=section, new_worker=LockstepWorker, emulated=True)


def emulated_supply(
    world: World, own: SupplySection | None, model: str | None
) -> SupplySection | None:
    """A rig's `own` settings, on the emulated supply's port."""
    if own is None and model is None:
        return None
    supply = world.supply or world.add_supply(MODELS[model or DEFAULT_SUPPLY])
    link = {"port": supply.port, "baud": supply.model.default_baud, "address": ADDRESS}
    # A pty has no parity.
    return (own or SupplySection(port=supply.port)).model_copy(update=link | {"framing": "8N1"})


def _without_supply(world: World, unit: Unit, own: Parts | None) -> Parts:
    if own is not None:
        return replace(
            own, open_port=world.open_port, open_camera=lambda: world.camera, clock=world
        )
    return Parts(
        open_port=world.open_port,
        open_camera=lambda: world.camera,
        clock=world,
        calibrations=Calibrations(
            camera_model=unit.measured.camera_model,
            servos=unit.measured.servos,
            marker_height=unit.measured.marker_height,
            imu_forward=unit.measured.imu_forward,
        ),
        foot_switches=True,
    )


class EmulatedBackend(Rebuilt[World, DeviceBackend]):
    """All that it adds to the device is a seed, which builds the same unit's world afresh."""

    commands = DeviceBackend.commands

    def __init__(
        self,
        robot: Robot,
        arena: Arena,
        unit: Unit,
        frame_time: float,
        wanted: frozenset[Channel],
        own: Parts | None = None,
        window: bool = False,
        supply: str | None = None,
    ) -> None:
        super().__init__()
        self._own, self._supply = own, supply
        self.unit, self.frame_time = unit, frame_time
        self._robot, self._arena, self._wanted, self._window = robot, arena, wanted, window
        self.sensors = device_sensors(
            foot_switches=(own is None or own.foot_switches) and can_have_foot_switches(robot),
            imu=True,
            supply=bool(supply or (own and own.supply)),
        )

    def _build(self, seed: int | None, opened: ExitStack) -> tuple[World, DeviceBackend]:
        robot, arena = self._robot, self._arena
        world = World(robot, arena, self.unit.hidden, self.frame_time, seed, self._window)
        opened.callback(world.close)
        parts = emulated_parts(world, self.unit, self._own, self._supply)
        device = connect(parts, robot, arena, self.frame_time, self._wanted)
        opened.callback(device.close)
        require_channels(self._wanted, device.sensors, "The observation")
        return world, device
