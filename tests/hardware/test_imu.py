"""The fusion against scipy's rotations, and against the emulator's true orientation."""

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from twinloop.core.channels import ORIENTATION
from twinloop.core.errors import DeviceError
from twinloop.core.rotations import has_fallen, to_matrix, up_in_body, yaw_pitch_roll
from twinloop.envs import runner
from twinloop.envs.policies import plan
from twinloop.hardware.imu import ImuFusion

UP = np.array([0, 0, 9.80665])
BIAS = np.array([0.05, -0.03, 0.04])
STEP = 1 / 30
UPRIGHT = Rotation.from_euler("x", 90, degrees=True)
MOUNTINGS = [Rotation.identity(), UPRIGHT, *Rotation.random(3, np.random.default_rng(0))]


def as_rotation(quaternion):
    return Rotation.from_quat(np.roll(quaternion[0], -1))


def sample(mounting, body, rate=(0, 0, 0)):
    """`mounting` turns the body's axes into the chip's."""
    return mounting.apply(body.inv().apply(UP))[None], mounting.apply(rate)[None] + BIAS


def at_rest(mounting):
    return ImuFusion(*sample(mounting, Rotation.identity()), mounting.apply([1, 0, 0]))


def tilt_between(first, second):
    ups = [each.inv().apply([0, 0, 1]) for each in (first, second)]
    return np.degrees(np.arccos(min(ups[0] @ ups[1], 1)))


@pytest.mark.parametrize("mounting", MOUNTINGS)
def test_it_follows_a_rocking_turning_body_at_any_mounting(mounting):
    fusion, body = at_rest(mounting), Rotation.identity()
    for time in np.arange(0, 4, STEP):
        rate = np.array([np.sin(5 * time), 0.8 * np.cos(3 * time), 0.5])
        body = body * Rotation.from_rotvec(rate * STEP)
        fusion.update(*sample(mounting, body, rate), STEP)
        assert fusion.turn_rate[0] == pytest.approx(rate)
    rotation = to_matrix(fusion.orientation)
    assert np.degrees((as_rotation(fusion.orientation).inv() * body).magnitude()) < 1.5
    assert yaw_pitch_roll(rotation)[0] == pytest.approx(body.as_euler("ZYX"), abs=0.03)
    assert up_in_body(rotation)[0] == pytest.approx(body.inv().apply([0, 0, 1]), abs=0.02)


def test_gravity_corrects_a_tilt_that_the_gyro_missed():
    fusion, body = at_rest(UPRIGHT), Rotation.from_euler("yx", [0.3, -0.2])
    for _ in range(300):
        fusion.update(*sample(UPRIGHT, body), STEP)
    assert tilt_between(as_rotation(fusion.orientation), body) < 0.1


def test_a_flip_that_the_gyro_missed_is_seen_within_a_second():
    fusion, on_its_back = at_rest(UPRIGHT), Rotation.from_euler("x", np.pi)
    for _ in range(30):
        fusion.update(*sample(UPRIGHT, on_its_back), STEP)
    assert has_fallen(fusion.orientation)[0]


def test_the_cameras_yaw_leaves_the_tilt_alone():
    fusion = at_rest(UPRIGHT)
    fusion.update(*sample(UPRIGHT, Rotation.identity(), (3, -2, 1)), STEP)
    before = as_rotation(fusion.orientation).as_euler("ZYX")
    fusion.set_yaw(2.5)
    assert as_rotation(fusion.orientation).as_euler("ZYX") == pytest.approx([2.5, *before[1:]])


def test_a_forward_axis_that_points_up_is_refused():
    with pytest.raises(DeviceError, match=r"imu\.forward is \[0.0, 0.0, 1.0\].*vertical"):
        ImuFusion(*sample(Rotation.identity(), Rotation.identity()), [0, 0, 1])


@pytest.mark.parametrize("unit", [0, 1, 2])
def test_it_agrees_with_the_emulators_truth_while_walking(unit):
    tilts, turns = [], []

    def compare(loop):
        fused = as_rotation(loop.reading[ORIENTATION])
        true = as_rotation(loop.backend.world.bodies.state.orientation)
        tilts.append(tilt_between(fused, true))
        turns.append(np.degrees((fused.inv() * true).magnitude()))

    chosen = plan("ant/cross", "gait", "emulator", {"unit": unit, "imu": True})
    list(runner.run(chosen, 1, watch=compare))
    assert np.sqrt(np.mean(np.square(tilts))) < 3 and max(turns) < 8


def test_a_chip_that_answers_with_zeros_is_named():
    with pytest.raises(DeviceError, match=r"reads 0\.00 g at rest"):
        ImuFusion(np.zeros((9, 3)), np.zeros((9, 3)), None)
