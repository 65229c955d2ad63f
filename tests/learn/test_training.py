import shutil
import subprocess
import sys

import numpy as np
import pytest
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from twinloop.core.errors import InputError
from twinloop.core.policy_file import PolicyFile, read_policy
from twinloop.envs.catalogue import find_task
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


def test_a_run_resumes_only_from_the_same_start_and_with_the_same_tuning(tmp_path):
    def tune(start, **settings):
        options = {"robot_minutes": 1, "settings": QUICK | settings, "workers": 1}
        return train(TASK, tmp_path / "run", start_from=start, **options)

    other = shutil.copy(tune("shipped").policy, tmp_path)
    assert tune(find_task(TASK).shipped_policy).resumed
    with pytest.raises(InputError, match="holds a run with start_from="):
        tune(other)
    with pytest.raises(InputError, match="epochs=its default, not 2"):
        tune("shipped", epochs=2)


def test_a_policy_that_could_not_be_written_is_not_taken_for_finished(tmp_path, monkeypatch):
    def for_minutes(minutes):
        return train(TASK, tmp_path, robot_minutes=minutes, settings=QUICK, workers=1)

    def disk_full(policy, path):
        raise InputError("No space left on device.")

    for_minutes(1)
    with monkeypatch.context() as patch, pytest.raises(InputError, match="No space"):
        patch.setattr(PolicyFile, "save", disk_full)
        for_minutes(3)
    assert read_policy(for_minutes(3).policy).header.provenance.robot_seconds >= 3 * 60


def test_of_two_trainings_in_one_folder_the_slower_stops(tmp_path):
    options = {"robot_minutes": 1, "settings": QUICK | {"max_seconds": 0.5}, "workers": 1}

    def overtake(point):
        train(TASK, tmp_path, seed=2, **options)

    with pytest.raises(InputError, match="Another training"):
        train(TASK, tmp_path, seed=1, report=overtake, **options)
    assert read_policy(tmp_path / "policy.safetensors").header.provenance.seed == 2


def test_every_learner_refuses_a_misspelt_setting_without_importing_torch(tmp_path):
    script = """
import sys
from twinloop.core.errors import InputError
from twinloop.envs.catalogue import TASKS
from twinloop.learn.training import train

learners = {entry.learners[a]: (t, a) for t, entry in TASKS.items() for a in entry.learners}
for task, algo in learners.values():
    try:
        train(task, "run", algo=algo, settings={"widht": 8})
    except InputError as error:
        print(algo, error)
print("torch" in sys.modules)
"""
    *refusals, torch = subprocess.check_output(
        [sys.executable, "-c", script], cwd=tmp_path, text=True
    ).splitlines()
    assert torch == "False" and len(refusals) == 10
    for line in refusals:
        assert "Unknown setting 'widht'" in line
        assert ("Did you mean 'width'" in line) == line.split()[0].endswith(("ppo", "optimal"))


def test_fine_tuning_keeps_what_the_policy_knew(tmp_path):
    train(TASK, tmp_path, start_from="shipped", robot_minutes=10, settings=QUICK, workers=1)
    assert speed(tmp_path) > 0.9 * speed("shipped")
