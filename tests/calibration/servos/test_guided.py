"""The guided pass, on ideal servos with hard stops, which are far quicker than the emulator's."""

from types import SimpleNamespace

import numpy as np
import pytest
from matplotlib.figure import Figure

from twinloop.calibration.bench import Bench
from twinloop.calibration.servos import jogging
from twinloop.calibration.servos.procedure import calibrate_servos
from twinloop.calibration.store import CalibrationRefused
from twinloop.core.arena import Arena
from twinloop.core.errors import OperatorNeeded
from twinloop.core.guidance import Key, Topic
from twinloop.emulator import servo_user
from twinloop.hardware.servo_calibration import PulseMap, read_servo_calibration
from twinloop.robots.description import load_robot

ANT = load_robot()


class IdealRig:
    """The clock, the board's link and the emulated user's world, all in one."""

    fault = ""

    def __init__(self, oscillator_hz=25e6):
        self.oscillator_hz, self.time, self.is_open, self.worst_strain = oscillator_hz, 0, False, 0
        self.channels = [joint.channel for joint in ANT.joints]
        self.signs = np.array([-1 if joint.mirrored else 1 for joint in ANT.joints])
        self.offsets = np.radians([5, -4, 3, -6, 2, -1, 0, 1])
        self.stops = np.tile([[-3.0], [3.0]], 8)
        self.bodies = SimpleNamespace(state=SimpleNamespace(joint_angles=self.offsets[None]))

    def open(self, open_port, pulses, clock):
        self.pulses, self.is_open = pulses, True
        return self

    def asked(self, pulses, pulses_us):
        true_us = np.multiply(pulses_us, pulses.oscillator_hz / self.oscillator_hz)
        driven = dict(zip([limit.channel for limit in pulses.limits], true_us, strict=True))
        from_centre = np.array([driven.get(channel, 1500) - 1500 for channel in self.channels])
        return self.signs * from_centre / ANT.servo.us_per_rad + self.offsets

    def send(self, pulses_us):
        asked = self.asked(self.pulses, pulses_us)
        self.bodies.state.joint_angles = np.clip(asked, *self.stops)[None]
        strain = np.abs(asked - self.bodies.state.joint_angles).max()
        self.worst_strain = max(self.worst_strain, strain)

    def reached(self, calibration, angles):
        pulses = PulseMap(ANT, calibration)
        return self.asked(pulses, pulses.pulses_us(angles))

    def now(self):
        return self.time

    def sleep_until(self, deadline):
        self.time = max(self.time, deadline)

    def release(self):
        pass

    def close(self):
        self.is_open = False

    def poll(self):
        return []

    def put_down(self, pose):
        pass


class User(servo_user.ServoUser):
    """`meddle(prompt)` may answer in the emulated user's place."""

    def __init__(self, rig, meddle):
        self.heard = []
        super().__init__(rig, Arena(), 0, self.heard.append)
        self.meddle = meddle

    def answer(self, patience):
        meddled = self.meddle(self._prompt)
        return super().answer(patience) if meddled is None else meddled


@pytest.fixture
def guide(monkeypatch, tmp_path):
    monkeypatch.setattr(servo_user, "EYE_ERROR", 0)
    # Drawing takes longer than all the rest.
    blank = Figure((0.1, 0.1))
    monkeypatch.setattr("twinloop.calibration.servos.procedure.draw", lambda *_: blank)

    def guide(rig, meddle=lambda prompt: None, start=None):
        monkeypatch.setattr(jogging, "BoardLink", rig.open)
        bench = Bench(ANT, Arena(), 1 / 30, rig, None, None, False, None, None)
        guide.user = User(rig, meddle)
        out = tmp_path / "servos.toml"
        calibrate_servos(bench, guide.user, out, "test", start, refine=False)
        return read_servo_calibration(out, ANT)

    return guide


