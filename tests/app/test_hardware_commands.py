"""init, doctor and release, as a user meets them. Flashing is in tests/firmware."""

import json
import re
import sys
from contextlib import closing
from functools import partial
from types import SimpleNamespace

import pytest

from twinloop.app import cli
from twinloop.core.rig import SupplySection
from twinloop.emulator.board import EmulatedBoard
from twinloop.emulator.faults import FAULTS
from twinloop.emulator.world import World
from twinloop.hardware import discovery
from twinloop.hardware.ports import device_of
from twinloop.hardware.rig_check import read_checked_rig
from twinloop.hardware.rig_template import rig_text
from twinloop.hardware.supply import Supply


@pytest.fixture
def twinloop(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)

    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["twinloop", *arguments])
        with pytest.raises(SystemExit) as ended:
            cli.main()
        return SimpleNamespace(code=ended.value.code, **capsys.readouterr()._asdict())

    return run


def plug_in(monkeypatch, *adapters):
    keys = ("device", "vid", "pid", "serial_number", "description")
    ports = [SimpleNamespace(**dict(zip(keys, each, strict=True))) for each in adapters]
    for module in ("discovery", "ports"):
        monkeypatch.setattr(f"twinloop.hardware.{module}.comports", lambda: ports)


def link(dev, name, target):
    (dev / name).parent.mkdir(parents=True, exist_ok=True)
    (dev / name).symlink_to(dev / target)
    return str(dev / name)


def findings(result):
    return {check["check"]: check for check in json.loads(result.out)["checks"]}


def test_init_writes_a_usable_rig_with_nothing_plugged_in(twinloop, tmp_path, monkeypatch):
    plug_in(monkeypatch)
    assert json.loads(twinloop("init", "--json").out)["ports"] == []
    rig = tmp_path / "rig.toml"
    assert read_checked_rig(rig).supply is None and "No USB serial port" in rig.read_text()
    rig.write_text(re.sub(r"^# (\w+ = |\[)", r"\1", rig.read_text(), flags=re.MULTILINE))
    assert read_checked_rig(rig).supply == SupplySection(port="/dev/ttyUSB1")


def test_init_never_overwrites(twinloop, tmp_path):
    (tmp_path / "rig.toml").write_text("mine")
    result = twinloop("init")
    assert result.code == 1 and "already exists" in result.err
    assert (tmp_path / "rig.toml").read_text() == "mine"


def test_devices_are_named_by_what_survives_replugging(tmp_path, monkeypatch):
    dev = tmp_path.resolve()
    plug_in(
        monkeypatch,
        (str(dev / "ttyS0"), None, None, None, "built in"),
        (str(dev / "ttyUSB0"), 0x1A86, 0x7523, None, "CH340"),
        (str(dev / "ttyUSB1"), 0x1A86, 0x7523, None, "CH340"),
        (str(dev / "ttyACM0"), 0x2341, 0x43, "857", 'Uno "R3"\n'),
    )
    link(dev, "serial/by-id/usb-1a86_USB_Serial", "ttyUSB1")
    link(dev, "v4l/by-id/usb-C270-video-index1", "video1")
    camera = link(dev, "v4l/by-id/usb-C270-video-index0", "video0")
    expected = [
        link(dev, "serial/by-id/usb-Arduino_857", "ttyACM0"),
        link(dev, "serial/by-path/usb-0:1", "ttyUSB0"),
        link(dev, "serial/by-path/usb-0:2", "ttyUSB1"),
    ]
    ports, cameras = discovery.find_ports(dev), discovery.find_cameras(dev)
    assert [port.name for port in ports] == expected and len(cameras) == 1
    (dev / "rig.toml").write_text(rig_text(ports, cameras))
    rig = read_checked_rig(dev / "rig.toml")
    assert (rig.board.port, rig.camera.device) == (expected[0], camera)


def test_other_systems_name_a_port_by_its_usb_serial_number(tmp_path, monkeypatch):
    plug_in(monkeypatch, ("COM3", 0x0403, 0x6001, "A5069RR4", "FT232R"))
    (port,) = discovery.find_ports(tmp_path)
    plug_in(monkeypatch, ("COM7", 0x0403, 0x6001, "A5069RR4", "FT232R"))
    assert (port.name, device_of(port.name)) == ("usb:A5069RR4", "COM7")


