import numpy as np
import pytest

from twinloop.hardware.board_time import BoardTime


@pytest.mark.parametrize("drift", [-0.005, 0, 0.005])
def test_times_follow_a_drifting_clock_through_its_wrap_despite_late_polls(drift):
    random = np.random.default_rng(0)
    true_times = 50 + np.arange(6000).reshape(-1, 3) * 0.01
    stamps = (4280 + (true_times - 50) * (1 + drift)) % (2**32 / 1e6)
    lateness = random.uniform(0, 0.01, len(stamps)) + 0.05 * (random.random(len(stamps)) < 0.05)
    board_time = BoardTime()
    estimates = np.array(
        [
            board_time.to_host(list(batch), true[-1] + late)
            for batch, true, late in zip(stamps, true_times, lateness, strict=True)
        ]
    )
    assert np.abs(estimates - true_times)[30:].mean() < 0.003
    assert np.abs(estimates - true_times)[30:].max() < 0.008
    assert (np.diff(estimates.ravel()) >= 0).all()
