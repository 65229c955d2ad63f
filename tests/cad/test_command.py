"""One run of the command, with a longer lower leg, and what other programs make of its files."""

import csv
import json
import sys
from collections import Counter

import mujoco
import numpy as np
import pybullet
import pytest
from build123d import import_step
from PIL import Image
from typer.testing import CliRunner

from twinloop.app.cli import app
from twinloop.core.errors import InputError, MissingTool
from twinloop.robots.description import load_robot
from twinloop.robots.kinematics import Kinematics
from twinloop.twin.model_files import mjcf

STL = np.dtype([("normal", "<f4", 3), ("corners", "<f4", (3, 3)), ("spare", "<u2")])


def cad(*words):
    return CliRunner().invoke(app, ["cad", *map(str, words)], catch_exceptions=False)


@pytest.fixture(scope="module")
def out(tmp_path_factory):
    folder = tmp_path_factory.mktemp("cad")
    printed = json.loads(cad("--out", folder, "--set", "links.knee.length=0.07", "--json").stdout)
    assert sorted(printed["files"]) == sorted(map(str, folder.rglob("*.*")))
    return folder


def read_stl(path):
    return np.frombuffer(path.read_bytes(), STL, offset=84)["corners"].astype(float)


def volume(triangles):
    return np.linalg.det(triangles).sum() / 6


def test_each_stl_is_watertight_and_the_same_solid_as_its_step(out):
    assert len(list(out.glob("stl/*.stl"))) == 10
    for path in out.glob("stl/*.stl"):
        triangles = read_stl(path)
        ids = np.unique(triangles.reshape(-1, 3), axis=0, return_inverse=True)[1]
        ids = ids.reshape(-1, 3)
        edges = Counter(zip(ids.flat, np.roll(ids, 1, axis=1).flat, strict=True))
        assert all(count == 1 and edges[b, a] == 1 for (a, b), count in edges.items()), path.name
        (solid,) = import_step(out / "step" / f"{path.stem}.step").solids()
        assert volume(triangles) == pytest.approx(solid.volume, rel=0.005), path.name


def test_one_length_changes_the_parts_the_urdf_and_the_twin(out, ant):
    stock = next(part for part in ant.prints if part.name == "lower_leg").solid.bounding_box()
    assert np.ptp(read_stl(out / "stl/lower_leg.stl")[..., 0]) == pytest.approx(
        stock.size.X + 15, abs=0.05
    )
    robot = load_robot(str(out / "robot.toml"))
    assert [joint.length for joint in robot.joints] == [0.055] * 4 + [0.07] * 4
    pose = np.random.default_rng(0).uniform(*robot.limits)
    for model in (
        mujoco.MjModel.from_xml_path(str(out / "robot.urdf")),
        mujoco.MjModel.from_xml_string(mjcf(robot, 0.01, 10)),
    ):
        data = mujoco.MjData(model)
        for name, angle in zip(robot.joint_names, pose, strict=True):
            data.joint(name).qpos = angle
        mujoco.mj_kinematics(model, data)
        balls = model.geom_type == mujoco.mjtGeom.mjGEOM_SPHERE
        feet = data.geom_xpos[balls & (model.geom_size[:, 0] < 0.01)]
        assert feet == pytest.approx(Kinematics(robot).feet(pose[None])[0], abs=1e-6)


def test_the_urdfs_meshes_masses_and_limits_load_in_pybullet(out):
    robot, world = load_robot(str(out / "robot.toml")), pybullet.connect(pybullet.DIRECT)
    body = pybullet.loadURDF(str(out / "robot.urdf"), physicsClientId=world)
    mass = sum(pybullet.getDynamicsInfo(body, link, world)[0] for link in range(-1, 8))
    limits = pybullet.getJointInfo(body, 0, world)[8:10]
    meshes = [shape[4].decode() for shape in pybullet.getVisualShapeData(body, 0, world)]
    pybullet.disconnect(world)
    assert mass == pytest.approx(json.loads((out / "masses.json").read_text())["mass"], rel=1e-3)
    assert limits == robot.joints[0].limits
    assert sum(name.endswith("sg90_servo.stl") for name in meshes) == 8


def test_the_bill_counts_what_a_builder_needs(out):
    with (out / "bom.csv").open() as file:
        counts = {row["item"]: int(row["quantity"]) for row in csv.DictReader(file)}
    assert (counts["SG90 servo"], counts["foot"], counts["body"]) == (8, 4, 1)
    # Tabs, horns, forks, feet, the Nano's clamps, the PCA9685, the IMU and the lid.
    assert counts["M2 x 8 self-tapping screw, pan head"] == 16 + 8 + 8 + 8 + 4 + 4 + 2 + 4


def test_the_picture_shows_blue_servos_above_red_feet(out):
    red, green, blue = np.array(Image.open(out / "pictures/assembly.png").convert("RGB"), int).T
    servos, feet = (np.nonzero(mask)[1] for mask in (blue > 1.8 * green, red > 2.4 * green))
    assert min(len(servos), len(feet)) > 3000 and servos.mean() < feet.mean()


def test_nothing_is_overwritten_unasked_or_written_after_a_refusal(out, tmp_path):
    with pytest.raises(InputError, match="--overwrite"):
        cad("--out", out)
    with pytest.raises(InputError, match="is a file"):
        cad("--out", out / "bom.csv", "--overwrite")
    with pytest.raises(InputError, match=r"links\.hip\.length"):
        cad("--out", tmp_path / "new", "--set", "links.hip.length=0.04")
    assert not (tmp_path / "new").exists()


def test_without_the_extra_it_says_how_to_install_it(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "build123d", None)
    monkeypatch.delitem(sys.modules, "twinloop.cad.export", raising=False)
    with pytest.raises(MissingTool, match=r"pip install 'twinloop\[cad\]'"):
        cad("--out", tmp_path)
