"""The arm's commands, as a user meets them."""

import json
import re
import sys
from contextlib import contextmanager
from functools import partial
from types import SimpleNamespace

import numpy as np
import pytest
import tomli_w

from twinloop.app import cli
from twinloop.core.episode_log import stream_log
from twinloop.core.rig import read_arm_rig
from twinloop.emulator.arm.unit import ArmUnit
from twinloop.emulator.arm.user import ArmUser
from twinloop.emulator.arm.world import ArmWorld
from twinloop.envs.assembly import set_up
from twinloop.hardware.arm import registers as r
from twinloop.hardware.arm.joint_calibration import read_arm_calibration
from twinloop.learn.off_policy.logged import read_experience
from twinloop.robots.arm.description import load_arm

ARM = load_arm("so100")
UNIT = ArmUnit.numbered(0, ARM)


@pytest.fixture
def twinloop(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("twinloop.hardware.discovery.comports", list)

    def run(line):
        monkeypatch.setattr(sys, "argv", ["twinloop", *line.split()])
        with pytest.raises(SystemExit) as ended:
            cli.main()
        return SimpleNamespace(code=ended.value.code, **capsys.readouterr()._asdict())

    return run


@pytest.fixture
def plugged_in(monkeypatch):
    """An emulated arm behind every port that the device code opens, with its clock."""
    world = ArmWorld(ARM, UNIT.hidden, 1 / 30, 0)
    for module in ("twinloop.hardware.arm.connect", "twinloop.hardware.release"):
        monkeypatch.setattr(f"{module}.open_serial", lambda name, baud: world.open_port(baud))
        monkeypatch.setattr(f"{module}.WallClock", lambda: world)
    yield world
    world.close()


def write_rig(folder, **sections):
    (folder / "servos.toml").write_text(tomli_w.dumps(UNIT.measured.servos.model_dump()))
    bus = {"port": "emulated", "servo_calibration": "servos.toml"}
    rig = {"robot": "so100", "bus": bus, "leader": bus} | sections
    (folder / "rig.toml").write_text(tomli_w.dumps(rig))


def statuses(result):
    return {check["check"]: check["status"] for check in json.loads(result.out)["checks"]}


def test_init_writes_an_arms_rig_whose_every_comment_can_be_switched_on(twinloop, tmp_path):
    assert "calibrate table" in twinloop("init --robot so101").out
    path = tmp_path / "rig.toml"
    plain = read_arm_rig(path)
    path.write_text(re.sub(r"^# (\w+ = |\[)", r"\1", path.read_text(), flags=re.MULTILINE))
    full = read_arm_rig(path)
    assert (plain.robot, plain.belt, plain.leader) == ("so101", None, None)
    assert full.leader and full.belt.registers.control == 0x2000
    assert [full.limits.arm_torque, full.limits.gripper_torque] == ARM.torque_caps[-2:].tolist()
    assert (
        json.loads(twinloop("calibrate printables --json").out).keys().isdisjoint({"marker_size"})
    )


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("init --robot so10", "Did you mean 'so10"),
        ("doctor --robot so100", "twinloop init --robot"),
        ("calibrate servos --from arm.json --out s.toml", "add --robot"),
        ("calibrate ids --on emulator --joint griper", "Did you mean 'gripper'"),
        ("calibrate table --on twin", "device or emulator"),
        ("emulate --belt", "--belt with an arm"),
        ("teleop ant/cross", "not for ant/cross"),
        ("teleop --on twin --leader", "[leader]"),
    ],
)
def test_a_mistake_gets_a_message(twinloop, line, words):
    result = twinloop(line)
    assert result.code == 1 and words in result.err


def test_a_lerobot_file_is_imported_and_a_refused_one_changes_nothing(twinloop, tmp_path, samples):
    line = f"calibrate servos --robot so101 --out s.toml --from {samples}/lerobot_calibration/"
    joints = json.loads(twinloop(f"{line}so101_follower.json --json").out)["joints"]
    saved = read_arm_calibration(tmp_path / "s.toml", load_arm("so101"))
    assert joints["shoulder_pan"]["zero"] == saved.joints["shoulder_pan"].zero == 1640
    assert twinloop(f"{line}other_robot.json").code == 1
    assert read_arm_calibration(tmp_path / "s.toml", load_arm("so101")) == saved


def test_the_guided_calibration_asks_whoever_is_at_the_terminal(twinloop, plugged_in, monkeypatch):
    @contextmanager
    def person():
        yield ArmUser(plugged_in, 0, print)

    monkeypatch.setattr("twinloop.app.terminal_operator.terminal_operator", person)
    result = twinloop("calibrate servos --robot so100 --port emulated --out s.toml --json")
    assert json.loads(result.out)["joints"]["gripper"]["zero"] == pytest.approx(
        UNIT.hidden.zeros[-1], abs=6
    )


