import gymnasium
import numpy as np
import pytest
from gymnasium.wrappers.vector import RecordEpisodeStatistics

from twinloop.core.errors import InputError

ID = "twinloop.envs:twinloop/AntTurn-v0"
STILL = np.tile([0, 0, 0, 0, 0.7, 0.7, 0.7, 0.7], (3, 1))


def test_a_batch_of_one_is_the_single_env():
    single, batch = gymnasium.make(ID), gymnasium.make_vec(ID, num_envs=1)
    assert np.array_equal(single.reset(seed=1)[0], batch.reset(seed=1)[0][0])
    for action in np.random.default_rng(0).uniform(-1, 1, (5, 8)):
        alone, together = single.step(action), batch.step(action[None])
        assert np.array_equal(alone[0], together[0][0]) and alone[1] == together[1][0]
    assert batch.unwrapped.dt == single.unwrapped.dt == pytest.approx(1 / 15)


def test_a_finished_robot_restarts_on_the_next_step():
    envs = RecordEpisodeStatistics(gymnasium.make_vec(ID, num_envs=3, max_seconds=0.2))
    envs.reset(seed=0)
    steps = [envs.step(STILL) for _ in range(7)]
    assert [step[3].all() for step in steps] == [False, False, True, False, False, False, True]
    assert not steps[3][1].any()
    assert steps[6][4]["episode"]["l"].tolist() == [3, 3, 3]
    assert all(envs.observation_space.contains(step[0]) for step in steps)


def test_same_step_mode_keeps_the_final_observation():
    usual = gymnasium.make_vec(ID, num_envs=3, max_seconds=0.2)
    same_step = gymnasium.make_vec(ID, num_envs=3, max_seconds=0.2, autoreset_mode="SameStep")
    usual.reset(seed=0), same_step.reset(seed=0)
    for _ in range(3):
        final, (fresh, *_, info) = usual.step(STILL)[0], same_step.step(STILL)
    assert np.array_equal(np.stack(info["final_obs"]), final)
    assert np.array_equal(fresh, usual.step(STILL)[0])


@pytest.mark.parametrize("engine", ["pybullet", "mujoco"])
def test_robots_finish_and_restart_each_in_its_own_time(engine):
    envs = gymnasium.make_vec(ID, num_envs=20, policy="gait", engine=engine)
    observation, _ = envs.reset(seed=0)
    finishing = []
    for _ in range(300):
        observation, _, terminated, _, info = envs.step(envs.unwrapped.policy.act(observation))
        assert np.array_equal(terminated, info["is_success"])
        finishing.append(terminated)
    assert np.sum(finishing, axis=0).min() >= 2 and np.sum(finishing, axis=1).max() < 10


def test_there_is_only_one_emulated_robot():
    with pytest.raises(InputError, match="one robot"):
        gymnasium.make_vec(ID, num_envs=2, on="emulator")
