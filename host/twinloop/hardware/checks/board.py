"""The port, the firmware, the link and the chips on the I2C bus."""

import math
import statistics
from collections.abc import Callable, Iterator

from twinloop.core.clock import Clock
from twinloop.core.errors import DeviceError
from twinloop.hardware.checks.finding import Finding, failure
from twinloop.hardware.imu import NO_IMU, STANDARD_GRAVITY, clone_note
from twinloop.hardware.ports import SerialPort
from twinloop.hardware.servo_board import NO_DRIVER, BoardInfo, ServoBoard, Telemetry
from twinloop.hardware.wire import FIRMWARE_VERSION

PINGS = 20
# An FTDI adapter that is left at its default holds each answer for 16 ms.
SLOW_ROUND_TRIP = 0.016
LISTENING_TIME = 0.5
GRAVITY_TOLERANCE = 0.25

_NEED_FIRMWARE = ("link", "PCA9685", "IMU")


def check_board(open_port: Callable[[], SerialPort], clock: Clock) -> Iterator[Finding]:
    try:
        port = open_port()
    except DeviceError as error:
        yield from failure("port", error, "firmware", *_NEED_FIRMWARE)
        return
    with ServoBoard(port, clock) as board:
        yield Finding("port", "ok", "It exists, is free, and you may use it.")
        try:
            info = board.greet()
            round_trip = statistics.median(board.round_trip() for _ in range(PINGS))
            clock.sleep_until(clock.now() + LISTENING_TIME)
            samples = board.poll()
        except DeviceError as error:
            yield from failure("firmware", error, *_NEED_FIRMWARE)
            return
    yield _firmware(info)
    yield _link(round_trip, board.link_errors, samples)
    yield _driver(info, samples)
    yield _imu(info, samples)


def _firmware(info: BoardInfo) -> Finding:
    if info.firmware_version != FIRMWARE_VERSION:
        detail = f"Version {info.firmware} is not the one that this twinloop has."
        return Finding("firmware", "warning", f"{detail} Run: twinloop flash")
    return Finding("firmware", "ok", f"Version {info.firmware}, boot {info.boot_count}.")


def _link(round_trip: float, errors: int, samples: list[Telemetry]) -> Finding:
    if len({sample.boot_count for sample in samples}) != 1:
        advice = "Check its USB cable, and that the servos do not share its power."
        return Finding("link", "failed", f"The board rebooted or fell silent. {advice}")
    if errors:
        advice = "Use a shorter USB cable, away from the servo wires."
        return Finding("link", "warning", f"{errors} frames were damaged or lost. {advice}")
    detail = f"A round trip takes {round_trip * 1000:.0f} ms."
    if round_trip > SLOW_ROUND_TRIP:
        advice = "Set the USB adapter's latency timer to 1 ms, and close busy programs."
        return Finding("link", "warning", f"{detail} {advice}")
    return Finding("link", "ok", detail)


def _driver(info: BoardInfo, samples: list[Telemetry]) -> Finding:
    if not info.has_driver:
        return Finding("PCA9685", "failed", NO_DRIVER)
    if samples and (samples[-1].faults.i2c_errors or samples[-1].faults.brown_outs):
        advice = "Check its VCC, and shorten and resolder SDA and SCL."
        return Finding("PCA9685", "failed", f"It does not answer steadily. {advice}")
    return Finding("PCA9685", "ok", "It answers at 0x40.")


def _imu(info: BoardInfo, samples: list[Telemetry]) -> Finding:
    forces = [math.hypot(*sample.accel) for sample in samples if sample.accel is not None]
    if not forces:
        return Finding("IMU", "warning", NO_IMU)
    gravity = statistics.median(forces) / STANDARD_GRAVITY
    if abs(gravity - 1) > GRAVITY_TOLERANCE:
        advice = "Keep the robot still. If it was, replace the chip."
        return Finding("IMU", "failed", f"It reads {gravity:.2f} g at rest. {advice}")
    return Finding("IMU", "ok", f"It reads {gravity:.2f} g. {clone_note(info.imu_id)}".strip())
