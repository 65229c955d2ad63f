import json

import numpy as np
import pytest
from typer.testing import CliRunner

from twinloop.app.cli import app
from twinloop.core.errors import OperatorNeeded
from twinloop.emulator.world import World


def test_every_servo_is_centred_for_a_moment_and_then_limp(monkeypatch):
    seen, sleep_until = {}, World.sleep_until

    def watch(world, time):
        sleep_until(world, time)
        seen[world.now()] = np.array(world.board.pulses_us())

    monkeypatch.setattr(World, "sleep_until", watch)
    words = ["calibrate", "horns", "--on", "emulator", "--json"]
    printed = json.loads(CliRunner().invoke(app, words, catch_exceptions=False).stdout)
    assert printed["channels"] == list(range(8, 16))
    times, pulses = np.array(list(seen)), np.array(list(seen.values()))
    assert 1.5 < np.ptp(times[pulses[:, 8:].all(axis=1)]) < 2.5
    # A PCA9685's own clock is up to 8% out.
    assert np.abs(pulses[pulses > 0] / 1500 - 1).max() < 0.09
    assert not pulses[:, :8].any() and not pulses[-1].any()


def test_servos_that_cannot_be_turned_off_are_reported(monkeypatch, caplog):
    put_down = World.put_down

    def stick_later(world, pose):
        put_down(world, pose)
        world.after(1.5, lambda: world.board.hang_i2c(None))

    monkeypatch.setattr(World, "put_down", stick_later)
    monkeypatch.setattr("twinloop.calibration.servos.jogging.FAULT_TIMEOUT", 0.6)
    with pytest.raises(OperatorNeeded, match="I2C bus is stuck"):
        CliRunner().invoke(app, ["calibrate", "horns", "--on", "emulator"], catch_exceptions=False)
    assert "Switch their supply off" in caplog.text
