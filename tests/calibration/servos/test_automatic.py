"""One short survey of an emulated robot with bad trims, and all that can be learnt from it."""

import json
import shutil
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
import tomli_w
from typer.testing import CliRunner

from twinloop.app.cli import app
from twinloop.calibration.bench import open_bench
from twinloop.calibration.servos import procedure, survey, verdict
from twinloop.calibration.servos.fit import fit_trims
from twinloop.calibration.store import CalibrationRefused
from twinloop.core.arena import Arena
from twinloop.core.channels import JOINT_TARGETS, ORIENTATION
from twinloop.core.errors import DeviceError, InputError, OperatorNeeded
from twinloop.core.rotations import to_matrix
from twinloop.emulator.unit import Unit
from twinloop.envs.ant.setup import AntSetup
from twinloop.hardware.connect import connect
from twinloop.hardware.discovery import Found
from twinloop.hardware.imu import ImuFusion
from twinloop.hardware.rig_template import rig_text
from twinloop.hardware.servo_calibration import PulseMap, ServoCalibration, read_servo_calibration
from twinloop.hardware.wire import encode_config
from twinloop.robots.description import load_robot

ANT = load_robot()
NUMBER = 100
UNIT = Unit.numbered(NUMBER, ANT, Arena())
BAD_TRIMS_US = (50, -40, 30, -50, 40, -50, -40, 50)


def offsets(servos):
    """Degrees from zero at which the joints really are, when told to go there."""
    true_us = PulseMap(ANT, servos).centre_us * servos.oscillator_hz / UNIT.hidden.oscillator_hz
    asked, flaws = PulseMap(ANT, ServoCalibration()).angles(true_us), UNIT.hidden.variation
    return np.degrees(asked * flaws.gain[0] + flaws.offset[0])


def emulated_bench():
    return open_bench(AntSetup("ant/cross", "emulator", {"unit": NUMBER}))


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    start, folder = UNIT.measured.servos, tmp_path_factory.mktemp("servos")
    for name, error in zip(ANT.joint_names, BAD_TRIMS_US, strict=True):
        start = start.with_joint(name, centre_us=start.joints[name].centre_us + error)
    out = folder / "servos.toml"
    out.write_text(tomli_w.dumps(start.model_dump(exclude_none=True)))
    surveys = []

    def short_survey(*arguments):
        surveys.append(survey.run_survey(*arguments, count=36))
        return surveys[0]

    command = f"calibrate servos --on emulator --set unit={NUMBER} --only automatic --json"
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(procedure, "run_survey", short_survey)
        arguments = [*command.split(), "--from", str(out), "--out", str(out)]
        result = CliRunner().invoke(app, arguments, catch_exceptions=False)
    printed, saved = json.loads(result.stdout), read_servo_calibration(out, ANT)
    return SimpleNamespace(start=start, out=out, survey=surveys[0], printed=printed, saved=saved)


def test_bad_trims_are_mended_and_the_old_file_is_kept(run):
    assert np.abs(offsets(run.start)).max() > 5
    assert np.abs(offsets(run.saved)).max() < 2
    assert tuple(run.printed["joints"]) == ANT.joint_names
    assert "emulated" in run.printed["label"]
    assert run.out.with_suffix(".png").read_bytes().startswith(b"\x89PNG")
    kept = run.out.parent / "previous-calibrations" / "servos-1.toml"
    assert read_servo_calibration(kept, ANT) == run.start


