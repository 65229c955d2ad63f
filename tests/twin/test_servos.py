import numpy as np
import pytest
from scipy.integrate import solve_ivp

from twinloop.robots.description import load_robot
from twinloop.twin.servos import Servos
from twinloop.twin.variation import Ranges, Variation

SG90 = load_robot().servo
IDEAL = {
    "speed_scale": 1,
    "deadband_scale": 1,
    "backlash": 0,
    "offset": 0,
    "gain": 1,
    "lag": 0.02,
    "spin_up": 0.012,
}


def follow(commands, step=1 / 30, count=1, **flaws):
    """The angle of unloaded servos after each command, (commands, count)."""
    rng = np.random.default_rng(0)
    ranges = Ranges(**{name: (value, value) for name, value in (IDEAL | flaws).items()})
    servos = Servos(SG90, Variation.draw(ranges, count, 1, rng), engine_has_rotors=False)
    angles, found = np.zeros((count, 1)), []
    servos.reset(np.arange(count), angles, rng)
    for command in commands:
        angles = angles + step * servos.speeds(
            angles, lambda _, c=command: np.full((count, 1), c), step
        )
        found.append(angles[:, 0])
    return np.array(found)


def test_sixty_degrees_take_the_datasheets_time_at_full_speed():
    angles = follow([2.0] * 300, step=0.001)[:, 0]
    assert np.ptp(np.searchsorted(angles, [0.5, 0.5 + np.pi / 3])) == pytest.approx(110, abs=3)


def test_a_frame_at_a_time_follows_the_differential_equation():
    def motion(_, state):
        asked = np.clip((0.5 - state[0]) / 0.02, -SG90.max_speed, SG90.max_speed)
        return state[1], (asked - state[1]) / 0.012

    exact = solve_ivp(motion, (0, 0.3), (0, 0), dense_output=True, rtol=1e-8).sol
    # On average a command waits half a period for its pulse.
    times = np.arange(1, 9)[:, None] / 30 - np.linspace(0, 0.02, 21)
    expected = exact(times.ravel())[0].reshape(times.shape).mean(axis=1)
    assert np.allclose(follow([0.5] * 8, count=500).mean(axis=1), expected, atol=0.012)


def test_a_command_waits_for_the_next_50_hz_pulse():
    waits = (follow([1.0] * 30, step=0.001, count=200) > 0).argmax(axis=0)
    assert waits.min() <= 1 and 19 <= waits.max() <= 21


def test_a_change_within_the_deadband_is_ignored():
    assert follow([0.008] * 10)[-1] == 0
    assert follow([0.012] * 10)[-1] == pytest.approx(0.012, abs=1e-4)


def test_backlash_leaves_the_link_short_from_either_side():
    angles = follow([0.5] * 15 + [0.0] * 15, backlash=0.04, lag=0.03, spin_up=0.005)[:, 0]
    assert angles[[14, 29]] == pytest.approx([0.48, 0.02], abs=1e-3)


def test_offset_and_gain_move_where_it_ends():
    assert follow([1.0] * 20, offset=0.05, gain=1.1)[-1] == pytest.approx(1.15, abs=1e-3)
