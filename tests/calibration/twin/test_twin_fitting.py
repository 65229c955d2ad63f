"""The command from end to end, on a robot whose true values the test chose."""

import json
from contextlib import closing
from dataclasses import replace

import numpy as np
import pytest
import tomli_w
import typer
from typer.testing import CliRunner

from twinloop.app.commands.calibrate_twin import twin
from twinloop.calibration.store import CalibrationRefused
from twinloop.calibration.twin import exercise, search
from twinloop.calibration.twin.camera_delay import measure_camera_delay
from twinloop.calibration.twin.exercise import exercise_setup, play_exercise
from twinloop.calibration.twin.fitting import fit_twin, split
from twinloop.calibration.twin.logs import read_logs
from twinloop.calibration.twin.recordings import Samples
from twinloop.calibration.twin.replay import Model, Replayer
from twinloop.calibration.twin.unknowns import Unknowns
from twinloop.core.errors import InputError
from twinloop.envs import runner
from twinloop.envs.policies import plan
from twinloop.robots.description import load_robot
from twinloop.twin.backend import TwinSettings
from twinloop.twin.fit_file import read_fit

ROBOT = load_robot()
MODEL = Model(ROBOT, 1 / 30, TwinSettings(engine="mujoco"))
SPEED, CAMERA_DELAY = 0.4, 0.15


def calibrate(*words):
    app = typer.Typer()
    app.command()(twin)
    words = [*map(str, words), "--set", "engine=mujoco", "--workers", "1"]
    return CliRunner().invoke(app, words, catch_exceptions=False)


@pytest.fixture(scope="module")
def slow_log(tmp_path_factory):
    folder = tmp_path_factory.mktemp("slow")
    truth = {
        "joints": ROBOT.joint_names,
        "engine": "mujoco",
        "fitted_to": "nothing",
        "quality": {"motion": 0, "error_before": 0, "error_after": 0},
        "ranges": {"speed_scale": [SPEED] * 2, "camera_delay": [CAMERA_DELAY] * 2},
    }
    (folder / "truth.toml").write_text(tomli_w.dumps(truth))
    settings = {"engine": "mujoco", "randomise": False, "imu": True}
    setup = exercise_setup("twin", settings | {"fit": str(folder / "truth.toml")}, None, 20)
    return play_exercise(setup, 0, folder, lambda share: None)


@pytest.fixture(scope="module")
def recordings(slow_log):
    return read_logs([slow_log], ROBOT)[0]


def test_a_slow_robot_with_a_late_camera_is_found_out(slow_log, tmp_path, monkeypatch):
    monkeypatch.setattr(search, "STAGES", ((1.1, 3), (0.5, 1)))
    out = tmp_path / "twin.toml"
    out.write_text("earlier = true")
    found = json.loads(calibrate("--logs", slow_log, "--out", out, "--json").stdout)
    assert found["error_after"] < found["error_before"] / 2
    assert found["camera_delay"] == pytest.approx(CAMERA_DELAY, abs=0.005)
    low, high = read_fit(out, ROBOT).ranges.speed_scale
    assert low < high and (low + high) / 2 == pytest.approx(SPEED, rel=0.2)
    assert out.with_suffix(".png").read_bytes().startswith(b"\x89PNG")
    assert (tmp_path / found["previous"]).read_text() == "earlier = true"


def test_a_marker_stuck_on_backward_is_refused(recordings, tmp_path, monkeypatch):
    monkeypatch.setattr(search, "STAGES", ((1.1, 1),))
    rows = [["episode", "step", "x", "y", "yaw", *ROBOT.joint_names]]
    for number, each in enumerate(recordings):
        for step, command in enumerate(each.commands):
            x, y, yaw = each.poses.values[np.searchsorted(each.poses.times, step / 30 - 1e-3)]
            rows.append([number, step, x / 0.574, y / 0.574, yaw + np.pi, *command / 1.5708])
    walks, out = tmp_path / "walks.csv", tmp_path / "twin.toml"
    walks.write_text("\n".join(",".join(map(str, row)) for row in rows))
    out.write_text("earlier = true")
    with pytest.raises(CalibrationRefused, match="marker faces forward"):
        calibrate("--walks", walks, "--out", out)
    assert out.read_text() == "earlier = true"
    assert (tmp_path / "twin-refused.png").exists()


def test_too_little_and_too_still_are_refused(recordings):
    with pytest.raises(CalibrationRefused, match="2 usable episodes"):
        fit_twin(recordings[:2], "twin", MODEL)
    still = [replace(r, poses=Samples(r.poses.times, 0 * r.poses.values)) for r in recordings]
    with pytest.raises(CalibrationRefused, match="have power"):
        fit_twin(still, "twin", MODEL)


def test_no_held_out_episode_is_fitted_to(slow_log):
    twice = read_logs([slow_log, slow_log.parent], ROBOT)[0]
    seen, held_out = ({each.commands.tobytes() for each in part} for part in split(twice))
    assert seen and held_out and not seen & held_out


def test_an_imu_that_disagrees_gives_no_delay(recordings):
    dead = [replace(r, attitudes=Samples(r.poses.times, 0 * r.poses.values)) for r in recordings]
    assert measure_camera_delay(dead) is None


def test_the_exercise_shows_an_emulated_cameras_delay(tmp_path, monkeypatch):
    monkeypatch.setattr(exercise, "EPISODES", 1)
    setup = exercise_setup("emulator", {"unit": 7, "condition": "poor"}, None, seconds=8)
    recorded, label = read_logs([play_exercise(setup, 0, tmp_path, lambda share: None)], ROBOT)
    hidden = setup.emulated_unit().hidden.variation.camera_delay.item()
    assert measure_camera_delay(recorded) == pytest.approx(hidden, abs=0.01)
    assert label.startswith("emulated, poor unit 7")


def test_logs_of_held_actions_are_read_and_logs_of_two_robots_are_not(slow_log, tmp_path):
    settings = {"engine": "mujoco", "frames_per_action": 3, "max_seconds": 1}
    list(runner.run(plan("ant/cross", "gait", settings=settings), 1, out=tmp_path))
    ((walk,), _) = read_logs([tmp_path], ROBOT)
    assert walk.seconds == pytest.approx(1) and walk.poses.times[-1] == pytest.approx(1, abs=0.04)
    assert (walk.commands[0::3] == walk.commands[2::3]).all() and walk.attitudes is None
    with pytest.raises(InputError, match="one robot"):
        read_logs([tmp_path, slow_log], ROBOT)


def test_workers_replay_exactly_as_one_process_does(recordings):
    commands = np.array([each.commands[:10] for each in split(recordings)[1]])
    unknowns = Unknowns(ROBOT.standing, None)
    vectors = np.random.default_rng(0).normal(0, 0.5, (3, len(unknowns.names)))
    robots = [unknowns.robot(unknowns.values(vector)) for vector in vectors]
    motions = []
    for workers in (1, 2):
        with closing(Replayer(replace(MODEL, settings=TwinSettings()), workers)) as replayer:
            motions.append(np.array(list(replayer.motions(commands, robots))))
    assert (motions[0] == motions[1]).all() and (motions[0][0] != motions[0][1]).any()


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["--walks", "a.csv", "--on", "emulator"], "only one"),
        (["--on", "twin"], "emulator or device"),
        (["--logs", "."], "no episode log"),
        (["--logs", ".", "--set", "fit=twin.toml"], "stock twin"),
    ],
)
def test_mistakes_are_named(words, message, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(InputError, match=message):
        calibrate(*words, "--out", "twin.toml")
