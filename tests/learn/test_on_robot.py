import random
import subprocess
import sys
import time
from contextlib import closing

import numpy as np
import pytest

from twinloop.core.episode_log import read_log
from twinloop.core.errors import InputError
from twinloop.core.policy_file import read_policy
from twinloop.emulator.faults import FAULTS
from twinloop.envs.ant.setup import AntSetup
from twinloop.envs.policies import plan
from twinloop.envs.results import summarise
from twinloop.envs.runner import run
from twinloop.learn.behaviour import Behaviour
from twinloop.learn.off_policy.logged import read_experience
from twinloop.learn.on_robot.explorer import Explorer
from twinloop.learn.on_robot.messages import Advice
from twinloop.learn.run_folder import RunFolder
from twinloop.learn.training import train

TASK = "ant/sprint"
ONE_ROBOT = {"engine": "mujoco", "randomise": False}


def speed(policy):
    return summarise(list(run(plan(TASK, policy, settings=ONE_ROBOT), 8, seed=9)))["mean_speed"]


def finished(folder):
    logs = RunFolder(folder).logs()
    return [episode for path in logs for episode in read_log(path).episodes if episode.end]


def test_a_minute_from_scratch_is_enough_to_walk(tmp_path):
    trained = train(TASK, tmp_path, algo="crossq", robot_minutes=1, settings=ONE_ROBOT)
    assert 60 <= trained.robot_seconds < 67 and speed(trained.policy) > 0.05


def test_a_run_killed_at_random_moments_loses_no_episode(tmp_path):
    command = [sys.executable, "-c", "from twinloop.app.cli import main; main()", "train", TASK]
    command += ["--on", "emulator", "--set", "max_seconds=1", "--set", "updates_per_step=1"]
    rng, ended = random.Random(0), []
    for _ in range(2):
        with subprocess.Popen([*command, "--out", tmp_path]) as process:
            while len(finished(tmp_path)) <= len(ended):
                assert process.poll() is None
                time.sleep(0.3)
            time.sleep(rng.uniform(0, 0.5))
            process.kill()
        ended = finished(tmp_path)
    settings = {"max_seconds": 1, "updates_per_step": 1, "max_episodes": len(ended) + 1}
    trained = train(TASK, tmp_path, on="emulator", settings=settings)
    assert trained.resumed and len(finished(tmp_path)) == len(ended) + 1
    assert [point.mean_return for point in trained.curve[:-1]] == pytest.approx(
        [episode.end["total_reward"] for episode in ended]
    )
    assert read_policy(trained.policy).header.provenance.trained_on == "emulated, unit 0"
    assert np.isfinite(speed(trained.policy))


def test_a_fault_is_left_out_and_the_run_waits_for_the_operator_and_rests(tmp_path, monkeypatch):
    monkeypatch.setattr("twinloop.control.homing.FAULT_TIME", 1)
    worlds, calls = [], []

    def watch(loop):
        worlds.append(loop.backend.world)
        if len(worlds) == 5:
            FAULTS["covered marker"](worlds[0], 1000)

    def operator(problem):
        calls.append((problem, worlds[0].board.pulses_us().any()))
        worlds[0].camera.marker_covered = False

    settings = {"max_seconds": 1, "max_episodes": 3, "rest_every": 1, "rest_seconds": 100}
    trained = train(
        TASK, tmp_path, on="emulator", settings=settings, watch=watch, wait_for_operator=operator
    )
    ((problem, pulsed),) = calls
    assert "marker" in problem and not pulsed
    valid = [step["valid"] for episode in finished(tmp_path) for step in episode.steps]
    assert valid.count(False) == 1
    assert trained.robot_seconds == pytest.approx(sum(valid) / 15)
    assert trained.figures["total_seconds"] > 200


def test_a_log_gives_back_the_experience_that_was_collected(tmp_path):
    chosen = plan(TASK, "shipped", settings=ONE_ROBOT)
    saved, rng = read_policy(chosen.setup.entry.shipped_policy), np.random.default_rng(0)
    explorer = Explorer(chosen.setup.dt, None, rng)
    behaviour = Behaviour(saved.weights, "tanh", "clip")
    explorer.follow(Advice(behaviour, np.full(8, 0.3), False, {}, 0, 0))
    exploring = type(chosen)(chosen.setup, "explorer", lambda loop: explorer)
    list(run(exploring, 1, out=tmp_path, observer_for=lambda loop: explorer))
    ((retold, _),) = read_experience(next(tmp_path.glob("*.mcap")), chosen.setup)
    for part in ("observations", "actions", "rewards"):
        assert np.allclose(getattr(retold, part), getattr(explorer.experience, part), atol=2e-3)


def test_the_mirror_image_of_an_episode_is_what_the_mirrored_robot_would_do():
    setup = AntSetup(TASK, settings=ONE_ROBOT)
    opposite, rng = setup.robot.opposite_joints(), np.random.default_rng(0)
    actions = np.repeat(rng.uniform(-0.5, 0.5, (4, 8)), 3, axis=0)
    with closing(setup.build(2)) as loop:
        loop.seed(0)
        loop.reset()
        seen = np.array([loop.step(np.array([a, a[opposite]])).observation for a in actions])
    observations, mirrored_actions = loop.adapter.mirror_image(seen[:, 0], actions)
    assert np.array_equal(mirrored_actions, actions[:, opposite])
    # The newest targets, then the newest velocity. The two robots face different goals.
    assert np.allclose(observations[:, -19:-11], seen[:, 1, -19:-11])
    mirrored, plain = (
        np.corrcoef(each[:, -3:].ravel(), seen[:, 1, -3:].ravel())[0, 1]
        for each in (observations, seen[:, 0])
    )
    assert mirrored > 0.8 and plain < 0.4


def test_pretraining_on_logs_of_the_gait_walks_as_it_does(tmp_path):
    list(run(plan(TASK, "reference-gait", settings=ONE_ROBOT), 8, out=tmp_path / "logs"))
    settings = ONE_ROBOT | {"max_episodes": 1}
    trained = train(
        TASK, tmp_path, algo="actor-critic", logs=[tmp_path / "logs"], settings=settings
    )
    assert trained.figures["pretraining"]["actor_test_error"] < 0.1
    assert speed(trained.policy) > 0.7 * speed("reference-gait")


def test_fine_tuning_keeps_what_the_policy_could_do(tmp_path):
    trained = train(
        TASK, tmp_path, algo="crossq", start_from="shipped", robot_minutes=0.4, settings=ONE_ROBOT
    )
    before, after = (
        read_policy(path).weights.layers[0][0]
        for path in (AntSetup(TASK).entry.shipped_policy, trained.policy)
    )
    assert not np.array_equal(before, after) and speed(trained.policy) > 0.9 * speed("shipped")


def test_a_folder_without_logs_is_refused_before_the_robot_is_opened(tmp_path):
    with pytest.raises(InputError, match="no episode log"):
        train(TASK, tmp_path / "run", on="emulator", logs=[tmp_path])
