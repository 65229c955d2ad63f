"""The common faults by name, for tests and the soak benchmark. Each one passes after a while."""

import random
from collections.abc import Callable
from functools import partial

from twinloop.emulator.world import World

# The share of reads and writes that a noisy cable damages.
DAMAGED_SHARE = 0.3

Fault = Callable[[World, float], None]


def _set_for(world: World, seconds: float, part: object, name: str, value: object) -> None:
    world.after(seconds, partial(setattr, part, name, getattr(part, name)))
    setattr(part, name, value)


def _noisy_cable(replace: Callable[[int], list[int]], world: World, seconds: float) -> None:
    rng = random.Random(world.now())

    def damage(data: bytes) -> bytes:
        if rng.random() > DAMAGED_SHARE:
            return data
        at = rng.randrange(len(data))
        return data[:at] + bytes(replace(data[at])) + data[at + 1 :]

    for direction in ("corrupt_to_board", "corrupt_to_host"):
        _set_for(world, seconds, world.board.port, direction, damage)


def _unplug(world: World, seconds: float) -> None:
    world.board.unplug()
    world.after(seconds, world.board.plug_in)


def _stick_i2c(world: World, seconds: float) -> None:
    world.board.hang_i2c(None)
    world.after(seconds, world.board.free_i2c)


def _loosen_imu(world: World, seconds: float) -> None:
    world.board.connect_imu(False)
    world.after(seconds, partial(world.board.connect_imu, True))


# Each takes the world and how long it lasts. One must be over before the same one starts again.
FAULTS: dict[str, Fault] = {
    "dropped bytes": partial(_noisy_cable, lambda byte: []),
    "flipped bytes": partial(_noisy_cable, lambda byte: [byte ^ 0x10]),
    "inserted bytes": partial(_noisy_cable, lambda byte: [0x5A, byte]),
    "unplugged": _unplug,
    "reboot": lambda world, _: world.board.reboot(),
    "I2C hang": lambda world, _: world.board.hang_i2c(),
    "I2C stuck": _stick_i2c,
    "brown-out": lambda world, _: world.board.brown_out_pca9685(),
    "loose IMU": _loosen_imu,
    "frozen camera": lambda world, time: _set_for(world, time, world.camera, "frozen", True),
    "covered marker": lambda world, time: _set_for(
        world, time, world.camera, "marker_covered", True
    ),
    "bumped camera": lambda world, _: world.camera.renderer.bump(),
    "silent supply": lambda world, time: _set_for(world, time, world.supply, "silent", True),
}
