import subprocess
import sys
from contextlib import closing

import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env

from twinloop.core.errors import InputError, PolicyMismatch
from twinloop.envs import runner
from twinloop.envs.catalogue import TASKS
from twinloop.envs.optimal.entries import ENTRIES
from twinloop.envs.policies import plan

EXACT = [entry for entry in ENTRIES if entry.name != "so100/reach"]


@pytest.mark.parametrize("entry", EXACT, ids=lambda entry: entry.name)
def test_each_is_an_ordinary_env_whose_shipped_policy_reaches_the_goal(entry):
    with closing(gymnasium.make(entry.gym_id, render_mode="rgb_array").unwrapped) as env:
        check_env(env, skip_render_check=True)
        assert len(np.unique(env.render())) > 3
    assert sum(episode.success for episode in runner.run(plan(entry.name), 32, seed=5)) >= 31


def test_running_a_policy_needs_neither_casadi_nor_torch():
    script = (
        "import sys; sys.modules.update(casadi=None, torch=None)\n"
        "from twinloop.app.cli import main; main()"
    )

    def twinloop(*words):
        return subprocess.run(
            [sys.executable, "-c", script, *words], capture_output=True, text=True
        )

    assert twinloop("run", "drone3d/goto", "--episodes", "2").returncode == 0
    refused = twinloop("train", "drone3d/goto", "--out", "unused")
    assert "pip install 'twinloop[optimal]'" in refused.stderr and "Traceback" not in refused.stderr


def test_what_a_system_cannot_do_is_refused():
    with pytest.raises(InputError, match="none can be held"):
        plan("integrator/goto", settings={"hold": 0.5})
    with pytest.raises(InputError, match="cannot run on 'device'"):
        plan("drone3d/goto", on="device")
    with pytest.raises(PolicyMismatch, match="the robot 'integrator'"):
        plan("drone3d/goto", TASKS["integrator/goto"].shipped_policy)
