"""The board on a pty, with a host in another process."""

import subprocess
import sys
from contextlib import closing
from itertools import takewhile

import pytest
import serial

from twinloop.core.arena import Arena
from twinloop.emulator.served_board import ServedBoard
from twinloop.emulator.unit import Unit
from twinloop.emulator.world import World
from twinloop.hardware.framing import FrameReader
from twinloop.robots.description import load_robot

HOST = """
import sys, time
from twinloop.core.clock import WallClock
from twinloop.hardware.ports import open_serial
from twinloop.hardware.servo_board import ServoBoard, ServoLimit

board = ServoBoard(open_serial(sys.argv[1]), WallClock())
board.handshake([ServoLimit(8 + servo, 700, 2300, 6000) for servo in range(8)])
while True:
    board.send([1500] * 8)
    board.poll()
    time.sleep(1 / 30)
"""


@pytest.fixture
def world():
    robot, arena = load_robot(), Arena()
    with closing(World(robot, arena, Unit.numbered(0, robot, arena).hidden, 1 / 30, 0)) as world:
        yield world


@pytest.fixture
def served(world):
    with closing(ServedBoard(world)) as served:
        yield served


def run_until(served, done, limit=60):
    return next(now for now in takewhile(lambda now: now < limit, served.steps()) if done())


def test_outputs_are_off_within_250_ms_of_a_killed_hosts_last_frame(world, served):
    with subprocess.Popen([sys.executable, "-c", HOST, served.port]) as host:
        try:
            run_until(served, lambda: world.board.pulses_us()[8:].all())
        finally:
            host.kill()
    off_at = run_until(served, lambda: not world.board.pulses_us().any())
    assert 0.15 < off_at - served.last_heard_at <= 0.25


@pytest.mark.parametrize(("baud", "understood"), [(115200, True), (57600, False)])
def test_only_the_right_baud_rate_is_understood(world, served, baud, understood):
    with serial.Serial(served.port, baud, timeout=5) as port:
        run_until(served, lambda: port.in_waiting > 200)
        assert bool(FrameReader().feed(port.read(200))) == understood
