import pytest

from twinloop.emulator.board import EmulatedBoard
from twinloop.hardware.servo_board import ServoBoard, ServoLimit


class Bench:
    """The real driver and the real firmware, on a clock that runs the board while it sleeps."""

    limits = tuple(ServoLimit(8 + servo, 700, 2300, 6000) for servo in range(8))
    pose = tuple(range(1100, 1900, 100))

    def __init__(self, **options):
        self.board = EmulatedBoard(**options)
        self.driver = ServoBoard(self.board.port, self)

    def now(self):
        return self.board.time

    def sleep_until(self, deadline):
        self.board.run_until(deadline)

    def wait(self, seconds):
        self.sleep_until(self.now() + seconds)

    def hold(self, seconds, pose=pose):
        """Command a pose at 30 Hz, and return the telemetry."""
        telemetry = []
        for _ in range(round(seconds * 30)):
            self.driver.send(pose)
            self.wait(1 / 30)
            telemetry += self.driver.poll()
        return telemetry

    def start(self, limits=limits, **options):
        self.info = self.driver.handshake(limits, **options)
        self.hold(0.5)
        return self

    @property
    def pulses(self):
        return self.board.pulses_us()[8:]

    def shows(self, pose=pose):
        """Whether the true pulses are these, to half a count of the PCA9685."""
        return list(self.pulses) == pytest.approx(list(pose), abs=2.6)


@pytest.fixture
def make_bench():
    benches = []

    def make(**options):
        benches.append(Bench(**options))
        return benches[-1]

    yield make
    for bench in benches:
        bench.board.close()


@pytest.fixture
def bench(make_bench):
    """With every servo on."""
    return make_bench().start()
