"""An arm and its reset, on the emulator or on a device."""

from dataclasses import replace
from typing import TYPE_CHECKING

from twinloop.core.errors import InputError
from twinloop.core.seams import Backend, Reset
from twinloop.hardware.arm.connect import connect_arm, read_arm_calibrations, real_arm_parts
from twinloop.hardware.arm.reset import ArmReset
from twinloop.robots.arm.belt import Belt

if TYPE_CHECKING:
    from twinloop.emulator.arm.unit import ArmUnit
    from twinloop.envs.arm.setup import ArmSetup


def emulated_unit(setup: "ArmSetup") -> "ArmUnit":
    # Imported late, so that a device needs no physics engine.
    from twinloop.emulator.arm.unit import ArmUnit

    return ArmUnit.numbered(setup.settings.emulator.unit, setup.arm)


def open_arm(
    setup: "ArmSetup", window: bool, needs_sight: bool = True, belt: Belt | None = None
) -> tuple[Backend, Reset]:
    """With the rig's calibrations, or on an emulator with no rig, with a careful user's."""
    arm, rig = setup.arm, setup.rig
    on_emulator, region = setup.on == "emulator", setup.cube_region
    calibrations = read_arm_calibrations(rig, arm, needs_sight, on_emulator) if rig else None
    if on_emulator:
        from twinloop.emulator.arm.backend import EmulatedArm

        unit = emulated_unit(setup)
        calibrations = calibrations or (
            unit.measured if needs_sight else replace(unit.measured, sight=None)
        )
        emulated = EmulatedArm(
            arm, unit.hidden, calibrations, setup.frame_time, rig, window, belt, region
        )
        return emulated, emulated
    if window:
        raise InputError("A window shows a simulation, and a device has none.")
    assert rig is not None and calibrations is not None
    parts = real_arm_parts(rig.bus.port, rig)
    device = connect_arm(parts, calibrations, arm, setup.frame_time, needs_belt=belt is not None)
    return device, ArmReset(device, region=region)
