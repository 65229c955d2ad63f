import math

import numpy as np
import pytest

from twinloop.hardware.framing import Frame, encode_frame


def test_telemetry_comes_at_100_hz_and_echoes_the_command(bench):
    telemetry = bench.hold(2)
    assert len(telemetry) == pytest.approx(200, abs=1)
    assert telemetry[-1].pulses_us == bench.pose
    assert telemetry[-1].last_sequence == bench.driver.last_sequence
    assert not any(telemetry[-1].faults)
    assert bench.driver.link_errors == 0


def test_sample_times_are_when_the_imu_was_read(bench):
    # The gyro is made to read the true time, which makes it an independent clock.
    start, errors = bench.now(), []
    for _ in range(60):
        bench.driver.send(bench.pose)
        for _ in range(67):
            bench.board.set_imu((0, 0, 0), (bench.now() - start, 0, 0))
            bench.wait(0.0005)
        errors += [sample.time - start - sample.gyro[0] for sample in bench.driver.poll()]
    # Polling at 30 Hz sees 100 Hz arrivals to within 3.3 ms, and the board's timer ticks at 1 ms.
    assert np.abs(errors[9:]).max() < 0.005
    assert np.abs(errors[9:]).mean() < 0.003


@pytest.mark.parametrize("imu_id", [0x68, 0x70, 0x98])
def test_genuine_and_cloned_imus_report_si_units(make_bench, imu_id):
    bench = make_bench(imu_id=imu_id)
    bench.board.set_imu((1.0, -9.81, 200.0), (-0.5, 3.0, -40.0))
    info = bench.driver.handshake(bench.limits)
    assert (info.has_imu, info.imu_id) == (True, imu_id)
    first = bench.hold(0.1)[0]
    assert first.accel == pytest.approx((1.0, -9.81, 8 * 9.80665), abs=0.003)
    assert first.gyro[:2] == pytest.approx((-0.5, 3.0), abs=0.0003)
    assert first.gyro[2] == pytest.approx(-math.radians(1000), rel=0.002)


def test_the_imu_is_optional(make_bench):
    bench = make_bench(imu=False).start()
    last = bench.hold(0.2)[-1]
    assert bench.shows() and not bench.info.has_imu
    assert last.accel is None and last.gyro is None and not any(last.faults)


@pytest.mark.parametrize("foot", range(4))
def test_each_foot_switch_is_reported(bench, foot):
    feet = tuple(other == foot for other in range(4))
    bench.board.set_feet(feet)
    assert bench.hold(0.1)[-1].feet == feet


def test_a_frame_of_an_unknown_kind_is_counted_and_ignored(bench):
    bench.board.port.write(encode_frame(Frame(0x55, 0, b"future")))
    assert bench.hold(0.1)[-1].faults.bad_frames == 1
    assert bench.shows()