def assert_true(rig, calibration):
    for angles in (np.full(8, 0.3), np.where(ANT.is_hip, -0.7, np.pi / 2)):
        assert np.degrees(rig.reached(calibration, angles) - angles) == pytest.approx(0, abs=2)


@pytest.mark.parametrize("oscillator_hz", [23e6, 27e6])
def test_knees_reach_straight_down_whatever_the_drivers_clock(guide, oscillator_hz):
    rig = IdealRig(oscillator_hz)
    assert_true(rig, guide(rig))
    assert not rig.is_open


def test_swapped_moved_and_reversed_servos_are_found(guide):
    rig = IdealRig()
    rig.channels = [9, 8, 10, 2, 12, 13, 15, 14]
    rig.signs[[0, 2]] *= -1
    calibration = guide(rig)
    assert [calibration.joints[name].channel for name in ANT.joint_names] == rig.channels
    assert_true(rig, calibration)


def test_a_joint_named_twice_is_asked_about_again(guide):
    slips = [1]
    rig = IdealRig()
    calibration = guide(rig, lambda p: slips.pop() if slips and p.options else None)
    assert any("Look at it again" in line for line in guide.user.heard)
    assert_true(rig, calibration)


def test_a_dead_servo_is_named(guide):
    rig = IdealRig()
    rig.channels[5] = None
    with pytest.raises(OperatorNeeded, match="No channel moves front_left_knee"):
        guide(rig)
    assert not rig.is_open


def test_a_blocked_joint_gets_an_end_short_of_its_stop(guide):
    rig = IdealRig()
    rig.stops[1, 0] = stop = np.radians(30)

    def hears_it_buzz(prompt):
        touching = rig.bodies.state.joint_angles[0, 0] >= stop
        return Key.BLOCKED if touching and prompt.ways else None

    calibration = guide(rig, hears_it_buzz)
    furthest = rig.reached(calibration, np.ones(8))[0]
    assert stop - np.radians(5) < furthest < stop
    assert rig.worst_strain < np.radians(5)
    assert_true(rig, calibration)


def test_marks_that_make_no_sense_are_set_again(guide):
    rig = IdealRig()

    def hasty(prompt):
        warned = any("cannot be right" in line for line in guide.user.heard)
        return Key.ACCEPT if prompt.ways and prompt.angle and not warned else None

    assert_true(rig, guide(rig, hasty))


def test_ends_that_do_not_let_it_stand_are_refused(guide, tmp_path):
    rig = IdealRig()
    rig.stops[1, 4] = stop = np.radians(60)

    def hears_it_buzz(prompt):
        return Key.BLOCKED if rig.bodies.state.joint_angles[0, 4] >= stop else None

    with pytest.raises(CalibrationRefused, match=r"cannot stand .* front_right_knee"):
        guide(rig, hears_it_buzz)
    assert not (tmp_path / "servos.toml").exists()
    assert len(read_servo_calibration(tmp_path / "servos-guided.toml", ANT).joints) == 8


def test_ctrl_c_lets_go_and_keeps_the_answers_so_far(guide, tmp_path):
    def interrupt(prompt):
        if prompt.topic is Topic.END and prompt.joint == 2:
            raise KeyboardInterrupt

    rig = IdealRig()
    with pytest.raises(KeyboardInterrupt):
        guide(rig, interrupt)
    assert not rig.is_open
    draft = read_servo_calibration(tmp_path / "servos-guided.toml", ANT)
    assert [joint.max_us is not None for joint in draft.joints.values()] == [True] * 2 + [False] * 6
    assert_true(rig, guide(rig, start=draft))


def test_enter_alone_keeps_an_earlier_calibration(guide):
    rig = IdealRig(23e6)
    rig.channels[:2] = 9, 8
    earlier = guide(rig)
    again = guide(rig, lambda prompt: Key.ACCEPT, start=earlier)
    for angles in ANT.limits:
        assert rig.reached(again, angles) == pytest.approx(rig.reached(earlier, angles), abs=0.01)