def test_a_calibration_from_the_emulator_never_drives_a_real_arm(twinloop, plugged_in, tmp_path):
    write_rig(tmp_path)
    assert twinloop("calibrate servos --on emulator --rig rig.toml --out servos.toml").code == 0
    assert twinloop("run so100/reach --on emulator --rig rig.toml --episodes 1").code == 0
    for line in ("run so100/reach --on device", "calibrate table", "teleop --leader --on twin"):
        result = twinloop(line)
        assert result.code == 1 and "measured on the emulator" in " ".join(result.err.split())
    assert not any(servo[r.TORQUE_ON] or servo.saves for servo in plugged_in.servos)


def test_the_doctor_passes_an_emulated_arm(twinloop):
    result = twinloop("doctor --robot so101 --on emulator --json")
    assert result.code == 0 and set(statuses(result).values()) == {"ok"}
    assert len(statuses(result)) == 8


@pytest.mark.parametrize(
    ("fault", "check", "words"),
    [
        (lambda world: setattr(world.bus, "plugged_in", False), "port", "unplugged"),
        (lambda world: world.servos[1].store(r.ID, 1), "servos", "several servos have the id 1"),
        (lambda world: setattr(world.bus, "loss_rate", 0.05), "link", "replies were lost"),
        (lambda world: world.motors.celsius.fill(58), "health", "58 °C"),
    ],
)
def test_the_doctor_names_a_fault_and_drives_nothing(twinloop, plugged_in, fault, check, words):
    fault(plugged_in)
    result = twinloop("doctor --robot so100 --port emulated --json")
    assert [name for name, status in statuses(result).items() if status == "failed"] == [check]
    assert result.code == 1 and words in json.dumps(json.loads(result.out), ensure_ascii=False)
    assert not any(servo[r.TORQUE_ON] or servo.saves for servo in plugged_in.servos)


def test_release_stops_the_belt_and_lets_go_with_no_calibration(twinloop, plugged_in, tmp_path):
    belt = plugged_in.add_belt_drive()
    write_rig(tmp_path, belt=belt.section.model_dump(exclude_none=True))
    belt.orders[0x2000] = 0x12
    for servo in plugged_in.servos:
        servo[r.GOAL], servo[r.TORQUE_ON] = r.POSITION.decode(servo.read(56, 2), 56), 1
    found = statuses(twinloop("doctor --json"))
    assert (found["health"], found["belt"], found["leader joints"]) == ("warning", "warning", "ok")
    (tmp_path / "servos.toml").unlink()
    assert json.loads(twinloop("release --json").out)["released"] == ["belt", "servos"]
    assert not belt.running and not any(servo[r.TORQUE_ON] for servo in plugged_in.servos)


def recorded(folder):
    (path,) = folder.glob("*.mcap")
    run, episodes = stream_log(path)
    return run, list(episodes)


def test_keys_move_the_hand_and_are_logged_as_an_episode(twinloop, tmp_path, monkeypatch):
    @contextmanager
    def keyboard():
        yield partial(lambda keys, patience: next(keys, ""), iter(["o", *"a" * 20]))

    monkeypatch.setattr("twinloop.app.keyboard.open_keyboard", keyboard)
    assert twinloop("teleop --on twin --episodes 1 --set max_seconds=0.9 --out demos").code == 0
    run, (episode,) = recorded(tmp_path / "demos")
    first, last = episode.start["reading"], episode.steps[-1]["reading"]
    assert run["policy"] == "keyboard" and last["joint_angles"][-1] > 0.6
    assert last["grip"][1] - first["grip"][1] == pytest.approx(0.065, abs=0.02)
    (path,) = (tmp_path / "demos").glob("*.mcap")
    ((lesson, _),) = read_experience(path, set_up("so100/pick-place"))
    assert lesson.actions[2:6, 1].min() > 0.15


def test_a_leader_arm_leads_and_is_logged(twinloop, plugged_in, tmp_path):
    write_rig(tmp_path)
    pose = ARM.start + np.array([0.3, -0.2, 0, 0.2, -0.4, 0.4])
    plugged_in.scene.angles[:] = pose
    ArmUser(plugged_in, 0, print).move([pose])
    line = "teleop --leader --on twin --episodes 1 --set max_seconds=1 --out demos"
    assert twinloop(line).code == 0
    run, (episode,) = recorded(tmp_path / "demos")
    assert run["policy"] == "leader"
    assert episode.steps[-1]["applied"]["joint_targets"] == pytest.approx(pose, abs=0.04)
