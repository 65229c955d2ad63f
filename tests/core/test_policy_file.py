import json
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import safetensors.numpy
from hypothesis import given
from hypothesis import strategies as st

from twinloop.core.errors import InputError
from twinloop.core.network import Network, Weights
from twinloop.core.policy_file import read_policy
from twinloop.envs.catalogue import TASKS

SHIPPED = TASKS["ant/sprint"].shipped_policy


@pytest.mark.parametrize("activation", ["tanh", "relu"])
@pytest.mark.parametrize("squash", ["clip", "tanh"])
def test_the_network_computes_what_its_formula_says(activation, squash):
    rng = np.random.default_rng(0)
    (w0, b0), (w1, b1) = layers = [
        (rng.normal(size=(n, m)), rng.normal(size=n)) for n, m in ((7, 5), (3, 7))
    ]
    mean, scale, inputs = rng.normal(size=5), rng.uniform(0.5, 2, 5), rng.normal(size=(9, 5))
    hidden = (inputs - mean) / scale @ w0.T + b0
    raw = (np.tanh(hidden) if activation == "tanh" else hidden * (hidden > 0)) @ w1.T + b1
    expected = np.tanh(raw) if squash == "tanh" else np.clip(raw, -1, 1)
    network = Network(Weights(mean, scale, layers), activation, squash)
    assert np.allclose(network.act(inputs), expected, atol=1e-5)
    assert np.allclose(network.act(inputs[0]), expected[0], atol=1e-5)


def test_a_saved_policy_comes_back_whole_and_opens_without_twinloop(tmp_path):
    policy, path = read_policy(SHIPPED), tmp_path / "copy.safetensors"
    policy.save(path)
    again = read_policy(path)
    assert again.header == policy.header
    plain = safetensors.numpy.load_file(path)
    assert np.array_equal(plain["layer0.weight"], policy.weights.layers[0][0])
    assert np.array_equal(again.weights.scale, policy.weights.scale)


@given(where=st.floats(0, 0.999), bit=st.integers(0, 7), cut=st.booleans())
def test_damage_anywhere_is_refused(tmp_path_factory, where, bit, cut):
    data = bytearray(SHIPPED.read_bytes())
    # Squared, so that the small header gets its share.
    index = int(where**2 * len(data))
    data[index] ^= 1 << bit
    path = tmp_path_factory.getbasetemp() / "damaged.safetensors"
    path.write_bytes(data[:index] if cut else data)
    with pytest.raises(InputError, match=r"damaged|not a twinloop policy"):
        read_policy(path)


def test_other_files_are_refused_by_what_they_are(tmp_path):
    path = tmp_path / "other.safetensors"
    with pytest.raises(InputError, match="does not exist"):
        read_policy(path)
    safetensors.numpy.save_file({"x": np.zeros(3)}, path)
    with pytest.raises(InputError, match="not a twinloop policy"):
        read_policy(path)
    shutil.make_archive(tmp_path / "model", "zip", Path(__file__).parent)
    with pytest.raises(InputError, match="not a safetensors file"):
        read_policy(tmp_path / "model.zip")


def test_a_newer_format_asks_for_an_upgrade(tmp_path):
    policy = read_policy(SHIPPED)
    header = policy.header.model_copy(update={"format_version": 2})
    replace(policy, header=header).save(tmp_path / "new.safetensors")
    with pytest.raises(InputError, match="upgrade twinloop"):
        read_policy(tmp_path / "new.safetensors")


@pytest.mark.parametrize(("bias", "reason"), [(np.full(8, np.nan), "finite"), (np.zeros(3), "fit")])
def test_unusable_weights_are_refused(tmp_path, bias, reason):
    policy = read_policy(SHIPPED)
    *hidden, (matrix, _) = policy.weights.layers
    weights = replace(policy.weights, layers=[*hidden, (matrix, bias)])
    replace(policy, weights=weights).save(tmp_path / "bad.safetensors")
    with pytest.raises(InputError, match=reason):
        read_policy(tmp_path / "bad.safetensors")


@pytest.mark.parametrize("task", TASKS)
def test_shipped_policies_say_how_they_were_made(task):
    with safetensors.safe_open(TASKS[task].shipped_policy, "numpy") as file:
        made = json.loads(file.metadata()["header"])["provenance"]
    assert made["trained_on"].startswith("twin")
    # Touching is the first stage of learning to grasp.
    trained = "so100/grasp" if task == "so100/touch" else task
    assert made["command"].startswith(f"twinloop train {trained} ")
