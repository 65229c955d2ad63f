import subprocess
import sys

import numpy as np
import pytest

from twinloop.core.channels import POSE
from twinloop.core.episode_log import read_log
from twinloop.envs.policies import plan
from twinloop.envs.runner import run


@pytest.mark.parametrize("episodes", [1, 70])
def test_the_log_holds_every_step_of_every_episode(tmp_path, episodes):
    results = list(run(plan("ant/cross"), episodes, seed=0, out=tmp_path))
    log = read_log(tmp_path / "episodes.mcap")
    assert log.run["task"] == "ant/cross" and log.run["label"] == "twin, pybullet"
    assert [episode.start["episode"] for episode in log.episodes] == list(range(episodes))
    for result, logged in zip(results, log.episodes, strict=True):
        assert sum(step["reward"] for step in logged.steps) == pytest.approx(result.total_reward)
        assert logged.steps[-1]["time"] - logged.start["time"] == pytest.approx(result.seconds)
        assert logged.end["ending"] == result.ending
    times = [step["time"] for episode in log.episodes for step in episode.steps]
    assert (np.diff(times) > 0).all()


@pytest.mark.parametrize("pose", [(0.45, 0.36, 2.9), (0.1, 0.1, -1.5)])
def test_homing_on_the_emulator_reaches_the_start(pose):
    loop = plan("ant/cross", "gait", "emulator", {"unit": 2}).setup.build()
    loop.seed(0)
    loop.backend.world.put_down(np.array(pose))
    start = np.array([[0.0574, 0.2395, 0.2]])
    loop.resetter.to_start(np.arange(1), start)
    assert np.allclose(loop.backend.world.bodies.marker_pose(), start, atol=[0.02, 0.02, 0.14])
    loop.close()


def test_homing_undoes_whole_turns_of_the_tether():
    chosen = plan("ant/turn", "turn-left", settings={"reset": "walk"})
    loop = chosen.setup.build()
    loop.seed(0)
    spin, observation = chosen.policy_for(loop), loop.reset()
    while loop.backend.truth()[POSE][0, 2] < 1.3 * 2 * np.pi:
        observation = loop.step(spin.act(observation)).observation
    loop.unwind()
    assert abs(loop.backend.truth()[POSE][0, 2]) < 1.25


def test_a_policy_runs_on_a_device_without_torch_or_a_physics_engine(tmp_path):
    np.savez(
        tmp_path / "camera.npz", mtx=[[630, 0, 320], [0, 630, 240], [0, 0, 1.0]], dist=np.zeros(5)
    )
    (tmp_path / "rig.toml").write_text(
        '[board]\nport = "no-such-port"\n[camera]\ndevice = "none"\ncalibration = "camera.npz"\n'
        "[arena]\nlength = 0.574\nwidth = 0.479\n"
    )
    script = """
import sys
from twinloop.app.cli import main
try:
    main()
finally:
    print(sorted({"torch", "pybullet", "mujoco"} & set(sys.modules)))
"""
    command = [sys.executable, "-c", script, "run", "ant/sprint", "--on", "device"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert "no-such-port" in done.stderr and done.stdout == "[]\n"
