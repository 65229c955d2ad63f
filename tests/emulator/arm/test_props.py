"""The cube and the bin through the rendered camera, against where they really are."""

from contextlib import closing

import numpy as np
import pytest

from twinloop.control.arm.ik import TiltingIk
from twinloop.core.channels import BIN, CUBE_SIGHTING, GRIP, JOINT_TARGETS
from twinloop.core.errors import OperatorNeeded
from twinloop.core.rotations import from_yaw, wrap_angle
from twinloop.emulator.arm.backend import EmulatedArm
from twinloop.emulator.arm.unit import MARKED_ORIGIN, ArmUnit
from twinloop.envs.assembly import set_up
from twinloop.hardware.arm import reset
from twinloop.robots.arm.description import load_arm
from twinloop.robots.arm.table import reference_start

ARM = load_arm()
UNIT = ArmUnit.numbered(3, ARM)
START = reference_start(ARM, 1, np.random.default_rng(0))
ASIDE = np.append(reset.PAN_ASIDE, ARM.start[1:])


@pytest.fixture
def table():
    with closing(EmulatedArm(ARM, UNIT.hidden, UNIT.measured, 1 / 30)) as emulated:
        emulated.seed(0)
        emulated.world.scene.angles[:] = ARM.start
        emulated.to_start(np.arange(1), START)
        yield emulated


def hold(table, pose, seconds):
    return [table.step({JOINT_TARGETS: pose[None]}) for _ in range(round(30 * seconds))]


def test_the_cube_is_found_whichever_face_is_up_and_so_is_the_bin(table):
    scene, rng = table.world.scene, np.random.default_rng(0)
    assert hold(table, ARM.start, 0.1)[-1][BIN][0] == pytest.approx(scene.bin, abs=0.02)
    assert hold(table, ASIDE, 0.5)[-1][BIN][0, :2] == pytest.approx(scene.bin[:2], abs=0.005)
    for face in range(6):
        x, y, yaw = rng.uniform((0.22, -0.2, -3), (0.32, 0, 3))
        scene.put_cube(np.array([x, y, 0.02]), from_yaw(np.array([yaw]))[0], face)
        seen = hold(table, ASIDE, 0.5)[-1][CUBE_SIGHTING][0]
        assert seen[:2] == pytest.approx([x, y], abs=0.004)
        assert abs(wrap_angle(4 * (seen[3] - yaw))) / 4 < 0.04


@pytest.mark.parametrize(
    "number", [204, 451, 477, 772], ids=["5 beside the bin", "thin 4", "thin 5", "thin flag"]
)
def test_a_low_camera_finds_the_far_corners_and_the_bin(number):
    unit = ArmUnit.numbered(number, ARM)
    with closing(EmulatedArm(ARM, unit.hidden, unit.measured, 1 / 30)) as emulated:
        emulated.seed(1)
        seen = emulated.to_start(np.arange(1), START)[BIN][0]
        assert seen[:2] == pytest.approx(emulated.world.scene.bin[:2], abs=0.006)


def test_a_cube_under_the_hand_keeps_its_place_and_is_no_fault(table):
    cube = table.world.scene.cube
    toward_camera = table.world.hidden.optics.position + MARKED_ORIGIN - cube
    between = cube + toward_camera * 0.05 / toward_camera[2]
    over = np.append(TiltingIk(ARM).solve(between[None] + (0, 0, 0.02))[0], [0, 0])
    table.world.scene.angles[:] = table.device.driver.targets = over
    readings = hold(table, over, 1)
    last = readings[-1]
    assert last.time - last.sampled_at[CUBE_SIGHTING][0] > 0.5
    assert not any(reading.faults for reading in readings)
    assert last[CUBE_SIGHTING][0, :2] == pytest.approx(cube[:2], abs=0.004)
    last = hold(table, ASIDE, 1)[-1]
    assert last.time - last.sampled_at[CUBE_SIGHTING][0] < 0.1


def test_a_frozen_or_bumped_camera_spoils_steps_and_then_passes(table):
    camera = table.world.camera
    camera.frozen = True
    assert "frozen" in hold(table, ARM.start, 0.4)[-1].faults[0]
    camera.frozen = False
    camera.renderer.bump()
    readings = hold(table, ARM.start, 0.8)
    assert any("bumped" in reading.faults.get(0, "") for reading in readings)
    assert not readings[-1].faults
    assert readings[-1][CUBE_SIGHTING][0, :2] == pytest.approx(
        table.world.scene.cube[:2], abs=0.004
    )


def test_with_no_cube_it_asks_for_one_and_at_last_parks(table, monkeypatch, caplog):
    monkeypatch.setattr(reset, "PATIENCE", 0.2)
    table.world.camera.marker_covered = True
    with pytest.raises(OperatorNeeded, match=r"Put the cube 22 to 32 cm ahead.*parked"):
        table.to_start(np.arange(1), START)
    assert "20 cm right to 10 cm left" in caplog.text


def test_a_guided_grasp_asks_for_the_cube_where_its_plan_can_take_it(monkeypatch):
    monkeypatch.setattr(reset, "PATIENCE", 0.2)
    with closing(set_up("so100/guided-grasp", "emulator").build()) as loop:
        loop.seed(0)
        world = loop.backend.inner.world
        world.scene.put_cube(np.array([0.3, -0.15, 0.02]), from_yaw(np.zeros(1))[0])
        world.set_out = lambda start: None
        with pytest.raises(OperatorNeeded, match="7 cm right to 3 cm right"):
            loop.reset()


def test_a_hand_that_ends_in_the_bin_leaves_it_without_catching_the_wall(caplog):
    setup = set_up("so100/pick-place", "emulator", {"unit": 308})
    with closing(setup.build()) as loop:
        loop.seed(0)
        loop.reset()
        for height in (0.14, 0.04):
            for _ in range(25):
                error = (0.25, 0.19, height) - loop.reading[GRIP]
                loop.step(np.append((10 * error).clip(-0.6, 0.6), 0.5)[None])
        assert loop.reading[GRIP][0, 2] < 0.05
        caplog.clear()
        loop.reset()
    assert "blocked" not in caplog.text
