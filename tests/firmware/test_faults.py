"""Each fault ends in recovery, or in a safe stop with a message that names it."""

import random

import numpy as np
import pytest

from twinloop.core.errors import DeviceError


def drop(data, at):
    return data[:at] + data[at + 1 :]


def insert(data, at):
    return data[:at] + b"\x5a" + data[at:]


def flip(data, at):
    return data[:at] + bytes([data[at] ^ 0x10]) + data[at + 1 :]


@pytest.mark.parametrize("damage", [drop, insert, flip])
def test_damaged_commands_are_counted_and_never_obeyed(bench, damage):
    for at in range(1, 21):
        bench.board.port.corrupt_to_board = lambda data, at=at: damage(data, at)
        bench.hold(1 / 30, [2000] * 8)
        assert bench.shows()
        bench.board.port.corrupt_to_board = None
        last = bench.hold(1 / 30)[-1]
    assert last.faults.bad_frames == last.faults.lost_frames == bench.driver.link_errors == 20


def test_damaged_commands_do_not_keep_the_servos_alive(bench):
    bench.board.port.corrupt_to_board = lambda data: flip(data, 5)
    bench.hold(0.2)
    assert not bench.pulses.any()


@pytest.mark.parametrize("damage", [drop, insert, flip])
def test_damaged_telemetry_is_counted_and_never_believed(bench, damage):
    draw = random.Random(0)
    bench.board.port.corrupt_to_host = lambda data: damage(data, draw.randrange(len(data)))
    telemetry = bench.hold(1)
    bench.board.port.corrupt_to_host = None
    telemetry += bench.hold(0.1)
    assert {sample.pulses_us for sample in telemetry} == {bench.pose}
    assert bench.driver.link_errors > 20
    assert len(telemetry) + bench.driver.link_errors == pytest.approx(110, abs=1)


def test_handshake_and_release_get_through_a_lossy_link(make_bench):
    bench = make_bench()
    draw = random.Random(1)
    port = bench.board.port
    port.corrupt_to_board = lambda data: flip(data, 2) if draw.random() < 0.7 else data
    bench.driver.handshake(bench.limits)
    port.corrupt_to_board = None
    bench.hold(0.5)
    assert bench.shows()

    losses = [b""]
    port.corrupt_to_board = lambda data: losses.pop() if losses else data
    start = bench.now()
    bench.driver.release()
    assert not bench.pulses.any() and bench.now() - start < 0.1


def test_a_reboot_turns_the_running_pca9685_off_until_the_next_handshake(bench):
    bench.board.reboot()
    assert bench.shows()
    bench.wait(0.002)
    assert not bench.pulses.any()

    last = bench.hold(0.3)[-1]
    assert (last.boot_count, last.configured) == (bench.info.boot_count + 1, False)
    assert last.time == pytest.approx(bench.now(), abs=0.02)
    assert not bench.pulses.any()
    assert bench.start().shows()
    assert (bench.info.boot_count, bench.driver.link_errors) == (2, 0)


def test_the_handshake_waits_for_the_bootloader_in_silence(make_bench):
    bench = make_bench(boot_delay=1.9)
    sent_at = []
    bench.board.port.corrupt_to_board = lambda data: sent_at.append(bench.now()) or data
    assert bench.start().shows()
    assert 1.9 < min(sent_at) < 2.0


@pytest.mark.parametrize("keep_power", [False, True])
def test_unplugging_stops_the_servos_and_replugging_recovers(bench, keep_power):
    bench.board.unplug(keep_power=keep_power)
    for call in (bench.driver.poll, bench.driver.release, lambda: bench.driver.send(bench.pose)):
        with pytest.raises(DeviceError, match="USB cable"):
            call()
    bench.wait(0.2)
    assert not bench.pulses.any()
    bench.board.plug_in()
    assert bench.start().shows()


def test_a_hung_bus_is_cleared_whenever_it_strikes(bench):
    for step in range(60):
        pose = np.array(bench.pose) + 100 * (1 - step % 2)
        bench.driver.send(pose)
        bench.wait(step * 0.00017)
        bench.board.hang_i2c()
        last = bench.hold(0.2, pose)[-1]
        assert bench.shows(pose) and last.outputs_on and last.accel is not None
    assert last.faults.i2c_errors > 0
    assert last.faults.i2c_errors + last.faults.imu_dropouts >= 50
    assert last.boot_count == 1


def test_a_bus_that_is_hung_at_boot_is_cleared(bench):
    bench.board.hang_i2c()
    bench.board.reboot()
    bench.wait(0.002)
    assert not bench.pulses.any()


def test_a_bus_that_stays_hung_is_reported_and_outputs_go_off_when_it_frees(bench):
    bench.board.hang_i2c(None)
    telemetry = bench.hold(0.5)
    assert len(telemetry) >= 45
    assert not telemetry[-1].driver_ok and not telemetry[-1].outputs_on
    with pytest.raises(DeviceError, match="servos may still be driven"):
        bench.driver.release()
    bench.board.free_i2c()
    bench.wait(0.02)
    assert not bench.pulses.any()


def test_a_pca9685_brown_out_is_counted_and_the_servos_start_softly_again(make_bench):
    bench = make_bench(oscillator_hz=27e6).start(oscillator_hz=27e6)
    bench.board.brown_out_pca9685()
    last = bench.hold(0.1)[-1]
    assert last.faults.brown_outs == 1 and not last.outputs_on
    assert 0 < np.count_nonzero(bench.pulses) < 8
    assert bench.hold(0.4)[-1].outputs_on and bench.shows()


def test_a_missing_pca9685_is_named_and_can_be_connected_later(make_bench):
    bench = make_bench()
    bench.board.connect_pca9685(False)
    with pytest.raises(DeviceError, match=r"no PCA9685.*SDA to A4"):
        bench.driver.handshake(bench.limits)
    bench.board.connect_pca9685(True)
    assert bench.start().shows()


def test_an_imu_that_comes_loose_does_not_disturb_the_servos(bench):
    bench.board.connect_imu(False)
    telemetry = bench.hold(0.3)
    assert all(sample.outputs_on for sample in telemetry)
    assert telemetry[-1].accel is None and telemetry[-1].faults.imu_dropouts == 1
    bench.board.connect_imu(True)
    assert bench.hold(0.2)[-1].accel is not None


def test_an_imu_brown_out_never_passes_for_free_fall(bench):
    bench.board.brown_out_imu()
    telemetry = bench.hold(0.2)
    assert all(s.accel is None or s.accel[2] == pytest.approx(9.81, abs=0.01) for s in telemetry)
    assert telemetry[-1].accel is not None and telemetry[-1].faults.imu_dropouts == 1