@pytest.fixture
def rig_with_emulated_servos(run, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copy(run.out, "servos.toml")
    Path("camera.toml").write_text("fx=600\nfy=600\ncx=320\ncy=240\ndistortion=[0,0,0,0]")
    Path("rig.toml").write_text(rig_text([Found("absent", "")], [Found("absent", "")]))


@pytest.mark.parametrize(
    "command",
    [
        "run ant/cross --policy gait --on device",
        "calibrate arena",
        "calibrate twin --out twin.toml",
        "calibrate servos --only automatic --out new.toml",
        "calibrate servos --only guided --out new.toml --from servos.toml",
    ],
)
def test_an_emulated_calibration_never_drives_a_real_robot(rig_with_emulated_servos, command):
    with pytest.raises(InputError, match=r"servos\.toml was measured on the emulator"):
        CliRunner().invoke(app, command.split(), catch_exceptions=False)


def test_the_doctor_fails_an_emulated_calibration_on_a_device_alone(rig_with_emulated_servos):
    said = "servos.toml was measured on the emulator"
    assert said in CliRunner().invoke(app, ["doctor"]).stdout
    emulated = CliRunner().invoke(app, ["doctor", "--on", "emulator", "--rig", "rig.toml"]).stdout
    assert said not in emulated and "The camera and the servos have one" in emulated


def test_the_slew_limit_of_a_fast_servo_fits_on_the_wire():
    fast = ANT.model_copy(update={"servo": ANT.servo.model_copy(update={"max_speed": 40})})
    config = encode_config(PulseMap(fast, ServoCalibration()).limits, 25e6, 0.2)
    assert config.endswith(b"\xff\xff")


def test_the_imus_mounting_and_bias_are_found(run):
    imu, (forward, _, up) = run.saved.imu, UNIT.hidden.body_to_imu.T
    assert imu.forward == pytest.approx(forward, abs=0.03)
    assert imu.up == pytest.approx(up, abs=0.03)
    assert imu.gyro_bias == pytest.approx(UNIT.hidden.variation.gyro_bias[0], abs=0.003)


def test_the_device_reads_tilt_through_the_saved_mounting(run):
    with emulated_bench() as bench:
        known = replace(bench.calibrations(), servos=run.saved, imu_forward=None)
        wanted = frozenset({ORIENTATION})
        with closing(connect(bench.parts(known), ANT, bench.arena, 1 / 30, wanted)) as device:
            for frame in range(40):
                bow = 0.7 * (frame > 15) * np.array([0, 0, 0, 0, 1, 1, 0, 0])
                reading = device.step({JOINT_TARGETS: (ANT.standing - bow)[None]})
            true_up = bench.world.bodies.rotation[0, 2]
    assert abs(true_up[0]) > 0.08
    assert to_matrix(reading[ORIENTATION])[0, 2] == pytest.approx(true_up, abs=0.03)


def test_a_moved_imu_is_noticed_unless_the_rig_overrides_it(run):
    imu, still = run.saved.imu, np.zeros((9, 3))
    on_its_side = np.tile(imu.forward, (9, 1)) * 9.8
    with pytest.raises(DeviceError, match="IMU was moved"):
        ImuFusion(on_its_side, still, None, imu)
    fusion = ImuFusion(on_its_side, still, imu.up, imu)
    fusion.update(on_its_side, np.array([imu.up]), 0.01)
    assert fusion.turn_rate[0] == pytest.approx([1, 0, 0], abs=1e-3)


def test_without_an_imu_it_does_what_it_can_and_says_what_it_cannot(run):
    fit = fit_trims(ANT, replace(run.survey, imu=run.survey.imu * np.nan))
    verdict.check_fit(ANT, fit)
    trimmed = verdict.trimmed(ANT, run.start, fit)
    assert trimmed.imu is None
    assert np.linalg.norm(offsets(trimmed)) < np.linalg.norm(offsets(run.start)) / 2
    assert (
        np.abs(offsets(run.start) - np.degrees(fit.offset)) < 3 * np.degrees(fit.offset_sigma)
    ).all()
    said = " ".join(verdict.cannot_tell(ANT, fit))
    assert "No IMU" in said
    assert "The camera cannot tell to 2 degrees the centre of front_right_hip" in said


def test_a_hip_that_never_moved_has_no_observable_gain(run):
    fit = fit_trims(ANT, replace(run.survey, angles=run.survey.angles * (np.arange(8) > 0)))
    assert not verdict.observable_gains(fit)[0]


def test_a_nudge_during_one_stance_is_dropped(run):
    imu = run.survey.imu.copy()
    imu[7, 0] += 0.7
    fit = fit_trims(ANT, replace(run.survey, imu=imu))
    assert np.flatnonzero(~fit.used).tolist() == [7]
    assert np.abs(offsets(verdict.trimmed(ANT, run.start, fit))).max() < 2


@pytest.mark.parametrize("order", [[1, 0, 2, 3, 4, 5, 6, 7], [0, 1, 2, 3, 5, 4, 6, 7]])
def test_swapped_servos_are_refused(run, order):
    fit = fit_trims(ANT, replace(run.survey, angles=run.survey.angles[:, order]))
    with pytest.raises(CalibrationRefused):
        verdict.check_fit(ANT, fit)


def test_a_refusal_leaves_the_file_alone_and_shows_why(run, monkeypatch):
    reversed_hip = replace(run.survey, angles=run.survey.angles * [-1, 1, 1, 1, 1, 1, 1, 1])
    monkeypatch.setattr(procedure, "survey_robot", lambda *_: reversed_hip)
    before, bench = run.out.read_bytes(), SimpleNamespace(robot=ANT, emulated=True)
    with pytest.raises(CalibrationRefused, match="refused"):
        procedure.calibrate_servos(bench, None, run.out, "test", run.start)
    assert run.out.read_bytes() == before
    assert run.out.with_name("servos-refused.png").exists()


def test_a_robot_that_walks_the_wrong_way_is_parked_inside_the_arena():
    servos = UNIT.measured.servos
    for joint in ANT.joints[:4]:
        servos = servos.with_joint(joint.name, mirrored=not joint.mirrored)
    with emulated_bench() as bench:
        with pytest.raises(OperatorNeeded, match="about to leave the arena"):
            procedure.survey_robot(bench, servos, lambda done, total: None)
        x, y, _ = bench.world.bodies.marker_pose()[0]
        assert not bench.world.board.pulses_us().any()
    assert 0 < x < bench.arena.length
    assert 0 < y < bench.arena.width


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[joints.front_right_hip]\nchannel = 9", "two joints on channel 9"),
        ("[joints.front_right_hip]\nmin_us = 1700\nmax_us = 1300", "no room to move"),
        ("[imu]\nforward = [1, 0, 0]\nup = [1, 0, 0]", "at right angles"),
    ],
)
def test_a_file_that_cannot_be_right_is_refused(tmp_path, text, message):
    (path := tmp_path / "servos.toml").write_text(text)
    with pytest.raises(InputError, match=message):
        read_servo_calibration(path, ANT)
