"""What every backend must do: both engines, and the device code on the emulator."""

import warnings

import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env

from twinloop.core.channels import FEET, JOINT_ANGLES, JOINT_TARGETS, ORIENTATION, POSE, TURN_RATE
from twinloop.core.errors import InputError
from twinloop.core.rotations import in_frame, to_matrix, yaw_pitch_roll
from twinloop.envs.policies import plan
from twinloop.envs.results import summarise
from twinloop.envs.runner import run

PLACES = {
    "pybullet": ("twin", {"engine": "pybullet"}),
    "mujoco": ("twin", {"engine": "mujoco"}),
    "emulator": ("emulator", {"unit": 1}),
}
SENSORS = {"imu": True, "feet": True}
REAL_SPEED = 0.148


@pytest.fixture(params=PLACES)
def place(request):
    return PLACES[request.param]


@pytest.fixture
def make(place):
    on, settings = place
    opened = []

    def make(task="AntTurn", **more):
        opened.append(
            gymnasium.make(f"twinloop.envs:twinloop/{task}-v0", on=on, **settings, **more)
        )
        return opened[-1].unwrapped

    yield make
    for env in opened:
        env.close()


def hold(env, targets, frames=15):
    for _ in range(frames):
        reading = env.loop.backend.step({JOINT_TARGETS: np.array([targets])})
    return reading


def test_both_env_checkers_pass_without_a_warning(make):
    from stable_baselines3.common.env_checker import check_env as sb3_check_env

    env = make("AntCross")
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        check_env(env, skip_render_check=True)
        sb3_check_env(env)


def test_the_same_seed_gives_the_same_run_whatever_came_before(make):
    def trace(env, seed):
        actions = np.random.default_rng(0).uniform(-1, 1, (12, 8))
        return np.array([env.reset(seed=seed)[0], *(env.step(a)[0] for a in actions)])

    env = make(**SENSORS)
    first, other, again = trace(env, 5), trace(env, 6), trace(env, 5)
    assert np.array_equal(first, again)
    assert np.array_equal(first, trace(make(**SENSORS), 5))
    assert not np.allclose(first, other)


def test_a_reading_holds_only_what_real_sensors_know(make):
    env = make(**SENSORS, frames_per_action=3)
    env.reset(seed=0)
    began = env.loop.reading.time
    env.step(np.zeros(8))
    reading = env.loop.reading
    assert reading.time - began == pytest.approx(env.dt) == pytest.approx(0.1)
    assert JOINT_ANGLES not in reading.values
    shapes = {POSE: 3, ORIENTATION: 4, TURN_RATE: 3, FEET: 4}
    for channel, width in shapes.items():
        assert reading[channel].shape == (1, width)
        assert 0 <= reading.time - reading.sampled_at[channel][0] < 0.1


def test_an_episode_starts_at_rest_near_the_start(make):
    env = make("AntCross", **SENSORS)
    env.reset(seed=0)
    before = env.loop.reading[POSE]
    assert np.allclose(before[0, :2], [0.0574, 0.2395], atol=0.02)
    after = hold(env, env.setup.robot.standing)
    assert np.allclose(after[POSE], before, atol=[0.004, 0.004, 0.03])
    assert after[FEET].sum() >= 3


def test_commands_are_limited_and_the_reading_says_so(make):
    env = make()
    env.reset(seed=0)
    applied = hold(env, [3.0] * 4 + [1.2] * 4, frames=5).applied[JOINT_TARGETS]
    assert np.allclose(applied, [0.8] * 4 + [1.2] * 4, atol=0.01)


def test_raising_the_front_feet_pitches_the_nose_down(make):
    env = make(**SENSORS)
    env.reset(seed=0)
    reading = hold(env, [0] * 4 + [0.6, 0.6, 1.5, 1.5])
    yaw, pitch, roll = yaw_pitch_roll(to_matrix(reading[ORIENTATION]))[0]
    assert 0.08 < pitch < 0.22 and abs(roll) < 0.07
    assert yaw == pytest.approx(reading[POSE][0, 2], abs=0.05)


def test_a_lifted_foot_opens_its_own_switch(make):
    env = make(**SENSORS)
    env.reset(seed=0)
    # Its neighbours step toward it, so that the other three feet surround the weight.
    assert hold(env, [0.6, 0, 0.6, 0, 1.4, 0.6, 1.4, 1.4])[FEET][0].tolist() == [1, 0, 1, 1]


def test_camera_and_gyro_agree_on_a_left_turn(make):
    env = make(policy="turn-left", imu=True)
    observation, _ = env.reset(seed=0)
    start, turned = env.loop.reading[POSE], 0.0
    for step in range(40):
        if step < 30:
            action = env.policy.act(observation)
        observation = env.step(action)[0]
        turned += env.loop.reading[TURN_RATE][0, 2] * env.dt
    moved = env.loop.reading[POSE] - start
    assert moved[0, 2] > 1 and turned == pytest.approx(moved[0, 2], rel=0.1)
    assert np.abs(in_frame(moved[:, :2], start[:, 2])).max() < 0.05


def test_a_bad_action_is_refused_before_it_reaches_a_servo(make):
    env = make()
    env.reset(seed=0)
    for action, reason in ((np.full(8, np.nan), "NaN"), (np.zeros(7), "shape")):
        with pytest.raises(InputError, match=reason):
            env.step(action)


def test_rendering_shows_the_robot_move(make):
    env = make(policy="forward", render_mode="rgb_array")
    observation, _ = env.reset(seed=0)
    before = env.render()
    for _ in range(15):
        observation = env.step(env.policy.act(observation))[0]
    assert (before.shape, before.dtype) == ((480, 640, 3), np.uint8)
    assert 1000 < (np.abs(env.render().astype(int) - before).max(axis=2) > 50).sum() < 40_000


def test_the_shipped_sprint_doubles_a_reference_gait_of_the_real_robots_speed(place):
    on, settings = place
    episodes = 64 if on == "twin" else 4
    gait, learned = (
        summarise(list(run(plan("ant/sprint", policy, on, settings), episodes, seed=3)))
        for policy in ("reference-gait", "shipped")
    )
    assert gait["mean_speed"] == pytest.approx(REAL_SPEED, rel=0.2)
    assert learned["mean_speed"] >= 2 * gait["mean_speed"]


@pytest.mark.parametrize("task", ["ant/cross", "ant/goto", "ant/turn"])
@pytest.mark.parametrize("policy", ["gait", "shipped"])
def test_tasks_are_solved(place, task, policy):
    on, settings = place
    episodes = run(plan(task, policy, on, settings), 64 if on == "twin" else 2, seed=3)
    assert summarise(list(episodes))["success_rate"] >= 0.95
