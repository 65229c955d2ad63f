import signal

import numpy as np
import pytest

from twinloop.core.errors import DeviceError, MissingTool
from twinloop.emulator.board import EmulatedBoard, require_tools
from twinloop.hardware.framing import Frame, FrameReader, encode_frame
from twinloop.hardware.wire import Kind


def test_boards_are_independent_silent_and_repeatable_at_any_step_size(capfd):
    with EmulatedBoard() as coarse, EmulatedBoard() as fine, EmulatedBoard(imu=False) as other:
        for time in np.linspace(0, 0.5, 1234):
            fine.run_until(time)
            other.run_until(time)
        coarse.run_until(0.5)
        heard = coarse.port.read(10000)
        assert len(heard) > 2000
        assert heard == fine.port.read(10000) != other.port.read(10000)
    assert capfd.readouterr() == ("", "")


def test_bytes_reach_the_board_at_the_baud_rate():
    with EmulatedBoard() as board:
        board.run_until(0.1)
        board.port.write(b"\xc0" * 1152 + encode_frame(Frame(Kind.HELLO, 1)))
        assert board.time == 0.1
        reader = FrameReader()
        for time, answered in ((0.2, False), (0.21, True)):
            board.run_until(time)
            kinds = [frame.kind for frame in reader.feed(board.port.read(10000))]
            assert (Kind.IDENTITY in kinds) == answered


def test_bytes_leave_the_board_at_its_own_baud_rate():
    with EmulatedBoard() as board:
        board.run_until(0.1)
        arrivals = []
        for time in np.arange(0.1, 0.13, 1e-5):
            board.run_until(time)
            arrivals.append(len(board.port.read(10000)))
    # The nearest that 16 MHz comes to 115200 is 117647, by the ATmega328P's baud rate table.
    gaps = np.diff(np.flatnonzero(arrivals)[1:]) * 1e-5
    assert gaps[gaps < 5e-4].mean() == pytest.approx(10 / 117647, rel=0.01)


def test_an_error_in_a_chip_model_reaches_the_caller():
    with EmulatedBoard() as board:
        board.set_imu((float("nan"), 0, 0), (0, 0, 0))
        with pytest.raises(ValueError, match="NaN"):
            board.run_until(1)


def test_ctrl_c_interrupts_a_long_run():
    previous = signal.signal(signal.SIGALRM, signal.default_int_handler)
    try:
        with EmulatedBoard() as board, pytest.raises(KeyboardInterrupt):
            signal.setitimer(signal.ITIMER_REAL, 0.02)
            board.run_until(300)
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, previous)
    assert board.time < 300


def test_a_closed_board_refuses_to_run():
    board = EmulatedBoard()
    board.close()
    board.close()
    for use in (lambda: board.run_until(1), lambda: board.set_feet([True]), board.reboot):
        with pytest.raises(DeviceError, match="closed"):
            use()


def test_missing_tools_come_with_the_command_that_installs_them(monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(MissingTool, match=r"sudo apt-get install gcc-avr binutils-avr gcc$"):
        require_tools()
