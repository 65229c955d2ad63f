from pathlib import Path

import numpy as np
import pytest
import tomli_w

import twinloop.robots
from twinloop.core.errors import InputError
from twinloop.robots.description import load_robot
from twinloop.robots.kinematics import Kinematics, body_inertia, links

ANT = load_robot("ant")
TEXT = Path(twinloop.robots.__file__).with_name("ant.toml").read_text()


def test_the_ant_is_wired_as_the_reference_robot_is():
    assert [joint.channel for joint in ANT.joints] == list(range(8, 16))
    assert [index for index, joint in enumerate(ANT.joints) if joint.mirrored] == [0, 3, 4, 6]
    assert ANT.opposite_joints().tolist() == [1, 0, 3, 2, 5, 4, 7, 6]
    assert ANT.mass == pytest.approx(0.25, rel=0.05)


def test_positive_angles_move_a_hip_forward_and_a_foot_down():
    flat, swung, bent = Kinematics(ANT).feet(
        np.array([[0] * 8, [0.3] * 4 + [0] * 4, [0] * 4 + [0.3] * 4])
    )
    assert np.allclose(np.hypot(*flat.T[:2]), 0.045 + 0.055 + 0.051, atol=1e-4)
    assert (swung[:, 0] > flat[:, 0]).all()
    assert np.allclose(bent[:, 2], -0.051 * np.sin(0.3))


def loaded(tmp_path, text):
    (tmp_path / "mine.toml").write_text(text)
    return load_robot(str(tmp_path / "mine.toml"))


def test_one_length_changes_every_leg_and_its_mass(tmp_path):
    longer = loaded(tmp_path, TEXT.replace("0.055 # from the knee", "0.075 #"))
    assert np.allclose(
        Kinematics(longer).feet(np.array([[0] * 4 + [np.pi / 2] * 4]))[..., 2], -0.071
    )
    # 20 mm more of a PLA bar that is 10 by 4.6 mm, on each of four legs.
    assert longer.mass - ANT.mass == pytest.approx(4 * 0.02 * 0.01 * 0.0046 * 1240, rel=1e-3)


def test_the_servos_model_gives_the_speed_and_torque_that_are_left_out(tmp_path):
    assert (ANT.servo.max_speed, ANT.servo.stall_torque) == (9.5, 0.165)
    text = TEXT.replace('servo = "sg90"', 'servo = "MG90S"')
    metal = loaded(tmp_path, text).servo
    assert metal.max_speed == pytest.approx(np.radians(60) / 0.1, rel=0.01)
    assert metal.stall_torque == pytest.approx(1.8 * 9.81 / 100, rel=0.01)
    own = loaded(tmp_path, text.replace("[servo]\n", "[servo]\nMax_Speed = 13\n")).servo
    assert (own.max_speed, own.stall_torque) == (13, metal.stall_torque)


def test_the_left_legs_mirror_the_right():
    centres = np.array([joint.centre_of_mass for joint in ANT.joints])
    assert np.array_equal(centres[ANT.opposite_joints()], centres * [1, -1, 1])
    assert np.abs(centres[:, 1]).min() > 0.001


def test_a_joints_own_values_come_before_the_shared_ones(tmp_path):
    own = TEXT.replace("channel = 12", "channel = 12\nLength = 0.07")
    own = loaded(tmp_path, own.replace("channel = 13", "channel = 13\nmass = 0.01"))
    assert [joint.length for joint in own.joints[4:]] == [0.07, 0.055, 0.055, 0.055]
    assert own.joints[4].mass > ANT.joints[4].mass
    assert (own.joints[5].mass, own.joints[5].gyration) == (0.01, None)
    assert loaded(tmp_path, tomli_w.dumps(own.model_dump(exclude_none=True))) == own


def test_a_walker_with_twelve_servos_needs_no_weighing(tmp_path):
    plain = ANT.model_dump(exclude={"links", "build"})
    del plain["body"]["gyration"]
    knee = {"mirrored": False, "limits": [-1, 1], "standing": 0, "length": 0.04, "mass": 0.012}
    plain["joints"] = [
        knee | {"name": f"j{n}", "channel": n, "leg": ANT.legs[n % 4].name, "kind": kind}
        for n, kind in enumerate(["hip"] * 4 + ["knee"] * 8)
    ]
    walker = loaded(tmp_path, tomli_w.dumps(plain))
    first = links(walker)[0]
    assert first.centre == (0.02, 0, 0)
    assert first.inertia[1] == pytest.approx(0.012 * (3 * 0.006**2 + 0.04**2) / 12)
    assert body_inertia(walker)[2] == pytest.approx(walker.body.mass * 0.036**2 / 2)
    assert Kinematics(walker).feet(np.zeros((1, 12))).shape == (1, 4, 3)


def test_a_file_saved_on_windows_reads_the_same(tmp_path):
    path = tmp_path / "ANT.TOML"
    path.write_bytes(b"\xef\xbb\xbf" + TEXT.replace("\n", "\r\n").encode())
    assert load_robot(str(path)) == ANT


def test_keys_and_choices_read_the_same_in_any_case_but_only_once(tmp_path):
    path = tmp_path / "mine.toml"
    path.write_text(TEXT.replace("[body]", "[Body]").replace('kind = "hip"', 'KIND = "Hip"'))
    assert load_robot(str(path)) == ANT
    path.write_text(TEXT.replace("[marker]", "[marker]\nSize = 0.05"))
    with pytest.raises(InputError, match="'size' is given twice"):
        load_robot(str(path))


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("foot_radius", "foot_radus", "Did you mean 'foot_radius'"),
        ("channel = 9", "channel = 8", "same channel"),
        ("channel = 9", "channel = 16", "joints.1.channel"),
        ("standing = 0.0", "standing = 2.0", "within its limits"),
        ('leg = "back_left"', 'leg = "middle"', "listed leg"),
        ("[-0.8, 0.8]", "[-0.8, 1.2]", "front_right_hip must lie within links.hip.clear"),
        ("0.055 # from hip", "55 #", "'links.hip.length' is 55"),
        ("0.055 # from hip", "-1 #", "'links.hip.length' is -1"),
        ("standing = 0.0", 'standing = 0.0\nlength = "long"', "joints.0.length"),
        ("\ngyration = [", "\ngyration = [1, 0.1, 0.1] #", "'body.gyration': the square"),
        ("[body]", "[body", "not valid TOML"),
        ("[body]", "deep = " + "[" * 5000 + "\n[body]", "nested too deeply"),
        ("[body]", "#" * 2_000_000, "over the limit"),
    ],
    ids=range(13),
)
def test_mistakes_are_named(tmp_path, old, new, message):
    path = tmp_path / "mine.toml"
    path.write_text(TEXT.replace(old, new))
    with pytest.raises(InputError, match=message) as error:
        load_robot(str(path))
    assert "mine.toml" in str(error.value)
