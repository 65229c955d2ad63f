"""A world's board on a pseudo-terminal, in real time, for any serial program to talk to."""

import math
from collections.abc import Iterator

from twinloop.core.clock import WallClock
from twinloop.emulator.terminal import Terminal
from twinloop.emulator.world import STEPPING, World
from twinloop.hardware.wire import BAUD

# A UART samples each bit in its middle, so ten bits survive a mismatch of about this much.
BAUD_TOLERANCE = 0.045
# Seconds behind, past which the world slips instead of racing through a bootloader's patience.
LONGEST_CATCH_UP = 0.05


class ServedBoard:
    def __init__(self, world: World) -> None:
        self._world, self._terminal = world, Terminal(BAUD)
        self._was_open = False
        self.port = self._terminal.name
        # In the world's time.
        self.last_heard_at = -math.inf

    def steps(self) -> Iterator[float]:
        """Runs the world for as long as this is iterated, and yields its time after each step."""
        clock, world = WallClock(), self._world
        due = clock.now()
        while True:
            self._exchange_bytes()
            due = max(due, clock.now() - LONGEST_CATCH_UP) + STEPPING.duration
            world.sleep_until(world.now() + STEPPING.duration)
            yield world.now()
            clock.sleep_until(due)

    def close(self) -> None:
        self._terminal.close()

    def _exchange_bytes(self) -> None:
        board, terminal = self._world.board, self._terminal
        is_open = terminal.is_open
        # A pty has no DTR line, so opening it stands for the pulse that resets an Arduino.
        if is_open and not self._was_open:
            board.plug_in()
        self._was_open = is_open
        if (sent := board.avr.receive()) and is_open:
            terminal.write(self._across_the_wire(sent))
        if received := terminal.read():
            board.avr.send(self._across_the_wire(received), terminal.baud or BAUD)
            self.last_heard_at = self._world.now()

    def _across_the_wire(self, data: bytes) -> bytes:
        in_tune = abs(self._terminal.baud / self._world.board.avr.baud - 1) < BAUD_TOLERANCE
        return data if in_tune else b"\xfe" * len(data)
