from contextlib import closing

import numpy as np
import pytest

from twinloop.core.channels import (
    CUBE,
    CUBE_SIGHTING,
    HOLDING,
    JOINT_ANGLES,
    JOINT_LOADS,
    JOINT_TARGETS,
)
from twinloop.envs.policies import plan
from twinloop.envs.results import summarise
from twinloop.envs.runner import play, run
from twinloop.robots.arm.description import load_arm
from twinloop.robots.arm.table import reference_start
from twinloop.twin.arm.backend import ArmTwin, ArmTwinSettings

ENGINES, ARM, TASK = ("pybullet", "mujoco"), load_arm(), "so100/pick-place"


def response(engine, targets, **settings):
    chosen = ArmTwinSettings(engine=engine, randomise=False, **settings)
    with closing(ArmTwin(ARM, 1, 1 / 30, chosen, False)) as twin:
        twin.to_start(np.arange(1), reference_start(ARM, 1, np.random.default_rng(0)))
        return [twin.step({JOINT_TARGETS: targets[None]}) for _ in range(30)]


@pytest.mark.parametrize("engine", ENGINES)
def test_the_servos_move_as_mujocos_do_at_a_kilohertz(engine):
    targets = ARM.start + np.array([0.5, -0.6, 0.3, 0.4, -1.0, 0.8])
    fine, coarse = (
        np.array([reading[JOINT_ANGLES][0] for reading in readings])
        for readings in (response("mujoco", targets, physics_hz=1000), response(engine, targets))
    )
    assert np.abs(coarse - fine).max() < 0.04 and np.abs(coarse - fine)[-1].max() < 0.01


@pytest.mark.parametrize("engine", ENGINES)
def test_the_table_stops_the_hand_and_the_load_shows_it(engine):
    last = response(engine, ARM.start + np.array([0.9, 0.9, 0, 0, 0, 0]))[-1]
    assert last[JOINT_ANGLES][0, 1] < ARM.start[1] + 0.6 and last[JOINT_LOADS][0, 1] == 0.8


@pytest.mark.parametrize("robot", ["so100", "so101"])
@pytest.mark.parametrize("engine", ENGINES)
def test_the_expert_places(engine, robot):
    episodes = run(plan(TASK, "expert", settings={"engine": engine, "robot": robot}), 12)
    assert summarise(list(episodes))["success_rate"] > 0.9


@pytest.mark.parametrize("engine", ENGINES)
def test_slippery_fingers_cannot_lift_the_cube(engine):
    chosen = plan("so100/grasp", "expert", settings={"engine": engine, "max_seconds": 4})
    with closing(chosen.setup.build(4)) as loop:
        loop.seed(0)
        assert all(episode.success for episode in play(loop, chosen.policy_for(loop), 4))
        twin = loop.backend.inner
        draw = twin._draw

        def greased(count):
            variation = draw(count)
            variation.finger_friction[:], variation.cube_mass_scale[:] = 1e-4, 1.4
            return variation

        twin._draw = greased
        assert not any(episode.success for episode in play(loop, chosen.policy_for(loop), 4))


@pytest.mark.parametrize("engine", ENGINES)
def test_the_same_seed_gives_the_same_run(engine):
    chosen = plan(TASK, "expert", settings={"engine": engine})
    with closing(chosen.setup.build(2)) as loop:
        returns = []
        for seed in (1, 2, 1):
            loop.seed(seed)
            returns.append([e.total_reward for e in play(loop, chosen.policy_for(loop), 2)])
    assert returns[0] == returns[2] != returns[1]


def test_the_hand_hides_the_cube_from_some_cameras_and_the_estimate_follows_it_all_the_same():
    chosen, ages, errors = plan("so100/grasp", "expert", settings={"engine": "mujoco"}), [], []

    def watch(loop):
        reading = loop.reading
        ages.append(reading.time - reading.sampled_at[CUBE_SIGHTING])
        errors.append(np.linalg.norm((reading[CUBE] - loop.backend.truth()[CUBE])[:, :2], axis=1))

    with closing(chosen.setup.build(24)) as loop:
        loop.seed(0)
        list(play(loop, chosen.policy_for(loop), 24, watch=watch))
    longest = np.max(ages, axis=0)
    assert (longest > 0.3).sum() >= 3 and (longest < 0.15).sum() >= 3
    assert 0 < np.quantile(errors, 0.9) < 0.015


@pytest.mark.parametrize("engine", ENGINES)
def test_a_cube_that_starts_in_the_hand_stays_there(engine):
    setup = plan(TASK, "expert", settings={"engine": engine, "head_starts": 1}).setup
    with closing(setup.build(24)) as loop:
        loop.seed(0)
        for _ in range(2):
            loop.reset()
            truth = loop.backend.truth()
            aloft = truth[CUBE][:, 2] > 0.08
            assert 0 < aloft.sum() < 24 and (truth[HOLDING][:, 0] == aloft).all()
            for _ in range(5):
                loop.step(np.tile([0, 0, 0, -1.0], (24, 1)))
            assert loop.backend.truth()[HOLDING][aloft].mean() > 0.9
            assert loop.reading[HOLDING][aloft].mean() > 0.9
