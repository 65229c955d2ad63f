"""The ant's tasks by name. Importing this must stay cheap."""

from twinloop.control.trot import MOVES
from twinloop.envs.entry import Entry

GAITS = {
    "reference-gait": "The reference robot's open-loop trot.",
    "gait": "A longer trot that steers to the goal by the camera.",
    **dict.fromkeys(MOVES, "An open-loop keyframe gait."),
}
LEARNERS = {
    "ppo": "twinloop.learn.families.walker:train_with_ppo",
    **dict.fromkeys(("crossq", "sac", "actor-critic"), "twinloop.learn.on_robot.training:train"),
}


def _entry(task: str, summary: str, robot_minutes: float) -> Entry:
    return Entry(
        name=f"ant/{task.lower()}",
        summary=summary,
        setup="twinloop.envs.ant.setup:AntSetup",
        implementation=f"twinloop.tasks.ant.tasks:{task}",
        learners=LEARNERS,
        robot_minutes=robot_minutes,
        policies=GAITS,
        device_learner="crossq",
    )


ENTRIES = (
    _entry("Cross", "Cross the arena without leaving the lane.", 350),
    _entry("Sprint", "Go as fast as possible along the heading.", 500),
    _entry("Goto", "Walk to a point and stop there.", 350),
    _entry("Turn", "Turn on the spot to a heading.", 350),
)