def test_doctor_passes_a_sound_robot_without_moving_it(twinloop, monkeypatch):
    close, touched = World.close, []

    def last_look(world):
        touched.append(world.supply.writes or world.board.pulses_us().any())
        close(world)

    monkeypatch.setattr(World, "close", last_look)
    result = twinloop("doctor", "--on", "emulator", "--set", "supply=RD6006", "--json")
    assert result.code == 0 and touched == [False]
    assert [check["status"] for check in findings(result).values()] == ["ok"] * 9


@pytest.mark.parametrize(
    ("fault", "check", "status", "advice"),
    [
        ("unplugged", "firmware", "failed", "USB cable"),
        ("flipped bytes", "link", "warning", "shorter USB cable"),
        ("I2C stuck", "PCA9685", "failed", "SDA to A4"),
        ("loose IMU", "IMU", "warning", "check its wires"),
        ("frozen camera", "camera", "failed", "another cable"),
        ("covered marker", "markers", "failed", "uncovered"),
    ],
)
def test_doctor_says_what_to_do(twinloop, monkeypatch, fault, check, status, advice):
    put_down = World.put_down

    def break_it(world, pose):
        put_down(world, pose)
        FAULTS[fault](world, 1000)

    monkeypatch.setattr(World, "put_down", break_it)
    result = twinloop("doctor", "--on", "emulator", "--json")
    assert findings(result)[check]["status"] == status
    assert advice in findings(result)[check]["detail"] and result.code == (status == "failed")


def test_doctor_measures_the_real_frame_rate(twinloop, monkeypatch):
    def at_half_speed(robot, arena, hidden, frame_time, seed):
        return World(robot, arena, hidden, 2 * frame_time, seed)

    monkeypatch.setattr("twinloop.emulator.world.World", at_half_speed)
    monkeypatch.setattr(
        "twinloop.emulator.world.EmulatedBoard", partial(EmulatedBoard, imu_id=0x98)
    )
    found = findings(twinloop("doctor", "--on", "emulator", "--json"))
    assert re.search(r"at 1[45]\.\d frames a second.*Add light", found["camera"]["detail"])
    assert "clone" in found["IMU"]["detail"]


def test_doctor_checks_all_it_can_of_a_new_rig(twinloop):
    twinloop("init")
    found = findings(twinloop("doctor", "--on", "emulator", "--rig", "rig.toml", "--json"))
    assert found["calibrations"]["status"] == "failed"
    assert "twinloop calibrate" in found["calibrations"]["detail"]
    assert found["markers"]["status"] == found["camera"]["status"] == "ok"


def test_doctor_and_release_work_over_real_ports(twinloop, emulate, tmp_path):
    served = emulate()
    found = findings(twinloop("doctor", "--port", served["port"], "--json"))
    assert {found[name]["status"] for name in ("port", "firmware", "PCA9685", "IMU")} == {"ok"}
    assert twinloop("release", "--port", served["port"]).out == "Servos off.\n"

    section = SupplySection(**served["supply"])
    with closing(Supply(section)) as supply:
        supply.switch_on(6)
    half_edited = f'{rig_text([], [])}fti = 1\n[supply]\nport = "{section.port}"\nstall_amps = 9'
    (tmp_path / "rig.toml").write_text(half_edited)
    result = twinloop("release", "--port", str(tmp_path / "gone"), "--rig", "rig.toml", "--json")
    assert result.code == 1 and json.loads(result.out)["released"] == ["supply"]
    assert "servos may still be on" in result.err
    with closing(Supply(section)) as supply:
        assert not supply.read().output_on


@pytest.mark.parametrize("command", ["flash", "release", "doctor"])
def test_a_missing_rig_or_port_gives_a_short_error(twinloop, tmp_path, command):
    result = twinloop(command)
    assert result.code == 1 and "twinloop init" in result.err and "--port" in result.err
    result = twinloop(command, "--port", str(tmp_path / "gone"))
    assert result.code == 1 and "does not exist" in result.out + result.err
