import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from twinloop.core.arena import Arena
from twinloop.core.channels import FEET, JOINT_TARGETS, ORIENTATION, POSE, TURN_RATE, Reading
from twinloop.robots.description import load_robot
from twinloop.tasks.ant.adapter import AdapterSettings, AntAdapter

ANT, ARENA, ROW = load_robot(), Arena(length=0.5, width=0.4), np.arange(1)
GOAL = np.array([[0.4, 0.3, 0.5]])
SWAP = [1, 0, 3, 2, 5, 4, 7, 6]


def adapter(**settings):
    return AntAdapter(ANT, ARENA, 1, 1 / 30, AdapterSettings(**settings))


def reading(
    time=0.0,
    pose=(0.1, 0.2, 0),
    angles=(0, 0, 0),
    rate=(0, 0, 0),
    feet=(1, 1, 1, 1),
    joints=ANT.standing,
):
    quaternion = np.roll(Rotation.from_euler("ZYX", angles).as_quat(), 1)
    values = {POSE: pose, ORIENTATION: quaternion, TURN_RATE: rate, FEET: feet}
    values = {channel: np.array([value], float) for channel, value in values.items()}
    return Reading(
        time, values, dict.fromkeys(values, np.array([time])), {JOINT_TARGETS: joints[None]}
    )


def test_the_reference_state_has_its_22_values_in_its_order():
    seen = reading(pose=(0.25, 0.1, 0.3), angles=(0.3, 0.2, 0))
    state = adapter(state="reference", imu=True, history=1).reset(ROW, seen, GOAL)[0]
    expected = [0] * 4 + [0.9] * 4 + [*seen[ORIENTATION][0], 0.3, 0.2, 0]
    expected += [-np.sin(0.2), 0, np.cos(0.2), 0.5, 0.2, np.cos(0.3), np.sin(0.3)]
    assert np.allclose(state, expected, atol=1e-5)
    without = adapter(state="reference", history=1).reset(ROW, seen, GOAL)[0]
    assert np.allclose(without, expected[:8] + expected[18:], atol=1e-5)


def test_history_runs_from_oldest_to_newest():
    ant = adapter(state="reference", history=3)
    ant.reset(ROW, reading(), GOAL)
    observation = ant.observe(reading(0.1, pose=(0.2, 0.2, 0)), GOAL)
    assert np.allclose(observation.reshape(3, 12)[:, 8], [0.2, 0.2, 0.4])


def test_velocity_uses_the_frames_own_times_and_outlasts_a_dropout():
    ant = adapter(history=1)
    ant.reset(ROW, reading(pose=(0.1, 0.2, np.pi / 2)), GOAL)
    moved = reading(0.1, pose=(0.1, 0.23, np.pi / 2))
    for _ in range(2):
        assert np.allclose(ant.observe(moved, GOAL)[0, -3:], [1, 0, 0], atol=1e-5)


def test_deltas_add_up_and_stop_at_the_range():
    ant = adapter(actions="delta", max_delta=0.3, hip_range=0.7)
    ant.reset(ROW, reading(), GOAL)
    hips = [ant.command(np.full((1, 8), a))[JOINT_TARGETS][0, 0] for a in (1, 1, 1, -0.5)]
    assert np.allclose(hips, [0.3, 0.6, 0.7, 0.55])


@pytest.mark.parametrize("actions", ["absolute", "delta"])
@pytest.mark.parametrize("symmetry", [False, True])
def test_action_for_undoes_command(actions, symmetry):
    ant = adapter(actions=actions, symmetry=symmetry)
    ant.reset(ROW, reading(), GOAL * (1, 0.1, -1))
    wanted = {JOINT_TARGETS: ANT.standing[None] + np.linspace(0.3, -0.3, 8)}
    assert np.allclose(ant.command(ant.action_for(wanted))[JOINT_TARGETS], wanted[JOINT_TARGETS])


@pytest.mark.parametrize("state", ["relative", "reference"])
def test_with_symmetry_a_mirrored_world_looks_the_same_and_gets_mirrored_commands(state):
    rng = np.random.default_rng(0)
    left, right = (adapter(state=state, symmetry=True, imu=True, feet=True) for _ in range(2))
    mirrored_goal = GOAL * (1, -1, -1) + (0, ARENA.width, 0)
    for step in range(12):
        pose, angles, rate = rng.uniform(0.1, 0.3, (3, 3))
        feet, joints, action = (
            rng.integers(2, size=4),
            rng.uniform(0, 1, 8),
            rng.uniform(-1, 1, (1, 8)),
        )
        seen = reading(step, pose, angles, rate, feet, joints)
        image = reading(
            step,
            pose * (1, -1, -1) + (0, ARENA.width, 0),
            angles * (-1, 1, -1),
            rate * (-1, 1, -1),
            feet[SWAP[:4]],
            joints[SWAP],
        )
        if step == 0:
            first, second = left.reset(ROW, seen, GOAL), right.reset(ROW, image, mirrored_goal)
        else:
            first, second = left.observe(seen, GOAL), right.observe(image, mirrored_goal)
        assert np.allclose(first, second, atol=1e-5)
        commands = [side.command(action)[JOINT_TARGETS][0] for side in (left, right)]
        assert np.allclose(commands[0], commands[1][SWAP])
