import csv
import json
from dataclasses import replace

import numpy as np
import pytest
from mcap.reader import make_reader
from typer.testing import CliRunner

from twinloop.app.cli import app
from twinloop.core.episode_log import END, START, STEP, EpisodeLog, read_log
from twinloop.core.errors import InputError, TwinloopError
from twinloop.core.network import Network
from twinloop.core.policy_file import read_policy
from twinloop.envs.catalogue import TASKS
from twinloop.envs.policies import plan
from twinloop.envs.runner import run

SHIPPED = TASKS["ant/goto"].shipped_policy


def export(*words):
    words = ["export", *map(str, words), "--json"]
    return json.loads(CliRunner().invoke(app, words, catch_exceptions=False).stdout)


def table(path):
    with path.open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file, strict=True))


@pytest.fixture(scope="module")
def ran(tmp_path_factory):
    folder = tmp_path_factory.mktemp("ran")
    return folder, list(run(plan("ant/goto"), 5, out=folder))


def test_a_row_for_each_step_holds_what_the_log_does(ran, tmp_path):
    export(ran[0], "--out", tmp_path / "steps.csv")
    rows = table(tmp_path / "steps.csv")
    for number, logged in enumerate(read_log(ran[0] / "episodes.mcap").episodes):
        start, *steps = (row for row in rows if row["episode"] == str(number))
        assert (start["time"], start["action.0"]) == ("0.0", "")
        for row, step in zip(steps, logged.steps, strict=True):
            assert float(row["pose.yaw"]) == step["reading"]["pose"][2]
            knee = row["applied.joint_targets.front_left_knee"]
            assert float(knee) == step["applied"]["joint_targets"][5]
        assert [row["ending"] for row in steps[-2:]] == ["", logged.end["ending"]]


def test_a_row_for_each_episode_has_terms_that_add_up_to_its_return(ran, tmp_path):
    export(ran[0], "--per", "episode", "--out", tmp_path / "episodes.CSV")
    for row, episode in zip(table(tmp_path / "episodes.CSV"), ran[1], strict=True):
        total = float(row["terms.progress"]) + float(row["terms.outcome"])
        assert total == pytest.approx(episode.total_reward)


def test_a_late_channel_gets_a_column_and_text_is_no_formula(tmp_path):
    with EpisodeLog(tmp_path, {"interface": {"joints": []}, "state_names": []}) as log:
        log.write(START, 0, {"episode": 0, "time": 0, "reading": {}})
        log.write(STEP, 1, {"episode": 0, "time": 1, "reading": {"belt": [-0.5]}})
        log.write(END, 1, {"success": False, "ending": '=1+1,"\n'})
    export(log.path, "--out", tmp_path / "steps.csv")
    first, last = table(tmp_path / "steps.csv")
    assert (first["belt"], last["belt"], last["ending"]) == ("", "-0.5", "'=1+1,\"\n")


def undeclared(value, schema, path):
    """Foxglove plots only declared fields, and refuses a schema with an array of arrays."""
    if schema["type"] == "object":
        for name, part in value.items():
            if name in schema["properties"]:
                yield from undeclared(part, schema["properties"][name], f"{path}.{name}")
            else:
                yield f"{path}.{name}"
    elif schema["type"] == "array" and schema["items"]["type"] != "array":
        for part in value:
            yield from undeclared(part, schema["items"], path)
    else:
        kinds = {"number": (int, float, type(None)), "string": (str,), "boolean": (bool,)}
        if type(value) not in kinds.get(schema["type"], ()):
            yield path


@pytest.mark.parametrize(
    ("task", "on", "settings"),
    [
        ("ant/goto", "emulator", {"supply": "RD6006"}),
        ("so100/pick-place", "twin", {}),
        ("drone3d/goto", "twin", {}),
    ],
)
def test_the_official_reader_finds_every_field_of_a_run_declared(tmp_path, task, on, settings):
    list(run(plan(task, on=on, settings=settings), 2, out=tmp_path))
    with (tmp_path / "episodes.mcap").open("rb") as file:
        messages = list(make_reader(file, validate_crcs=True).iter_messages())
    assert {channel.topic for _, channel, _ in messages} == {START, STEP, END}
    for schema, channel, message in messages:
        assert (schema.encoding, channel.message_encoding) == ("jsonschema", "json")
        assert not set(undeclared(json.loads(message.data), json.loads(schema.data), channel.topic))


def test_no_file_is_overwritten_or_left_half_written(ran, tmp_path):
    (tmp_path / "mine.csv").write_text("mine")
    with pytest.raises(InputError, match="exists already"):
        export(ran[0], "--out", tmp_path / "mine.csv")
    with pytest.raises(InputError, match="not an MCAP file"):
        export(SHIPPED, "--out", tmp_path / "other.csv")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]


@pytest.mark.parametrize(
    ("activation", "squash"), [("tanh", "clip"), ("relu", "tanh"), ("swish", "clip")]
)
def test_the_onnx_model_acts_as_the_policy_does(ran, tmp_path, activation, squash):
    reference = pytest.importorskip("onnx.reference")
    shipped = read_policy(SHIPPED)
    header = shipped.header.model_copy(update={"activation": activation, "squash": squash})
    policy = replace(shipped, header=header)
    policy.save(tmp_path / "policy.safetensors")
    assert export(tmp_path, "--out", tmp_path / "policy.onnx")["largest_difference"] < 1e-4
    # Another runtime than the command's, on observations that a robot really met.
    steps = read_log(ran[0] / "episodes.mcap").episodes[-1].steps
    seen = np.array([step["observation"] for step in steps], np.float32)
    runtime = reference.ReferenceEvaluator(str(tmp_path / "policy.onnx"))
    (actions,) = runtime.run(["action"], {"observation": seen})
    assert np.allclose(actions, policy.network().act(seen), atol=1e-4)


def test_a_model_that_differs_from_the_policy_is_not_written(tmp_path, monkeypatch):
    pytest.importorskip("onnx")
    act = Network.act
    monkeypatch.setattr(Network, "act", lambda network, seen: 0.99 * act(network, seen))
    with pytest.raises(TwinloopError, match="differ from the policy's"):
        export("ant/goto", "--out", tmp_path / "policy.onnx")
    assert not list(tmp_path.iterdir())


def test_a_systems_states_and_controls_go_by_their_own_names(tmp_path):
    list(run(plan("drone2d/goto"), 1, out=tmp_path))
    export(tmp_path, "--out", tmp_path / "steps.csv")
    system = plan("drone2d/goto").setup.system
    named = {f"state.{name}" for name in system.states}
    named |= {f"applied.control.{name}" for name in system.controls}
    assert named <= set(table(tmp_path / "steps.csv")[0])
