import numpy as np
import pytest
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from twinloop.core.errors import InputError
from twinloop.core.policy_file import read_policy
from twinloop.envs.policies import plan
from twinloop.envs.results import summarise
from twinloop.envs.runner import run
from twinloop.learn.training import train

TASK = "ant/sprint"
QUICK = {"engine": "mujoco"}


def speed(policy):
    return summarise(list(run(plan(TASK, policy, settings=QUICK), 32, seed=9)))["mean_speed"]


def weights(trained):
    return read_policy(trained.policy).weights.layers[0][0]


def test_an_interrupted_run_resumes_with_other_workers_and_learns_to_walk(tmp_path):
    def interrupt(point):
        if point.robot_seconds > 45 * 60:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        train(TASK, tmp_path, robot_minutes=70, settings=QUICK, workers=2, report=interrupt)
    halfway, seen = speed(tmp_path), []
    trained = train(TASK, tmp_path, robot_minutes=70, settings=QUICK, workers=1, report=seen.append)

    assert trained.resumed and seen[0].robot_seconds > 45 * 60
    assert trained.curve[0].robot_seconds < 10 * 60 and trained.robot_seconds < 75 * 60
    assert speed(tmp_path) > max(halfway, speed("reference-gait"))
    board = EventAccumulator(str(tmp_path / "tensorboard")).Reload()
    assert board.Scalars("episodes/mean_speed")[-1].value > 0.1


def test_the_same_seed_gives_the_same_policy(tmp_path):
    first, again, other = (
        weights(train(TASK, tmp_path / name, seed=seed, robot_minutes=3, settings=QUICK, workers=1))
        for name, seed in (("a", 1), ("b", 1), ("c", 2))
    )
    assert np.array_equal(first, again) and not np.allclose(first, other)


def test_a_policy_carries_its_settings_to_wherever_it_runs(tmp_path):
    settings = {"state": "reference", "imu": True, "actions": "delta", "history": 3}
    train(TASK, tmp_path, robot_minutes=1, settings=QUICK | settings, workers=1)
    chosen = plan(TASK, tmp_path, "emulator", {"max_seconds": 1})
    assert chosen.setup.interface.observation_size == 66
    assert not next(iter(list(run(chosen, 1)))).fault


def test_earlier_work_is_never_overwritten(tmp_path):
    first = train(TASK, tmp_path, robot_minutes=1, settings=QUICK, workers=1)
    before = first.policy.read_bytes()
    train(TASK, tmp_path, robot_minutes=1, settings=QUICK)
    with pytest.raises(InputError, match="seed=0, not 4"):
        train(TASK, tmp_path, seed=4, settings=QUICK)
    (tmp_path / "checkpoint.safetensors").unlink()
    with pytest.raises(InputError, match="exists already"):
        train(TASK, tmp_path, settings=QUICK)
    assert first.policy.read_bytes() == before


def test_fine_tuning_keeps_what_the_policy_knew(tmp_path):
    train(TASK, tmp_path, start_from="shipped", robot_minutes=10, settings=QUICK, workers=1)
    assert speed(tmp_path) > 0.9 * speed("shipped")
