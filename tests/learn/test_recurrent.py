from dataclasses import replace

import numpy as np
import pytest
import torch
from sb3_contrib.common.recurrent.policies import RecurrentActorCriticPolicy

from twinloop.core.errors import InputError
from twinloop.core.network import Lstm
from twinloop.core.policy_file import read_policy
from twinloop.envs.policies import plan
from twinloop.envs.runner import run
from twinloop.learn.ppo.recurrent import SeeingAndRemembering
from twinloop.learn.training import train

TASK, SETTINGS = "panda/conveyor", {"stage": 3, "occlusion": "blank"}


def train_briefly(out, minutes):
    return train(
        TASK, out, algo="recurrent-ppo", robot_minutes=minutes, settings=SETTINGS, workers=1
    )


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    """Saving compares the file with RecurrentPPO's own actions."""
    return train_briefly(tmp_path_factory.mktemp("recurrent"), 1)


def test_whole_sequences_give_what_the_library_gives_step_by_step():
    torch.manual_seed(0)
    lstm, features = torch.nn.LSTM(3, 5), torch.randn(4 * 6, 3)
    states, starts = (torch.randn(1, 4, 5), torch.randn(1, 4, 5)), torch.zeros(4, 6)
    starts[[0, 2], 0] = 1
    given = features, states, starts.flatten(), lstm
    ours, _ = SeeingAndRemembering._process_sequence(*given)
    theirs, _ = RecurrentActorCriticPolicy._process_sequence(*given)
    assert torch.allclose(ours, torch.cat([features, theirs], dim=1), atol=1e-6)


def test_a_saved_policy_remembers_until_its_own_robot_is_reset(trained):
    network = read_policy(trained.policy).network()
    same = np.ones((2, 27), np.float32)
    first = network.act(same)
    network.reset(np.array([0]))
    second = network.act(same)
    assert second[0] == pytest.approx(first[0]) and np.abs(second[1] - first[1]).max() > 1e-5
    assert read_policy(trained.policy).network().act(same[0]) == pytest.approx(first[0], abs=1e-6)


def test_it_runs_and_its_training_resumes(trained):
    assert len(list(run(plan(TASK, trained.policy, settings={"stage": 3}), 2))) == 2
    assert train_briefly(trained.policy.parent, 4).resumed


@pytest.mark.parametrize("algo", ["ppo", "recurrent-ppo"])
def test_it_is_refused_as_a_start_since_its_memory_would_be_lost(trained, tmp_path, algo):
    with pytest.raises(InputError, match="memory"):
        train(TASK, tmp_path, algo=algo, start_from=trained.policy, settings=SETTINGS)


def test_a_memory_of_the_wrong_size_is_refused(trained, tmp_path):
    policy = read_policy(trained.policy)
    lstm = Lstm(policy.weights.lstm.matrix[:-4], policy.weights.lstm.bias[:-4])
    replace(policy, weights=replace(policy.weights, lstm=lstm)).save(tmp_path / "bad.safetensors")
    with pytest.raises(InputError, match="do not fit"):
        read_policy(tmp_path / "bad.safetensors")


def test_onnx_export_refuses_it_clearly(trained, tmp_path):
    from twinloop.app.export.onnx_policy import write_onnx

    with pytest.raises(InputError, match="feed-forward"):
        write_onnx(read_policy(trained.policy), tmp_path / "policy.onnx")
