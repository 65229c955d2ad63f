"""The tasks by name."""

from dataclasses import dataclass
from pathlib import Path

from twinloop.core.errors import InputError
from twinloop.core.names import choices


@dataclass(frozen=True)
class Entry:
    name: str
    summary: str
    # "module:Class", imported when the task is built.
    implementation: str
    # The experience that training takes by default.
    robot_minutes: float
    goal_varies: bool = False

    @property
    def gym_id(self) -> str:
        return f"twinloop/{self.name.title().replace('/', '').replace('-', '')}-v0"

    @property
    def shipped_policy(self) -> Path:
        return Path(__file__).with_name("shipped") / f"{self.name.replace('/', '-')}.safetensors"


_ANT = "twinloop.tasks.ant.tasks"
TASKS = {
    entry.name: entry
    for entry in (
        Entry("ant/cross", "Cross the arena without leaving the lane.", f"{_ANT}:Cross", 350),
        Entry("ant/sprint", "Go as fast as possible along the heading.", f"{_ANT}:Sprint", 500),
        Entry("ant/goto", "Walk to a point and stop there.", f"{_ANT}:Goto", 350, True),
        Entry("ant/turn", "Turn on the spot to a heading.", f"{_ANT}:Turn", 350, True),
    )
}


def find_task(name: str) -> Entry:
    if name not in TASKS:
        raise InputError(f"Unknown task '{name}'. {choices(name, TASKS)}")
    return TASKS[name]
