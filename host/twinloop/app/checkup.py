"""Which of the doctor's checks apply, and to what: a bare board, a rig, or the emulator."""

from collections.abc import Iterator
from contextlib import closing
from dataclasses import replace
from functools import partial

from twinloop.calibration.arm.bench import FRAME_TIME, ArmBench
from twinloop.core.clock import WallClock
from twinloop.core.rig import Rig
from twinloop.envs.ant.setup import AntSetup
from twinloop.hardware.arm.connect import read_servos, real_arm_parts
from twinloop.hardware.calibrations import read_calibrations
from twinloop.hardware.checks.belt import check_belt
from twinloop.hardware.checks.board import check_board
from twinloop.hardware.checks.bus import check_bus
from twinloop.hardware.checks.camera import check_camera
from twinloop.hardware.checks.finding import Finding
from twinloop.hardware.checks.supply import check_supply
from twinloop.hardware.checks.table import check_table
from twinloop.hardware.connect import open_webcam
from twinloop.hardware.ports import open_serial
from twinloop.robots.description import load_robot


def check_device(port: str, rig: Rig | None) -> Iterator[Finding]:
    clock = WallClock()
    yield from check_board(partial(open_serial, port), clock)
    if rig is not None:
        robot, open_camera = load_robot(rig.robot), partial(open_webcam, rig.camera, clock)
        yield from check_camera(
            open_camera,
            lambda: read_calibrations(rig, robot).for_a_device(),
            rig.arena,
            rig.camera.fps,
            clock,
        )
        yield check_supply(rig.supply, robot.servo.rated_voltage)


def check_arm(bench: ArmBench) -> Iterator[Finding]:
    arm, parts, rig = bench.arm, bench.parts, bench.rig
    yield from check_bus(parts, arm, bench.servos if rig or bench.world else None)
    if rig and not rig.camera:
        yield Finding("camera", "warning", "The rig has none, and the arm's tasks need one.")
    elif rig or bench.world:
        fps = rig.camera.fps if rig and rig.camera and not bench.world else 1 / FRAME_TIME
        yield from check_table(parts.open_camera, bench.calibrations, fps, parts.clock)
    if parts.belt:
        yield check_belt(parts.belt)
    if rig and rig.leader and not bench.world:
        leader = real_arm_parts(rig.leader.port, None)
        for finding in check_bus(leader, arm, partial(read_servos, rig.leader, arm)):
            yield replace(finding, check=f"leader {finding.check}")


def check_emulator(setup: AntSetup) -> Iterator[Finding]:
    from twinloop.emulator.backend import emulated_parts, emulated_supply
    from twinloop.emulator.world import World

    robot, arena, rig, chosen = setup.robot, setup.arena, setup.rig, setup.settings.emulator
    unit = setup.emulated_unit()
    with closing(World(robot, arena, unit.hidden, setup.frame_time, seed=0)) as world:
        parts = emulated_parts(world, unit)
        yield from check_board(parts.open_port, world)
        yield from check_camera(
            parts.open_camera,
            lambda: read_calibrations(rig, robot) if rig else parts.calibrations,
            arena,
            1 / setup.frame_time,
            world,
        )
        supply = emulated_supply(world, rig.supply if rig else None, chosen.supply)
        yield check_supply(supply, robot.servo.rated_voltage)
