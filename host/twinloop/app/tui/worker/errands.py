"""Jobs that open the robot by themselves: training, and the commands that set it up."""

import logging

from twinloop.app.console import NoteHandler, notes
from twinloop.app.terminal_operator import STAND_IN
from twinloop.app.tui.families import family_for
from twinloop.app.tui.messages import (
    BEAT_INTERVAL,
    Command,
    Doing,
    Learnt,
    Pause,
    Question,
    Reply,
    Train,
)
from twinloop.app.tui.worker.line import Line
from twinloop.app.tui.worker.minder import Minder
from twinloop.app.tui.worker.reporter import Reporter
from twinloop.core.errors import TwinloopError
from twinloop.core.guidance import Answer, Key, Prompt
from twinloop.core.names import printable
from twinloop.envs.assembly import set_up


def train(job: Train, line: Line) -> str:
    from twinloop.learn import training

    place = job.place
    family = family_for(set_up(job.task, place.on, rig=place.rig))
    reporter = Reporter(line, family)
    training_on = Doing("training", f"Training in {job.out}. If you stop it, g resumes it.")

    def wait_for_operator(problem: str) -> None:
        line.orders()
        line.tell(Doing("waiting", f"{problem} Then press g to go on."))
        while Pause(False) not in line.orders(BEAT_INTERVAL):
            line.check()
        line.tell(training_on)

    line.tell(training_on)
    trained = training.train(
        job.task,
        job.out,
        on=place.on,
        algo=job.algo,
        seed=place.seed,
        robot_minutes=job.robot_minutes,
        settings=place.settings,
        rig=place.rig,
        start_from=job.start_from,
        logs=job.logs,
        report=lambda point: line.tell(Learnt(point)),
        watch=reporter.note_step,
        wrap=lambda backend: Minder(backend, family, line, reporter, paced=False),
        wait_for_operator=wait_for_operator,
    )
    minutes = f"{trained.robot_seconds / 60:,.1f} robot-minutes ({trained.label})"
    return " ".join([f"Trained on {minutes}. Try {job.out} in Run.", *trained.remarks])


def run_command(job: Command, line: Line) -> str:
    """The command itself, as the command line runs it, but with its questions in a dialog."""
    from twinloop.app.cli import app

    line.tell(Doing("working"))
    logging.getLogger("twinloop").handlers[:] = [NoteHandler()]
    STAND_IN.set(DialogOperator(line))
    try:
        app(list(job.words), prog_name="twinloop")
    except TwinloopError as error:
        # The line of news has room only for the start of a long message.
        notes.print(printable(f"Error: {error}"))
        raise
    except SystemExit as end:
        if end.code:
            line.check()
            raise TwinloopError("It did not succeed. Its output says why.") from None
    return "Done."


class DialogOperator:
    def __init__(self, line: Line) -> None:
        self._line = line
        self._number = 0
        self._prompt: Prompt | None = None

    def ask(self, prompt: Prompt) -> None:
        self._show(prompt)

    def status(self, text: str) -> None:
        self._line.tell(Question(self._number, self._prompt, text))

    def tell(self, text: str) -> None:
        self._show(None)
        notes.print(text)

    def answer(self, patience: float) -> Answer | None:
        # A key that was pressed before the question is no answer to it.
        answers = [
            order.answer
            for order in self._line.orders(patience)
            if isinstance(order, Reply) and order.question == self._number
        ]
        answer, prompt = answers[-1] if answers else None, self._prompt
        if answer is Key.ACCEPT and prompt is not None and not (prompt.options or prompt.ways):
            self._show(None)
        return answer

    def _show(self, prompt: Prompt | None) -> None:
        self._number, self._prompt = self._number + 1, prompt
        self.status("")
