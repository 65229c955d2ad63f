import json
import re
import shlex
import tomllib
from pathlib import Path

import numpy as np
import pytest
import tomli_w
from typer.testing import CliRunner

from twinloop.app.cli import app
from twinloop.control.keyframes import read_gait
from twinloop.control.trot import BRISK_STYLE, MOVES, trot
from twinloop.core.errors import InputError
from twinloop.envs.assembly import family_of, set_up
from twinloop.envs.policies import plan
from twinloop.envs.runner import run
from twinloop.learn.training import train
from twinloop.robots.description import load_robot

PROJECT = Path(__file__).parents[1]
HEXAPOD = PROJECT / "examples/hexapod.toml"


@pytest.fixture
def described(tmp_path):
    """The hexapod's table, and what saves it as a description."""
    table, path = tomllib.loads(HEXAPOD.read_text()), tmp_path / "robot.toml"

    def save():
        path.write_text(tomli_w.dumps(table))
        return str(path)

    return table, save


def test_the_guide_teaches_a_hexapod_to_reverse_on_the_emulator(tmp_path, monkeypatch):
    guide = (PROJECT / "docs/own-robot.md").read_text()
    monkeypatch.chdir(tmp_path)
    # The policy depends on the number of processes, and so would on the machine.
    monkeypatch.setattr("twinloop.learn.workers.usable_cores", lambda: 1)
    (commands,) = re.findall(r"```sh\n(.*?)```", guide, re.S)
    _, walked, trained, emulated = (
        json.loads(CliRunner().invoke(app, [*words[1:], "--json"], catch_exceptions=False).stdout)
        for words in map(shlex.split, commands.splitlines())
    )
    assert walked["success_rate"] >= 0.9
    assert Path(trained["policy"]).exists()
    assert emulated["label"].startswith("emulated")
    assert emulated["success_rate"] > 0.5 and emulated["mean_speed"] < -0.08


def test_the_examples_never_replace_a_file_that_is_there(tmp_path):
    mine = tmp_path / "examples/reverse.py"
    mine.parent.mkdir()
    mine.write_text("mine")
    words = ["examples", "--out", str(tmp_path), "--json"]
    assert json.loads(CliRunner().invoke(app, words).stdout)["kept"] == [str(mine)]
    assert mine.read_text() == "mine"
    for name in ("examples/hexapod.toml", "sweeps/hexapod.toml"):
        assert (tmp_path / name).read_bytes() == (PROJECT / name).read_bytes()


def test_a_reward_that_is_not_a_number_is_named(tmp_path):
    task = tmp_path / "task.py"
    task.write_text((PROJECT / "examples/reverse.py").read_text().replace("/ 0.03", "* np.nan"))
    with pytest.raises(InputError, match=r"NaN or infinite, in: backing\."):
        train(f"{task}:REVERSE", tmp_path / "run", settings={"engine": "mujoco"}, workers=1)


def test_six_legs_step_in_tripods_in_whatever_order_they_are_listed(described):
    table, save = described
    table["legs"].sort(key=lambda leg: leg["name"])
    robot = load_robot(save())
    first = trot(robot, BRISK_STYLE, MOVES["forward"]).angles[0]
    lifted = {
        j.leg
        for j, angle in zip(robot.joints, first, strict=True)
        if j.standing - angle > 0.3 and j.kind == "knee"
    }
    assert lifted == {"front_right", "middle_left", "back_right"}


def test_four_legs_of_three_servos_walk_home_on_the_emulator(described):
    table, save = described
    table["legs"] = [leg for leg in table["legs"] if "middle" not in leg["name"]]
    parts = [
        ("hip", {"kind": "hip", "limits": [-0.7, 0.7], "standing": 0.0, "length": 0.02}),
        ("thigh", {"kind": "knee", "limits": [-1.0, 1.0], "standing": 0.0, "length": 0.04}),
        ("shin", {"kind": "knee", "limits": [0.5, 1.5], "standing": 1.4, "length": 0.06}),
    ]
    common = {"mirrored": False, "mass": 0.012}
    table["joints"] = [
        {"name": f"{leg['name']}_{part}", "leg": leg["name"], "channel": 4 * i + k} | common | own
        for i, leg in enumerate(table["legs"])
        for k, (part, own) in enumerate(parts)
    ]
    settings = {"robot": save()}
    (episode,) = run(plan("ant/cross", "gait", "emulator", settings), 1)
    assert episode.success
    adapter = set_up("ant/cross", settings=settings).adapter(2)
    (reach,) = adapter.command(np.outer([-1, 1], np.ones(12))).values()
    assert pytest.approx(np.array([[-0.7, 0.7], [-0.5, 0.5], [0.5, 1.5]])) == reach[:, :3].T


def test_a_lopsided_robot_trains_without_symmetry(described):
    table, save = described
    del table["joints"][-1]
    family, settings = family_of("ant/sprint"), {"robot": save()}
    setup = family("ant/sprint", "twin", settings, None, family.training_defaults)
    assert setup.interface.action_size == 11 and not setup.settings.adapter.symmetry
    assert setup.adapter(1).mirror_image(np.zeros((1, 44)), np.zeros((1, 11))) is None
    with pytest.raises(InputError, match="mirror-image pairs"):
        set_up("ant/sprint", settings=settings | {"symmetry": True})


def test_foot_switches_are_refused_on_six_legs():
    with pytest.raises(InputError, match="4 foot switches, and the hexapod has 6 legs"):
        set_up("ant/sprint", settings={"robot": str(HEXAPOD), "feet": True})


def test_a_gait_file_can_name_any_joint(described, tmp_path):
    table, save = described
    table["joints"][0]["name"] = "Front_leg_Hip"
    robot, path = load_robot(save()), tmp_path / "gait.yaml"
    lines = [f"  {name}: {index / 20}" for index, name in enumerate(robot.joint_names, 1)]
    path.write_text("\n".join(["0:", *lines, "  frames_to_next_keyframe: 3"]))
    assert read_gait(path, robot).angles[0] == pytest.approx(np.arange(1, 13) / 20 * np.pi / 2)
