from pathlib import Path

import numpy as np
import pytest

from twinloop.core.errors import InputError
from twinloop.core.policy_file import read_policy
from twinloop.core.tensor_file import read_tensors
from twinloop.envs.arm.entries import ENTRIES
from twinloop.envs.policies import plan
from twinloop.envs.results import summarise
from twinloop.envs.runner import run
from twinloop.learn.run_folder import Checkpoint
from twinloop.learn.training import train

TOUCH, GRASP, PLACE = (entry.name for entry in ENTRIES)
QUICK = {"engine": "mujoco"}


def success(task, policy, episodes=16, **more):
    chosen = plan(task, policy, **{"settings": QUICK} | more)
    return summarise(list(run(chosen, episodes, seed=9)))["success_rate"]


def saved(folder):
    return read_tensors(folder / "checkpoint.safetensors", "checkpoint", Checkpoint)[1]


def test_each_stage_takes_over_the_networks_and_normalisation_of_the_last(tmp_path):
    trained = train(GRASP, tmp_path, robot_minutes=1, settings=QUICK, workers=1)
    first, second = saved(tmp_path / "touch"), saved(tmp_path)
    assert second["observations.count"] > 1.9 * first["observations.count"]
    for network in ("policy", "value"):
        key = f"network.mlp_extractor.{network}_net.2.weight"
        assert 0.9 < np.corrcoef(first[key].ravel(), second[key].ravel())[0, 1] < 1
    made = read_policy(Path(trained.figures["stages"][GRASP])).header.provenance
    assert made.robot_seconds == pytest.approx(trained.robot_seconds)
    assert made.command.startswith(f"twinloop train {GRASP}") and "head_starts" not in made.command
    # It would otherwise train the earlier stages before it found out.
    with pytest.raises(InputError, match="holds a run with task"):
        train(PLACE, tmp_path, settings=QUICK, workers=1)
    assert not (tmp_path / "grasp").exists()
    # More of the first stage could no longer reach the second.
    longer = train(GRASP, tmp_path, robot_minutes=30, settings=QUICK, workers=1)
    assert saved(tmp_path / "touch")["observations.count"] == first["observations.count"]
    assert 30 <= longer.robot_seconds / 60 < 36


@pytest.mark.parametrize(
    ("task", "options", "complaint"),
    [
        (PLACE, {"settings": {"rewards": "reference"}}, "would undo that stage"),
        (GRASP, {"algo": "sac", "settings": {"hindsight": True}}, "Hindsight moves the bin"),
        (PLACE, {"algo": "dagger", "logs": ["a.mcap"]}, "takes no --logs"),
        (PLACE, {"on": "emulator"}, "learnt in the twin"),
    ],
)
def test_a_run_that_makes_no_sense_is_refused_at_once(tmp_path, task, options, complaint):
    with pytest.raises(InputError, match=complaint):
        train(task, tmp_path / "run", **options)
    assert not (tmp_path / "run").exists()


def test_sac_resumes_with_its_replay_buffer_and_other_workers(tmp_path):
    settings = QUICK | {"updates_per_step": 0.01, "max_seconds": 2}
    train(TOUCH, tmp_path, algo="sac", robot_minutes=5, settings=settings, workers=1)
    before = saved(tmp_path)["replay"]
    again = train(TOUCH, tmp_path, algo="sac", robot_minutes=10, settings=settings, workers=2)
    after = saved(tmp_path)["replay"]
    assert again.resumed and len(after) > len(before) > 0
    assert np.array_equal(after[: len(before)], before)


def test_logged_demonstrations_seed_sac(tmp_path):
    list(run(plan(TOUCH, "expert", settings=QUICK), 24, out=tmp_path / "shown"))
    options = {"settings": QUICK | {"updates_per_step": 0.01}, "logs": [tmp_path / "shown"]}
    train(TOUCH, tmp_path / "run", algo="sac", robot_minutes=1, workers=1, **options)
    assert success(TOUCH, tmp_path / "run") > 0.5
    list(run(plan(TOUCH, "expert", settings=QUICK), 1, out=tmp_path / "other"))
    with pytest.raises(InputError, match="holds a run with logs="):
        train(TOUCH, tmp_path / "run", algo="sac", **options | {"logs": [tmp_path / "other"]})


def test_an_interrupted_dagger_resumes_and_learns_to_place(tmp_path):
    def interrupt(point):
        raise KeyboardInterrupt

    options = {"algo": "dagger", "robot_minutes": 20, "settings": QUICK}
    with pytest.raises(KeyboardInterrupt):
        train(PLACE, tmp_path, report=interrupt, **options)
    trained = train(PLACE, tmp_path, **options)
    assert trained.resumed and len(saved(tmp_path)["lessons"]) == round(trained.robot_seconds / 0.1)
    assert success(PLACE, tmp_path) > 0.5


@pytest.mark.parametrize("task", [TOUCH, GRASP, PLACE])
def test_the_shipped_policies_work_in_the_other_engine(task):
    assert success(task, "shipped") > 0.9


def test_the_shipped_policy_places_on_the_emulator():
    assert success(PLACE, "shipped", 1, on="emulator", settings={"unit": 1}) == 1


def test_ppo_fine_tunes_a_copy_of_the_expert(tmp_path):
    train(PLACE, tmp_path, start_from="shipped", robot_minutes=1, settings=QUICK, workers=1)
    assert success(PLACE, tmp_path) > 0.8
