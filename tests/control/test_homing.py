from contextlib import closing

import numpy as np
import pytest

from twinloop.core.channels import JOINT_TARGETS, POSE
from twinloop.core.errors import OperatorNeeded
from twinloop.envs.assembly import set_up
from twinloop.envs.wrapping import Wrapping


@pytest.mark.parametrize("unit", [101, 102])
def test_a_robot_with_bad_trims_on_a_slippery_floor_gets_home(unit):
    start = np.array([[0.2, 0.15, 0.8]])
    setup = set_up("ant/goto", "emulator", {"unit": unit, "condition": "poor"})
    with closing(setup.build()) as loop:
        loop.seed(0)
        seen = loop.resetter.to_start(np.arange(1), start)[POSE]
        truly = loop.backend.world.bodies.marker_pose()
    for x, y, yaw in (*(seen - start), *(truly - start)):
        assert np.hypot(x, y) < 0.03 and abs(yaw) < 0.25


def walking_twin(hips):
    setup = set_up("ant/cross", settings={"reset": "walk", "engine": "mujoco"})

    class Rewired(Wrapping):
        def step(self, command):
            signs = np.where(setup.robot.is_hip, hips, 1)
            return self.inner.step({JOINT_TARGETS: command[JOINT_TARGETS] * signs})

    loop = setup.build(wrap=Rewired)
    loop.seed(0)
    return closing(loop)


def test_a_robot_with_reversed_hips_is_stopped_at_the_arenas_edge():
    with walking_twin(hips=-1) as loop:
        with pytest.raises(OperatorNeeded, match="out of the arena"):
            loop.resetter.to_start(np.arange(1), np.array([[0.1, 0.24, 0.0]]))
        x, y, _ = loop.backend.truth()[POSE][0]
    assert -0.07 < x < 0.574 + 0.07 and -0.07 < y < 0.479 + 0.07


def test_a_robot_that_stands_outside_the_arena_walks_back_in():
    start = np.array([[0.1, 0.24, 0.0]])
    with walking_twin(hips=1) as loop:
        loop.backend.inner.to_start(np.arange(1), np.array([[0.68, -0.08, 2.5]]))
        assert np.abs(loop.resetter.to_start(np.arange(1), start)[POSE] - start).max() < 0.12
