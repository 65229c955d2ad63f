from contextlib import closing
from dataclasses import replace

import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env

from twinloop.core.channels import (
    BIN,
    CUBE,
    GRIP,
    HOLDING,
    JOINT_ANGLES,
    JOINT_LOADS,
    JOINT_TARGETS,
    THROAT,
    TOUCHING,
)
from twinloop.core.errors import InputError
from twinloop.envs.assembly import set_up
from twinloop.envs.policies import plan
from twinloop.robots.arm.table import BIN_CENTRE, START_CUBE, START_JOINTS
from twinloop.tasks.arm import reference, rewards
from twinloop.tasks.arm.hindsight import retell

ROW, DT = np.arange(1), 0.1
EXACT = {"engine": "mujoco", "randomise": False}


def sensed(x, y, z, touching=0, holding=0, hand_above=0.0, load=0.0, jaw_target=0.0):
    grip = np.array([[x, y, z + hand_above]])
    return {
        CUBE: np.array([[x, y, z, 0]]),
        BIN: np.array([[*BIN_CENTRE, 0, 0]]),
        GRIP: grip,
        THROAT: grip + np.array([0, 0, 0.03]),
        TOUCHING: np.array([[touching]]),
        HOLDING: np.array([[holding]]),
        JOINT_ANGLES: np.zeros((1, 6)),
        JOINT_TARGETS: np.array([[0, 0, 0, 0, 0, jaw_target]]),
        JOINT_LOADS: np.full((1, 6), load),
    }


def scores(name, states, **settings):
    task = set_up(f"so100/{name}", settings=settings).task(1)
    task.begin(ROW, states[0], np.random.default_rng(0))
    return [task.score(state, DT) for state in states[1:]]


@pytest.mark.parametrize(
    ("name", "state", "success"),
    [
        ("touch", sensed(0.25, 0, 0.02, touching=1), True),
        ("touch", sensed(0.25, 0, 0.02), False),
        ("touch", sensed(0.25, 0, 0.02, touching=1, hand_above=0.035), False),
        ("grasp", sensed(0.25, 0, 0.061, 1, 1), True),
        ("grasp", sensed(0.25, 0, 0.059, 1, 1), False),
        ("grasp", sensed(0.25, 0, 0.1, touching=1), False),
        ("pick-place", sensed(*BIN_CENTRE, 0.02), True),
        ("pick-place", sensed(*BIN_CENTRE, 0.02, touching=1), False),
        ("pick-place", sensed(BIN_CENTRE[0], 0.15, 0.08), False),
        ("pick-place", sensed(BIN_CENTRE[0], 0.11, 0.02), False),
    ],
)
def test_what_counts_as_success(name, state, success):
    assert scores(name, [state] * 7)[-1].success.item() == success


def test_a_cube_must_settle_in_the_bin():
    sliding = [sensed(BIN_CENTRE[0] + 0.005 * step, BIN_CENTRE[1], 0.02) for step in range(7)]
    outcome = [score.success.item() for score in scores("pick-place", sliding + sliding[-1:] * 5)]
    assert outcome == [False] * 10 + [True]


def test_lingering_pays_for_success_once():
    found = scores("touch", [sensed(0.25, 0, 0.02, touching=1)] * 5, linger=0.35)
    assert [score.terminated.item() for score in found] == [False, False, False, True]
    assert sum(score.terms["success"].item() for score in found) == rewards.TOUCH["success"]


def test_picking_up_and_putting_down_again_earns_nothing():
    down, up = sensed(0.25, 0, 0.02, touching=1), sensed(0.25, 0.05, 0.1, 1, 1)
    found = scores("pick-place", [down, down, up, down])[1:]
    there, back = (sum(score.terms.values()).item() for score in found)
    assert there > 3 and there + back == pytest.approx(2 * rewards.PLACE["time"])


def test_pressing_on_something_costs():
    (score,) = scores("touch", [sensed(0.25, 0, 0.02, load=0.7)] * 2)
    assert score.terms["strain"].item() == rewards.TOUCH["strain"]


def test_only_the_references_rewards_shrink_from_stage_to_stage():
    rewards.require_no_shrinking({"a": rewards.TOUCH, "b": rewards.GRASP, "c": rewards.PLACE})
    with pytest.raises(InputError, match=r"b pays 1.5 for 'approach', less than the 2"):
        rewards.require_no_shrinking({"a": reference.TOUCH, "b": reference.GRASP})
    with pytest.raises(InputError, match="'drop'"):
        rewards.require_no_shrinking({"a": rewards.TOUCH, "b": rewards.TOUCH | {"drop": -1}})


