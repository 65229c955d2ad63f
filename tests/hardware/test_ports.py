import errno
import os
import select
import time

import pytest
import serial

from twinloop.core.clock import WallClock
from twinloop.core.errors import DeviceError
from twinloop.hardware.ports import open_serial
from twinloop.hardware.servo_board import ServoBoard


@pytest.fixture
def pty():
    """The board's end as a file, and the name of the host's end."""
    far, near = os.openpty()
    with os.fdopen(far, "r+b", buffering=0) as board_end, os.fdopen(near, "rb"):
        yield board_end, os.ttyname(near)


def test_every_byte_value_passes_both_ways_and_reads_never_wait(pty):
    board_end, name = pty
    port = open_serial(name)
    assert port.read(100) == b""
    data = bytes(range(256))
    port.write(data)
    assert board_end.read(1000) == data
    board_end.write(data)
    select.select([port], [], [], 5)
    assert port.read(1000) == data


def test_a_port_in_use_is_refused_until_it_is_closed(pty):
    first = open_serial(pty[1])
    with pytest.raises(DeviceError, match="another program is using it"):
        open_serial(pty[1])
    first.close()
    open_serial(pty[1]).close()


def test_a_missing_port_and_a_plain_file_are_explained(tmp_path):
    with pytest.raises(DeviceError, match=r"ttyUSB9: it does not exist\. Check the USB cable"):
        open_serial(str(tmp_path / "ttyUSB9"))
    (tmp_path / "file").touch()
    with pytest.raises(DeviceError, match="Check that this is the board's port"):
        open_serial(str(tmp_path / "file"))


def test_denied_permission_names_the_group(monkeypatch):
    def deny(*arguments, **options):  # file modes would not stop a test that runs as root
        raise serial.SerialException(errno.EACCES, "could not open port")

    monkeypatch.setattr(serial, "Serial", deny)
    with pytest.raises(DeviceError, match="dialout"):
        open_serial("board")


def test_a_board_that_stops_reading_cannot_hang_the_host(pty):
    board = ServoBoard(open_serial(pty[1]), WallClock())
    deadline = time.monotonic() + 20
    with pytest.raises(DeviceError, match="Write timeout"):
        while time.monotonic() < deadline:
            board.send([1500] * 8)


def test_a_port_that_vanishes_is_a_device_error(pty):
    board_end, name = pty
    with ServoBoard(open_serial(name), WallClock()) as board:
        board_end.close()
        with pytest.raises(DeviceError, match="USB cable"):
            board.poll()
