"""The robot's end of the pipe to the learner's process. This side imports no torch."""

from multiprocessing.connection import Connection

from twinloop.learn.children import Child
from twinloop.learn.on_robot.messages import Advice, Brief, Lesson
from twinloop.learn.run_folder import Checkpoint


class CoachLink:
    """The brief and each lesson are answered by one piece of advice."""

    def __init__(self, brief: Brief) -> None:
        self._child = Child(_serve, brief)
        self.awaited = True

    def teach(self, lesson: Lesson) -> None:
        self._child.send(lesson)
        self.awaited = True

    @property
    def ready(self) -> bool:
        return self._child.pipe.poll()

    def advice(self) -> Advice:
        self.awaited = False
        return self._child.receive()

    def finish(self) -> Checkpoint:
        """Waits until all that was taught is learnt and saved."""
        self._child.send(None)
        return self._child.receive()

    def close(self) -> None:
        """Whatever the learner has not saved, it learns again from the logs."""
        self._child.kill()


def _serve(pipe: Connection, brief: Brief) -> None:
    from twinloop.learn.on_robot.coach import Coach

    Coach(brief).serve(pipe)
