"""Emulated time from a command's first byte to its last PCA9685 write, with the IMU running."""

import time
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
from measure import report

from twinloop.core.arrays import Floats
from twinloop.emulator.board import EmulatedBoard
from twinloop.hardware.firmware_build import build_sketch
from twinloop.hardware.servo_board import ServoBoard, ServoLimit
from twinloop.hardware.wire import encode_command

ANT_CHANNELS = range(8, 16)
REFERENCE_WORST_MS = 72  # Ant-IRL's own firmware, measured once in the same kind of emulator


class Lockstep:
    def __init__(self, board: EmulatedBoard) -> None:
        self._board = board

    def now(self) -> float:
        return self._board.time

    def sleep_until(self, deadline: float) -> None:
        self._board.run_until(deadline)


def started(board: EmulatedBoard, channels: Sequence[int]) -> ServoBoard:
    driver = ServoBoard(board.port, Lockstep(board))
    driver.handshake([ServoLimit(channel, 600, 2400, 6000) for channel in channels])
    for _ in range(15):
        driver.send([1500] * 8)
        board.run_until(board.time + 1 / 30)
    return driver


def latencies_ms(
    board: EmulatedBoard,
    send: Callable[[list[int]], object],
    channels: Sequence[int],
    interval: float,
    commands: int,
) -> Floats:
    """Commands come at random phases of the firmware's loop, and every one moves every servo."""
    random = np.random.default_rng(0)
    latencies = []
    for command in range(commands):
        pulses = 1500 + random.integers(10, 90, 8) * (-1) ** command
        sent = board.time
        send(pulses.tolist())
        board.run_until(sent + interval * random.uniform(1, 1.5))
        if not np.allclose(board.pulses_us()[list(channels)], pulses, atol=5):
            raise RuntimeError(f"Command {command} was not carried out.")
        latencies.append(board.pca9685.last_output_write - sent)
    return np.array(latencies) * 1000


def ours(channels: Sequence[int]) -> Floats:
    with EmulatedBoard() as board:
        return latencies_ms(board, started(board, channels).send, channels, 1 / 30, 2000)


def recreated_reference() -> Floats:
    sketch = build_sketch([Path(__file__).with_name("reference_sketch")])
    with EmulatedBoard(firmware=sketch, baud=9600) as board:
        board.run_until(0.5)
        return latencies_ms(
            board, lambda pulses: board.port.write(encode_command(pulses)), ANT_CHANNELS, 0.1, 300
        )


def emulation_speed(seconds: int = 20) -> float:
    """Emulated seconds for each CPU second, in steps of about 4 ms, with commands at 30 Hz."""
    with EmulatedBoard() as board:
        driver = started(board, ANT_CHANNELS)
        start = time.process_time()
        for tick in range(30 * seconds):
            driver.send([1500 + 100 * (tick % 2)] * 8)
            for _ in range(8):
                board.run_until(board.time + 1 / 240)
                board.pulses_us()
            driver.poll()
        return seconds / (time.process_time() - start)


def summary(latencies: Floats) -> str:
    return f"median {np.median(latencies):.2f} ms, worst {latencies.max():.2f} ms"


def main() -> None:
    print(
        f"Baseline, emulated: a re-creation of the reference: {summary(recreated_reference())}. "
        f"The reference itself: worst {REFERENCE_WORST_MS} ms."
    )
    for wiring, channels in (("channels 8-15", ANT_CHANNELS), ("scattered", range(0, 16, 2))):
        latencies = ours(channels)
        met = latencies.max() <= 5
        report(f"Command latency, emulated, {wiring}", summary(latencies), "5 ms at worst", met)
    speed = emulation_speed()
    report("Emulated board alone", f"{speed:.1f}x real time", "12x", speed >= 12)


if __name__ == "__main__":
    main()
