import os
import sys

import pytest

from twinloop.app.terminal_operator import terminal_operator
from twinloop.calibration.servos import prompts
from twinloop.core.errors import InputError
from twinloop.core.guidance import Key
from twinloop.robots.description import load_robot

termios = pytest.importorskip("termios")


def test_keys_answer_without_enter_and_the_terminal_is_put_back(monkeypatch):
    keyboard, terminal = os.openpty()
    with os.fdopen(keyboard, "wb", buffering=0) as keys, os.fdopen(terminal) as stdin:
        monkeypatch.setattr(sys, "stdin", stdin)
        before = termios.tcgetattr(terminal)
        with terminal_operator() as operator:
            operator.ask(prompts.align(load_robot(), 0, 0.0))
            assert operator.answer(0) is None
            for typed, meant in [
                (b"\x1b[C", Key.MORE),
                (b"\x1bOB", Key.MUCH_LESS),
                (b"3", 2),
                (b"x", None),
                (b"\n", Key.ACCEPT),
                # Presses that piled up must not carry a joint further into a stop.
                (b"\x1b[A\x1b[A\x1b[A ", Key.BLOCKED),
            ]:
                keys.write(typed)
                assert operator.answer(5) == meant
            assert operator.answer(0) is None
        assert termios.tcgetattr(terminal) == before


def test_without_a_terminal_it_says_so():
    with pytest.raises(InputError, match="terminal"), terminal_operator():
        pass
