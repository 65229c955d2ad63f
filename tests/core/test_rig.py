"""Mistakes in a rig file name the file, the key and the fix."""

import pytest

from twinloop.core.errors import InputError
from twinloop.hardware.rig_check import read_checked_rig

RIG = """\
robot = "ant"
[board]
port = "/dev/ttyUSB0"
[camera]
device = 0
calibration = "camera.toml"
fps = 30
[arena]
length = 0.574
calibration = "arena.toml"
[twin]
fit = "twin.toml"
[supply]
port = "/dev/ttyUSB1"
volts = 5
"""


def read(folder, old="", new=""):
    (folder / "my-rig.toml").write_text(RIG.replace(old, new, 1))
    return read_checked_rig(folder / "my-rig.toml")


def test_files_are_beside_the_rig(tmp_path):
    rig = read(tmp_path)
    files = rig.camera.calibration, rig.arena.calibration, rig.twin.fit
    assert files == tuple(tmp_path / f"{name}.toml" for name in ("camera", "arena", "twin"))


def test_a_quoted_camera_number_is_a_number(tmp_path):
    assert read(tmp_path, "device = 0", 'device = "2"').camera.device == 2


@pytest.mark.parametrize(
    ("old", "new", "key", "fix"),
    [
        ("length", "lenght", "arena.lenght", "Did you mean 'length'?"),
        ("[supply]", "[suply]", "suply", "Did you mean 'supply'?"),
        ("volts", "voltage", "supply.voltage", "volts"),
        ('port = "/dev/ttyUSB0"', "", "board.port", "add it"),
        ("fps = 30", 'fps = "fast"', "camera.fps", "should be a valid number"),
        ("fps = 30", "fps = 5", "camera.fps", "greater than or equal to 10"),
        ("0.574", "574", "arena.length", "less than or equal to 20"),
        ("0.574", "0.2", "arena.length", "greater than or equal to 0.3"),
        ("0.574", "true", "arena.length", "give a number, not true"),
        ("0.574", "nan", "arena.length", "finite"),
        ("0.574", "0,574", "line 9", "not valid TOML"),
        ("device = 0", "device = true", "camera.device", "path in quotes or its number"),
        ("volts = 5", "volts = 12", "supply.volts", "rated for 6 V. Lower it"),
        ("volts = 5", "max_amps = 1", "stall_amps", "below max_amps"),
        ('"ant"', '"antt"', "'robot'", "Did you mean 'ant'?"),
    ],
)
def test_a_mistake_names_the_file_the_key_and_the_fix(tmp_path, old, new, key, fix):
    with pytest.raises(InputError) as refused:
        read(tmp_path, old, new)
    assert all(part in str(refused.value) for part in ("my-rig.toml", key, fix))
