"""A stand-in for the user in the guided servo calibration, who judges angles by eye."""

from collections.abc import Callable

import numpy as np

from twinloop.core.arena import Arena
from twinloop.core.arrays import Floats
from twinloop.core.guidance import Answer, Key, Prompt, Topic
from twinloop.emulator.world import World

# The standard deviation of each judgement of an angle.
EYE_ERROR = np.radians(3)
# Seconds.
BETWEEN_KEYS, WATCHING = 0.2, 1.3
# Radians.
VISIBLE_WAVE, NEAR, CLOSE_ENOUGH = np.radians([5, 4.5, 1])
# Presses that change nothing to be seen, after which the joint is taken to go no further.
FUTILE_PRESSES = 4


class ServoUser:
    """An Operator that sees the joints, and neither the pulses nor the calibration.

    The emulator has no cup to set the robot on, so the joints are judged with it on the floor.
    """

    def __init__(self, world: World, arena: Arena, seed: int, relay: Callable[[str], None]) -> None:
        """`relay` passes on what it is told, to whoever is watching."""
        self._world, self._arena, self._relay = world, arena, relay
        self._rng = np.random.default_rng(seed)
        self._prompt = Prompt(Topic.LIFT, "")
        self._seen: list[Floats] = []
        self._next_at = self._aim = 0.0

    def ask(self, prompt: Prompt) -> None:
        self._prompt, self._seen = prompt, []
        self._aim = prompt.angle + self._rng.normal(0, EYE_ERROR)
        self._next_at = self._world.now() + (WATCHING if prompt.options else BETWEEN_KEYS)

    def status(self, text: str) -> None:
        """Its eyes are on the robot."""

    def tell(self, text: str) -> None:
        self._relay(text)

    def answer(self, patience: float) -> Answer | None:
        prompt, due = self._prompt, self._world.now() >= self._next_at
        if due or prompt.options:
            self._seen.append(self._world.bodies.state.joint_angles[0])
        if not due:
            return None
        self._next_at = self._world.now() + BETWEEN_KEYS
        seen = np.array(self._seen)
        match prompt.topic:
            case Topic.LIFT | Topic.PLACE:
                self._world.put_down(np.array([self._arena.length / 2, self._arena.width / 2, 0]))
                return Key.ACCEPT
            case Topic.WHICH_JOINT:
                # What moved before is still settling in the first glimpses.
                swings = np.ptp(seen[len(seen) // 4 :], axis=0)
                moved = swings.max() > VISIBLE_WAVE
                return int(swings.argmax()) if moved else len(prompt.options) - 1
            case Topic.WHICH_WAY:
                steps = np.diff(seen[len(seen) // 4 :, prompt.joint])
                return int(steps[np.abs(steps).argmax()] > 0)
            case Topic.ALIGN | Topic.END:
                return self._jog(seen[:, prompt.joint])

    def _jog(self, seen: Floats) -> Key:
        to_mark = self._prompt.topic is Topic.ALIGN
        error = (self._aim if to_mark else self._prompt.angle) - seen[-1]
        overshot = len(seen) > 1 and (self._aim - seen[-2]) * error < 0 and abs(error) < NEAR / 2
        if abs(error) < CLOSE_ENOUGH or (to_mark and overshot):
            return Key.ACCEPT
        if len(seen) > FUTILE_PRESSES and np.ptp(seen[-FUTILE_PRESSES - 1 :]) < CLOSE_ENOUGH / 2:
            return Key.BLOCKED if to_mark and abs(error) > NEAR else Key.ACCEPT
        if abs(error) > NEAR:
            return Key.MUCH_MORE if error > 0 else Key.MUCH_LESS
        return Key.MORE if error > 0 else Key.LESS
