"""Between episodes: the arm goes to its start, and waits for a person to put the cube out."""

import logging
from collections.abc import Callable, Iterable
from functools import partial

import numpy as np

from twinloop.core.arrays import Floats, Indices
from twinloop.core.channels import (
    BIN,
    CUBE_SIGHTING,
    JOINT_ANGLES,
    JOINT_TARGETS,
    MARKER_TIMEOUT,
    Reading,
)
from twinloop.hardware.arm import routes
from twinloop.hardware.arm.backend import ArmBackend
from twinloop.robots.arm.table import SPAWN, START_CUBE, START_JOINTS

# A sagging arm ends up to this many radians from its targets, and any other is blocked.
ARRIVED, SETTLING_TIME = 0.15, 1.0
# Metres: how far outside its region the cube may start, and how far it may seem to move at rest.
SPAWN_MARGIN, STILL = 0.02, 0.003
# Seconds that the cube must lie still: if it was there already, and after a hand has put it there.
GLANCE, HANDS_AWAY = 0.25, 1.5
PATIENCE = 120.0
# Past the bin, out of the way of hands and of the camera's view of the cube and the bin's flag.
PAN_ASIDE = -1.2

NO_BIN = "The bin's marker is not seen. Check that its flag is on the left rim, in view."

log = logging.getLogger(__name__)


class ArmReset:
    """`hand` is an emulated person, who is told the start once the arm is clear of the table."""

    def __init__(
        self,
        backend: ArmBackend,
        hand: Callable[[Floats], None] | None = None,
        region: Floats = SPAWN,
    ) -> None:
        self._region = region
        self._backend, self._driver, self._hand = backend, backend.driver, hand

    def to_start(self, rows: Indices, start: Floats) -> Reading:
        driver, pose = self._driver, start[0, START_JOINTS]
        # On a belt the cube starts in one place. On the table, anywhere in its region will do.
        region = np.tile(start[0, START_CUBE][:2], (2, 1)) if self._backend.belt else self._region
        self._backend.stop_belt()
        driver.ticker.pause()
        self._hold_until(lambda reading: not reading.faults)
        await_props = partial(self._await_props, region, driver.clock.now())
        self._let_go_and_rise()
        if (belt := self._backend.belt) and belt.state.speed:
            self._hold_until(lambda _: not belt.state.speed)
        if self._hand is not None:
            self._hand(start[0])
        reading = self._go([pose])
        if self._backend.feed is None:
            return reading
        reading, missing = await_props(GLANCE, 3 * GLANCE)
        if missing:
            self._go([np.append(PAN_ASIDE, pose[1:])])
            if missing := await_props(GLANCE, 3 * GLANCE)[1]:
                log.warning("%s", missing)
                if missing := await_props(HANDS_AWAY, PATIENCE)[1]:
                    raise driver.stopped(f"Nothing has changed for {PATIENCE:g} s. {missing}")
            reading = self._go([pose])
        return reading

    def _let_go_and_rise(self) -> None:
        driver = self._driver
        hand, jaw = driver.arm.hand, driver.link.state.angles[-1]
        if jaw - driver.targets[-1] > ARRIVED:
            self._follow([np.append(driver.targets[:-1], (hand.holding + hand.open) / 2)])
        self._follow(routes.rising(driver.arm, driver.targets, driver.reach))

    def _follow(self, poses: Iterable[Floats]) -> None:
        for targets in self._driver.path(poses):
            self._step(targets)

    def _step(self, targets: Floats) -> Reading:
        reading = self._backend.step({JOINT_TARGETS: targets[None]})
        self._backend.watch_reset(reading)
        return reading

    def _go(self, poses: list[Floats]) -> Reading:
        driver = self._driver
        self._follow(poses)

        def misses(reading: Reading) -> Floats:
            return np.abs(reading[JOINT_ANGLES][0] - driver.targets)

        def at_rest(reading: Reading) -> bool:
            return misses(reading).max() < ARRIVED and np.abs(driver.link.state.speeds).max() < 0.1

        reading = self._hold_until(at_rest, SETTLING_TIME)
        if misses(reading).max() >= ARRIVED and not reading.faults:
            name = driver.arm.joint_names[int(misses(reading).argmax())]
            raise driver.stopped(f"{name} is blocked. Clear what is in its way.")
        return reading

    def _await_props(
        self, region: Floats, since: float, calm: float, patience: float
    ) -> tuple[Reading, str]:
        """The last reading, and what is still missing, if anything."""
        lay_at: Floats = np.zeros(2)
        lying_since, missing = np.inf, ""

        def ready(reading: Reading) -> bool:
            nonlocal lay_at, lying_since, missing
            place, seen_at = reading[CUBE_SIGHTING][0, :2], reading.sampled_at[CUBE_SIGHTING][0]
            inside = np.abs(place - place.clip(*region)).max() < SPAWN_MARGIN
            in_sight = reading.time - seen_at < MARKER_TIMEOUT
            if not (inside and in_sight) or np.abs(place - lay_at).max() > STILL:
                lay_at, lying_since = place, reading.time
            lying = reading.time - min(lying_since, reading.time) >= calm
            missing = "" if lying else _put_the_cube(region)
            no_bin = NO_BIN * bool(not self._backend.belt and reading.sampled_at[BIN][0] < since)
            missing = reading.faults.get(0) or no_bin or missing
            return not missing

        return self._hold_until(ready, patience), missing

    def _hold_until(self, done: Callable[[Reading], bool], patience: float = 5.0) -> Reading:
        give_up_at = self._driver.clock.now() + patience
        while True:
            reading = self._step(self._driver.targets)
            if done(reading) or reading.time >= give_up_at:
                return reading


def _put_the_cube(region: Floats) -> str:
    def between(places: list[str]) -> str:
        return " to ".join(dict.fromkeys(places))

    ahead, aside = (100 * region.T).tolist()
    sides = [f"{abs(y):.0f} cm {'left' if y > 0 else 'right'}" for y in aside]
    return (
        f"Put the cube {between([f'{x:.0f}' for x in ahead])} cm ahead of the base's back, and "
        f"{between(sides)} of its middle. Then take your hand away."
    )