def test_by_default_every_episode_starts_as_the_references_do():
    setup = set_up("so100/pick-place")
    start = setup.task(1).sample_start(2000, np.random.default_rng(0))
    cubes = start[:, START_CUBE][:, :2] + (-0.469, 0.5)
    assert cubes.min(axis=0) == pytest.approx([-0.25, 0.3], abs=2e-3)
    assert cubes.max(axis=0) == pytest.approx([-0.15, 0.6], abs=2e-3)
    assert (start[:, START_JOINTS] == setup.arm.start).all()


def test_the_references_observation_actions_and_rewards_are_on_offer():
    theirs = {"state": "reference", "actions": "joints", "rewards": "reference"}
    with gymnasium.make("twinloop.envs:twinloop/So100Touch-v0", **theirs, **EXACT) as env:
        check_env(env.unwrapped, skip_render_check=True)
        observation, _ = env.reset(seed=0)
        start = [0, -0.96, 1.16, 0, 0, 0.02239]
        expected = [-0.2, 0.7, 0.021, -0.0548, 0.5, 0.1496, *start]
        assert observation[3:] == pytest.approx(expected, abs=2e-3)
        low, high = np.array(
            [[-1.92, -3.32, -0.174, -1.66, -2.79, -0.174], [1.92, 0.174, 3.14, 1.66, 2.79, 1.75]]
        )
        wanted = np.array([0.5, -1.4, 1.0, 0.3, -0.7, 0.6])
        for _ in range(10):
            observation, reward, *_ = env.step(2 * (wanted - low) / (high - low) - 1)
    assert observation[9:] == pytest.approx(wanted, abs=0.05)
    distance = np.linalg.norm(observation[:3] - observation[6:9])
    rings = [h * (1 - distance / r) for r, h in ((0.7, 0.1), (0.5, 0.2), (0.3, 0.5))]
    assert reward == pytest.approx(max(rings) - 0.2, abs=0.01)


def expert_episode(aim, bin_at):
    """The expert takes the cube to `aim`, wherever the bin is."""
    setup = plan("so100/pick-place", "expert", settings=EXACT).setup
    expert = setup.controller("expert")(1)
    with closing(setup.build()) as loop:
        start = np.array([[*setup.arm.start, 0.25, -0.15, 0.02, 0, *bin_at, 0, 0]])
        loop.task.sample_start = lambda count, rng: start
        loop.seed(0)
        observations, paid = [loop.reset()[0]], []
        while not (loop.last_step and len(loop.last_step.finished)):
            told = replace(
                loop.reading, values={**loop.reading.values, BIN: np.array([[*aim, 0, 0]])}
            )
            step = loop.step(loop.adapter.action_for(expert.command(told, loop.goal, DT)))
            observations.append(step.observation[0])
            paid.append(step.reward.item())
    return np.array(observations), np.array(paid), step.success.item()


def test_hindsight_tells_what_a_bin_in_that_place_would_really_have_paid():
    aim = (0.25, 0.05)
    *missed, placed = expert_episode(aim, BIN_CENTRE)
    *real, really_placed = expert_episode(aim, aim)
    observations, paid, success = retell(*missed, DT)
    assert success and really_placed and not placed
    assert abs(len(paid) - len(real[1])) <= 2
    assert paid.sum() == pytest.approx(real[1].sum(), abs=0.4)
    assert observations[:15] == pytest.approx(real[0][:15], abs=0.2)
    assert retell(*real, DT) is None
    assert retell(missed[0][:5], missed[1][:4], DT) is None


def test_easing_the_squeeze_pays_over_the_bin_and_nowhere_else():
    hand = set_up("so100/pick-place").arm.hand

    def paid(x, y):
        targets = (hand.closed, (3 * hand.closed + hand.open) / 4)
        states = [sensed(x, y, 0.1, 1, 1, jaw_target=target) for target in targets]
        return scores("pick-place", states)[0].terms["unclench"].item()

    assert paid(*BIN_CENTRE) == pytest.approx(rewards.PLACE["unclench"] / 4)
    assert paid(0.27, -0.1) == 0
